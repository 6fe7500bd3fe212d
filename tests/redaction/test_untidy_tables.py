"""Tables as people really make them. What is in angle brackets goes, and all else stays."""

import re

import pytest
from documents import paragraph, pdf, unpacked, word_members, zipped
from grids import WRITERS
from redacting import TAGGER

from nercrf import redact_files

MARKED = re.compile(r"<([^>]*)>")


def redacted(path, suffix=None):
    output = path.with_name("out" + (suffix or (".txt" if path.suffix == ".pdf" else path.suffix)))
    redact_files(TAGGER, path, output)
    return unpacked(output.read_bytes()).decode()


@pytest.mark.parametrize(
    "table",
    [
        "Surname,Channel,Role; <Orrin>,letter,cook;; <Vrenken>,Email,Manager; <Okonkwo>,letter,cook",
        "Surname,Password; <Orrin>,<blue horse>; <Nwosu>,; <Vrenken>,<tulip garden>",
        "Surname,Password;; <Orrin>,<blue horse>; <Vrenken>,<tulip garden>",
        "Surname,<Orrin>,<Vrenken>; Password,<blue horse>,<tulip garden>; Phone,<4960123>,<900456>",
        "Name,,Item; <Xiu>,<Orrin>,mint; <Zuzu>,<Vrenken>,oolong",
        "Tea,Price; mint,3; Surname,Hobby; <Orrin>,chess; <Vrenken>,darts; <Nwosu>,golf",
        "Tea,Price; mint,3; Hobby,Phone; chess,<4960123>; darts,<900456>",
        "Surname,Phone; <Orrin>,<4960123>;; Tea,Price; mint,3; oolong,4",
        "Surname,Amount; <Orrin>,3; <Vrenken>,4; Total,7",
        "Surname,Amount; <Orrin>,3; <Vrenken>,4; all of it is as it was then",
        "Channel,Count; Phone,120; Email,80; Chat,7",
        "Surname:,,Tea:,mint; Password:,<blue horse>",
        "Tea,Place of; ,birth; mint,<little dorp>; oolong,<big dorp>",
        "Surname,<Orrin>; Occupation,baker; Nationality,Ruritanian; Diet,vegan",
        "Name,<Xiu Orrin>; Job title,baker; Start date,spring; Shift,early",
        "1,Surname,<Orrin>; 2,Occupation,baker; 3,Place of birth,<Dorpley>",
        "Surname,:,<Orrin>; First name,:,<Xiu>; Password,:,<tulip>",
        "Surname,<Orrin>,<Nwosu>; Occupation,baker,nurse; Place of birth,<Dorpley>,<Elmby>",
        "Address:,<Rose Cottage>; ,<Little Dorp>; ,<Dorpshire>; Tea:,mint",
        "Name,Phone; <Xiu Orrin>,<4960123>; <Bo Vrenken>,none;; Equipment,Finish,Make; Kettle,matt,small",
        "Staff,,Visit,; Name,Dept,Surname,Reason; <Xiu Orrin>,Sales,<Vrenken>,lunch",
        "Item,Cost; Rent,900.00; Telephone,124.50; Wages,310.00",
        "Product,Category,Use by; Cookie,Bakery,later; Muffin,Bakery,soon",
        "Name,Item; <Xiu Price>,mint; <Sum Yee>,mint; <Orrin:>,mint",
        "Name,Value; Department,tools; Password,<blue horse>",
    ],
)
def test_in_every_format(write, table):
    rows = [MARKED.sub(r"\1", row).strip().split(",") if row else [] for row in table.split(";")]
    texts = {text for row in rows for text in row if not text.isdecimal() or len(text) > 3}
    for name, writer in WRITERS.items():
        path = write(writer(rows), f"{name[2:]}/{name}")
        assert not [value for value in MARKED.findall(table) if value in redacted(path, ".jsonl")], name
        content = redacted(path)
        assert {text for text in texts if text not in content} == set(MARKED.findall(table)), (name, content)


@pytest.mark.parametrize(
    "heading",
    [
        *("Your name", "Name of employee", "Name 1", "Name.1", "1. Surname", "Q3: Full name", "Last, First"),
        *("Patient's name", "What is your name?", "Contact number", "D.O.B.", "NI number", "Employee ID"),
        *("Name, Vorname", "Vor- und Nachname", "Ihr Name", "Telefon privat", "Phone home"),
        *("Child's name", "Parent/Guardian", "Emergency contact phone", "Driver's license", "Bank account number"),
    ],
)
def test_a_heading_in_other_words_gives_its_cells_away(write, heading):
    assert "qz1" not in redacted(write(f'id,"{heading}"\n1,qz1a\n2,qz1b\n3,qz1c\n', "a.csv"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'id,"Cups\n(a day)",Surname,Tea\n1,2,<Orrin>,mint\n2,3,<Vrenken>,oolong\n'),
        ("a.csv", '"Last\nname",Tea\n<Orrin>,mint\n<Vrenken>,oolong\n<Po>,mint\n'),
        ("a.txt", "Tea      Surname   Password\nmint     <Orrin>     <blue horse>\noolong             <tulip>\n"),
        ("a.txt", "Name        Job\n---------- ----\n<Xiu Orrin>   cook\n<Kip Tarn>\n<Bo Vrenken>  clerk\n"),
        ("a.txt", "┌─────────┬─────┐\n│ Surname │ Job │\n├─────────┼─────┤\n│ <Orrin>   │ cook│\n└─────────┴─────┘\n"),
        ("a.txt", "Employee    <Xiu Orrin>\nDepartment  Sales\nManager     <Bo Vrenken>\n"),
        ("a.txt", "commands\n  login     sign in to it\n  token     print it\n"),
        ("a.sql", "CREATE TABLE users (\n  name   VARCHAR(50),\n  email  TEXT\n);\n"),
        ("a.md", "| Name | Type |\n|---|---|\n| `maxRetries` | int |\n| API_URL | text |\n"),
        ("a.json", '{"data": [["mint", "<Orrin>"], ["oolong", "<Po>"]], "columns": ["Tea", "Surname"]}'),
        ("a.json", '{"columns": [{"name": "Tea"}, {"name": "Surname"}], "rows": [["mint", "<Orrin>"]]}'),
        ("a.json", '{"surname": {"value": "<Orrin>", "type": "string"}}'),
        (
            "a.json",
            '[{"name": "Password", "values": ["<blue horse>", "<tulip>"]}, {"name": "Floor", "values": ["two"]}]',
        ),
        ("a.json", '{"fields": [{"name": "Surname", "type": "string"}], "data": [{"Surname": "<Orrin>"}]}'),
    ],
)
def test_in_one_format(write, name, text):
    path = write(MARKED.sub(r"\1", text), name)
    assert re.sub(r"\[[A-Z]+_\d+\]", "#", redacted(path)) == MARKED.sub("#", text)
    assert not [value for value in MARKED.findall(text) if value in redacted(path, ".jsonl")]


@pytest.mark.parametrize(
    "page",
    [
        "<table><thead><tr><th>Tea</th><th>Surname</th></tr></thead><tbody><tr><td>mint</td><td>#</td></tr></table>",
        '<table><tr><td><p>Tea</p><td id="b"><a href="?sort">Surname</a><tr><td><div>mint<br>hot</div><td><p>#</table>',
        '<TABLE><TR><TH colspan="2">Tea<TH>Surname<TR><TD>mint<TD>hot<TD>#</TABLE>',
        '<table><tr><th>Tea<th>Floor<th>Surname<tr><td rowspan="2">mint<td>two<td><tr><td>roof<td>#</table>',
        "<table><tr><td>see<td><table><tr><td>Tea<td>Surname<tr><td>mint<td>#</table><tr><td>and<td>so</table>",
        "<dl><dt>Surname</dt><dd>#</dd><dt>Tea</dt><dd>mint</dd></dl>",
    ],
)
def test_html(write, page):
    assert redacted(write(page.replace("#", "Orrin"), "a.html")) == page.replace("#", "[PER_1]")


def word_table(*rows):
    return zipped(word_members("<w:tbl>{}</w:tbl>".format("".join(f"<w:tr>{''.join(row)}</w:tr>" for row in rows))))


def word_cell(*texts, span=1):
    return f'<w:tc><w:tcPr><w:gridSpan w:val="{span}"/></w:tcPr>{"".join(map(paragraph, texts))}</w:tc>'


def test_a_merged_heading_in_word_covers_its_columns(write):
    header = [word_cell("Name", span=2), word_cell("Tea")]
    rows = [map(word_cell, row) for row in (["Xiu", "Orrin", "mint"], ["Zuzu", "Vrenken", "mint"])]
    content = redacted(write(word_table(header, *rows), "a.docx"))
    assert re.findall("Xiu|Orrin|Zuzu|Vrenken|mint", content) == ["mint", "mint"]


def test_a_label_above_its_value_in_one_cell(write):
    content = redacted(write(word_table([word_cell("Surname", "Orrin"), word_cell("Tea", "mint")]), "a.docx"))
    assert re.findall("Surname|Orrin|Tea|mint", content) == ["Surname", "Tea", "mint"]


def drawn(*rows, size=5):
    """Each row has texts by where they begin."""
    cells = (
        f"BT /F {size} Tf {left} {185 - 12 * line} Td ({text}) Tj ET"
        for line, row in enumerate(rows)
        for left, text in row.items()
    )
    return pdf([], drawing=" ".join(cells))


def test_centred_headings_in_a_pdf(write):
    rows = [
        {40: "Tea", 130: "Surname", 220: "Password"},
        {10: "mint", 100: "Po", 190: "tulip"},
        {100: "Zu", 190: "oak"},
    ]
    assert re.findall("mint|Po|Zu|tulip|oak", redacted(write(drawn(*rows), "a.pdf"))) == ["mint"]


@pytest.mark.parametrize("size", [4, 4.5, 5, 5.5, 6, 6.5, 7, 8])
def test_small_print_is_read_whole(write, size):
    assert "will fill little bottles" in redacted(write(drawn({10: "will fill little bottles"}, size=size), "a.pdf"))
