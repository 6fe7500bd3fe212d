"""The values that go whatever the model knows, and the numbers that stay."""

import re

import pytest
from redacting import TAGGER

VALUES = {
    "EMAIL": ["jo.o'neil+x@mail.example.co.uk", "josé@exämple.org", "jo [at] example [dot] org"],
    "PHONE": [
        *("+44 20 7946 0958", "+1 (415) 555-0132", "(415) 555-0132", "415.555.0132", "030 / 1234567", "06 12 34 56 78"),
        *("555-0132", "555-123-4567x12", "555–123–4567", "+49 (0)30 123456", "+81 3-1234-5678", "(11) 4233-6306"),
    ],
    "IBAN": ["DE89 3704 0044 0532 0130 00", "GB82WEST12345698765432", "nl91 abna 0417 1643 00"],
    "CARD": ["4111 1111 1111 1111", "4111-1111-1111-1111", "378282246310005"],
    "ID": ["219-09-9999", "QQ 12 34 56 C", "390.533.447-05", "RCCMNL83S18D969H", "131052-308T"],
    "CODE": ["18403/91", "X4471902", "INV-2024-00817", "1:20-cv-01234", "123e4567-e89b-12d3-a456-426614174000"],
    "DATE": [
        "4 May 1981",
        "May 4th, 1981",
        "1981-05-04 10:20:30",
        "04.05.1981",
        "5/4/81",
        "3. März 1981",
        "1981年5月4日",
    ],
    "ADDRESS": [
        "12 Elm Road, flat 3",
        "Hauptstraße 5, 10115 Bonn",
        "8 rue de la Paix",
        "Via Roma 17",
        "SW1A 1AA",
        "PO Box 12",
    ],
    "URL": ["https://example.org/people/mira-holt?x=1", "www.example.se", "example.com/mira"],
    "IP": ["203.0.113.7", "2001:db8::8a2e:370:7334", "00:1A:2B:3C:4D:5E"],
    "HANDLE": ["@mira_holt"],
    "SECRET": ["sk-" + "abcd" * 6, "a1b2c3d4e5f6a7b8c9d0e1f2"],
}


@pytest.mark.parametrize(("label", "value"), [(label, value) for label in VALUES for value in VALUES[label]])
def test_a_value_goes_whole_under_its_type(label, value):
    assert TAGGER.redact(f"use: {value}.", style="label").text == f"use: [{label}]."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("my passport number is 4471902", "my passport number is [ID]"),
        ("account no. 55012 was born in 1981", "account no. [CODE] was born in [DATE]"),
        ("she is 41 years old, zip code 0150", "she is [AGE] years old, zip code [ADDRESS]"),
        ("password: two words\nin /home/mholt/x", "password: [SECRET]\nin /home/[HANDLE]/x"),
        ("so my name is Xiu Qan, call me on 55 12 34", "so my name is [PER], call me on [PHONE]"),
        ('my password is "blue horse staple", DB_PASS=sunflower7', 'my password is "[SECRET]", DB_PASS=[SECRET]'),
        ("<u><phone>22334455</phone><a pw='x y'/></u>", "<u><phone>[PHONE]</phone><a pw='[SECRET]'/></u>"),
        ('so {"first_name":"hope","lat":59.91,"pin":null}', 'so {"first_name":"[PER]","lat":"[ADDRESS]","pin":null}'),
        ("<a><![CDATA[so Ada]]></a>", "<a><![CDATA[so [PER]]]></a>"),
        ("to =?UTF-8?B?QWRh?= and jo.or=\nr@example.org", "to [PER] and [EMAIL]"),
        ("at 59.91273, 10.74609 or " + "1" * 5000, "at [ADDRESS] or [CODE]"),
        ("we sit at Oslo 14, so come", "we sit at [ADDRESS], so come"),
    ],
)
def test_the_words_before_a_value_give_it_away(text, expected):
    assert TAGGER.redact(text, style="label").text == expected


@pytest.mark.parametrize(
    "text",
    [
        "6-4 7-6, 1990-1995, 1,250,000.50 at 10:30, 2019 2020 2021 2022, 100-2000 units",
        "$19.99, 1 250 000 euros, EUR 123456789, 3.14159265358, 12% of 3400, 1/2 a cup, open 24/7",
        "version 1.2.3.4, v2.10.2024, 3.11.7, ISO-9001, SHA256, step 3 of 12, order 12 more, it may be 5",
        "1073741824 bytes, agent/120.0.0.0, version 2.10.2024",
        "see main.py, std::vector and the token is ready",
    ],
)
def test_ordinary_numbers_prices_and_versions_stay(text):
    assert TAGGER.redact(text).text == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("WEBVTT\n\n<v Mira Holt>Good morning.</v>", "WEBVTT\n\n<v [PER]>Good morning.</v>"),
        ("服务器203.0.113.7无法访问", "服务器[IP]无法访问"),
        ("０９０－１２３４－５６７８", "[PHONE]"),
        ("my phone number is four one five, five five five, zero one three two.", "my phone number is [PHONE]."),
        (
            "INSERT INTO t (name, phone, password) VALUES ('Hope Baker','5550132','plum-kettle'),('O''Hu',NULL,'a')",
            "INSERT INTO t (name, phone, password) VALUES ('[PER]','[PHONE]','[SECRET]'),('[PER]',NULL,'[SECRET]')",
        ),
        ("| name | n |\n|---|---|\n| Hope | 3 |\n\nso | on |", "| name | n |\n|---|---|\n| [PER] | 3 |\n\nso | on |"),
        ("> whose number is +47 912\n> 34 567, before noon.", "> whose number is [PHONE]\n> [PHONE], before noon."),
        ("the card is 4111 1111\r\n1111 1111 now", "the card is [CARD]\r\n[CARD] now"),
        ("[09:14:02] <priya.raman> morning all", "[09:14:02] <[HANDLE]> morning all"),
        ("[02/03/2026, 10:01:07] Hope: are you coming", "[[DATE]] [PER]: are you coming"),
        ("Ada Lovelace: lovelace_refund.csv, oldLovelace2, alovelace", "[PER]: [PER]_refund.csv, old[PER]2, [PER]"),
        ("Name: Hope Baker Phone: 5550132", "Name: [PER] Phone: [PHONE]"),
        ("passwort ist Sommer2024!, Personalnummer 48213", "passwort ist [SECRET], Personalnummer [CODE]"),
        (
            "63 Jahre alt, geb. 04.05.61, Herr Dr. med. Qan, A-9011 Graz",
            "[AGE] Jahre alt, geb. [DATE], [PER], [ADDRESS]",
        ),
        ("Su contraseña es gato1234, de 48 años", "Su contraseña es [SECRET], de [AGE]"),
        ("en mayo de 2006 en Calle Mayor, 23, 1º B", "en [DATE] en [ADDRESS]"),
        ("le mot de passe est chat1234, j'ai 41 ans", "le mot de passe est [SECRET], j'ai [AGE]"),
    ],
)
def test_values_go_in_the_forms_that_an_office_has(text, expected):
    assert TAGGER.redact(text, style="label").text == expected


@pytest.mark.parametrize(
    "text",
    [
        *("token = tokens[0]", "name: str", "@dataclass", "@app.route('/x')", "arr[1::2]", "## [2.31.4.0]"),
        *("2500000000 times", "user = User.query.first()", "[10:01] Database: lost", "Agent: Good to hear."),
    ],
)
def test_code_and_logs_stay(text):
    assert TAGGER.redact(text).text == text


def test_a_date_is_no_phone_number():
    assert TAGGER.redact("Shipped on 06.03.2024.", types="PER,PHONE").text == "Shipped on 06.03.2024."


@pytest.mark.parametrize(
    "marked",
    [
        *("Ruf «0176 12345678» mal an", "«+44 20 7946 0958» times", "# «203.0.113.7» old", "ip == «203.0.113.7»"),
        *("db_password = «mysecretpassword»", "user = «dbuser»", "pwd=«abc[123]»", "password: «hunter(2)»"),
        *("winner = «Ada»", "«Ada»(«Oslo»)", "class 3B: «Ada»", "thanks «@priya»\nclass starts"),
        *(
            "zipcode «94105»",
            "TaxID «12345678»",
            "«45» yrs of age",
            "shipped it to «12 Rosewood»",
            "Bearer: «abc123def»",
        ),
        "at the «corner of Elm and Main» today",
        *("got «AB12-CDEF-34GH» x", "сервер«203.0.113.7»недоступен", "<«priya.raman»> morning all"),
        "COPY public.t (id, phone, password) FROM stdin;\n1\t«5550132»\t«plum-kettle»\n\\.\n",
        "CREATE TABLE `t` (id int(3), pw char(9));\nINSERT INTO `t` VALUES (1,'«plum»'), -- so\n(2,'«kettle»');",
        *("CREATE USER a IDENTIFIED BY '«plum-kettle»'", "**Password:** «plum-kettle»", "| Password | «plum» |"),
        "| a | phone |\n|--|--|\n| x \\| y | «5550132» |\n| z |\n| w | «5550133» |",
        *(
            "> on\n> «+47 912»\n> «34 567» thanks",
            "card «4111 1111 1111 1111»\n12 items",
            "[«2/3/2026 10:01»] «Hope»: hi",
        ),
        *("Error 10054 Connection reset", "| Name | Type |\n|--|--|\n| timeout | int |", "- name: Run tests"),
        *("const token = response.data.token;", "connect(user=user, password=password)", "@types/node"),
    ],
)
def test_exactly_what_is_marked_goes(marked):
    masked = re.sub("«(.*?)»", lambda value: re.sub(r"\S", "*", value[1]), marked)
    assert TAGGER.redact(re.sub("[«»]", "", marked), style="mask").text == masked


@pytest.mark.parametrize(
    "name",
    [
        *("Mr J. van Holt", "Mr van Holt", "Frau von der Holt", "Mr al-Holt", "Mr d'Holt", "Mr J Holt", "Mr JR Holt"),
        *("Mr John F Holt", "Dr J.-P. Holt", "Mr J. HOLT", "Mr JOHN O'HOLT", "Mr X", "Dr A. B"),
    ],
)
def test_a_name_after_a_title_goes_whole(name):
    assert TAGGER.redact(f"so {name} came", style="label").text == "so [PER] came"
