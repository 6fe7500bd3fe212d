"""What goes depends neither on a file's format nor on the output's."""

import io
import json
import random
import re

import pytest
from documents import paragraph, pdf, unpacked, word_members, zipped
from grids import WRITERS, as_mail
from redacting import TAGGER

from nercrf import redact_files

# The model knows none of these, so only their headings can give them away.
PLANTED = {
    "Name": ["hope green", "Summer Day", "Xiu Qan"],
    "Surname": ["Orrin", "Vrenken", "Okonkwo"],
    "Password": ["tulip garden", "blue horse", "hunter2x"],
    "Phone": ["7700900123", "4960123", "900456"],
    "Next of kin": ["rose hill", "Zu Brandt", "Po Nwosu"],
    "Username": ["kestrel", "wren77", "plover"],
}
PLAIN = {
    "Status": ["open", "closed", "waiting"],
    "Floor": ["two", "three", "roof"],
    "Tea": ["oolong", "mint", "sencha"],
}


def columns(names, count):
    return [names, *([(PLANTED | PLAIN)[name][line] for name in names] for line in range(count))]


def pairs(names, in_a_row):
    cells = [text for name in names for text in (name, (PLANTED | PLAIN)[name][0])]
    return [cells[first : first + 2 * in_a_row] for first in range(0, len(cells), 2 * in_a_row)]


LAYOUTS = {
    "columns": lambda names: columns(names, 3),
    "a title above": lambda names: [["Visitors in spring"], *columns(names, 2)],
    "group headings": lambda names: [["Part one", "", "Part two"], *columns(names, 2)],
    "two tables": lambda names: [*columns(names[:2], 2), [], *columns(names[2:], 2)],
    "a form": lambda names: pairs(names, 1),
    "a form with a title": lambda names: [["Visitors in spring"], *pairs(names, 1)],
    "a form with a header": lambda names: [["Field", "Value"], *pairs(names, 1)],
    "two pairs in a row": lambda names: pairs(names, 2),
}


def outputs(source, tmp_path):
    """All of each output's bytes, by its name. A redacted PDF has only pictures."""
    has_text = source.suffix in (".docx", ".pdf")
    for name in ["out.jsonl", *["out.txt"] * has_text, *[source.name] * (source.suffix != ".pdf")]:
        counts = redact_files(TAGGER, source, tmp_path / name, format="jsonl" if name == "out.jsonl" else None)
        yield name, unpacked((tmp_path / name).read_bytes()).decode(), counts
    redact_files(TAGGER, source.parent, listing := io.BytesIO())
    yield "a folder's listing", listing.getvalue().decode(), counts


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_same_values_go_from_a_table_in_every_format_and_output(write, tmp_path, layout, seed):
    generator = random.Random(f"{layout} {seed}")
    # Beside one known heading, an unknown one under another table could be a value, and goes.
    plain = list(PLAIN)[: 2 if layout == "two tables" else 3]
    names = generator.sample([*generator.sample(list(PLANTED), 3), generator.choice(plain)], 4)
    rows = LAYOUTS[layout](names)
    texts = {text for row in rows for text in row if text}
    planted = texts & {value for values in PLANTED.values() for value in values}
    for name, writer in WRITERS.items():
        for output, content, counts in outputs(write(writer(rows), f"{name[2:]}/{name}"), tmp_path):
            left = {text for text in texts if text in content}
            assert (left & planted, counts.total()) == (set(), len(planted)), (name, output, rows, content)
            # A listing has only what `predict` reads, which is nothing above a header.
            assert left == texts - planted or output != name, (name, rows, content)


LETTER = [
    "Dear Ms Vrenken,",
    "so Ada Lovelace left Oslo on 4 May 1981.",
    "Password: tulip garden",
    "see scans/lovelace",
]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "\n\n".join(LETTER)),
        ("a.docx", zipped(word_members("".join(map(paragraph, LETTER))))),
        ("a.pdf", pdf(*([line] for line in LETTER))),
        ("a.eml", "MIME-Version: 1.0\n\n" + "\n\n".join(LETTER)),
        ("a.json", json.dumps({"lines": LETTER})),
    ],
    ids=lambda value: value if str(value).startswith("a.") else "",
)
def test_the_same_values_go_from_a_letter(write, tmp_path, name, content):
    for _, written, counts in outputs(write(content, f"in/{name}"), tmp_path):
        assert not re.search(r"(?i)vrenken|\bada\b|lovelace|oslo|1981|tulip", written)
        assert counts == {"PER": 3, "LOC": 1, "DATE": 1, "SECRET": 1}


def listed(redact, path):
    result = redact("--input", path, "--format", "jsonl")
    return list(map(json.loads, result.out.splitlines())), result.err


def test_a_listing_loses_what_another_row_gave_away_and_counts_it_once(redact, write):
    table = "id,note\n1,see scans/ada lovelace/a.png now\n2,so Ada Lovelace called us\n"
    records, said = listed(redact, write(table, "a.csv"))
    assert [record["text"] for record in records] == ["see scans/[PER_1]/a.png now", "so [PER_1] called us"]
    assert [(span["start"], span["end"]) for record in records for span in record["redactions"]] == [(10, 22), (3, 15)]
    assert said == "Removed 2 PER.\n"


def test_a_mails_listing_has_the_offsets_of_what_predict_reads(redact, write):
    content = b"From: hope green <hg@example.org>\n" + as_mail([["name", "n"], ["Zu Orrin", "1"]])
    records, _ = listed(redact, write(content, "a.eml"))
    assert records[0]["text"] == "[PER_1] <[EMAIL_1]>"
    assert [(span["start"], span["end"]) for span in records[0]["redactions"]] == [(0, 10), (12, 26)]
    assert (records[-1]["attachment"], records[-1]["text"]) == ("table.csv", "name\tn\n\n[PER_2]\t1")


def test_a_corpus_is_listed_by_its_sentences(redact, write):
    records, _ = listed(redact, write("so O\nAda B-PER\nleft O\n\nsee O\nOslo B-LOC\n", "a.conll"))
    assert [record["text"] for record in records] == ["so [PER_1] left", "see [LOC_1]"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '[{"name": "Password", "value": "<tulip garden>"}, {"value": "<0123>", "name": "Phone"}]'),
        ("a.json", '{"Password": {"0": "<tulip garden>"}}'),
        ("a.json", '{"<Marie>": 3, "<Curie>": 2, "Total": 5}'),
        ("a.jsonl", '["Surname", "Floor"]\n["<Day>", 3]\n'),
        ("a.csv", "Address,<Baker Street>\nCity,<Cape Town>\nPassword,<secret>\n"),
        ("a.csv", "Name,<Summer Day>\n<Favourite tea>,oolong\n"),
        ("a.csv", "Surname,Floor\n<Street>,<two>\n<Price>,roof\n"),
        ("a.csv", "id,channel,subject\n1,email,a refund\n2,chat,a parcel\n3,phone,a bill\n4,web,a key\n"),
        ("a.csv", "channel,subject\nemail,a refund\nchat,a parcel\n"),
        ("a.csv", "Name,Phone\n<Day>,<0123>\nSurname,Password\n<Orr>,<blue horse>\n"),
        ("a.csv", "Name,Tea\n<Ann Price>,mint\n<Rank>,mint\n<Po Orr>,mint\n"),
        ("a.csv", "Name,2023,2024\n<Day>,1,2\n"),
        ("a.csv", "Emergency contact,Tea\n<rose hill>,mint\n<Po>,mint\n<Zu>,mint\n"),
        ("a.vcf", "BEGIN:VCARD\nFN:<summer day>\nEND:VCARD\n"),
        ("a.ics", "BEGIN:VEVENT\r\nSUMMARY:see <Ada Love\r\n lace> now\r\nEND:VEVENT\r\n"),
        ("a.txt", "write to <+44 20 7946\n0958> now"),
        ("a.txt", "so <Ada Lovelace> left, x=<ada>-<lovelace>"),
        ("a.log", "by <Ada Lovelace>\n<Curie> closed it\n"),
    ],
)
def test_exactly_the_marked_values_go(redact, write, name, text):
    written = redact("--input", write(re.sub("[<>]", "", text), name)).out
    assert re.sub(r"\[[A-Z]+_\d+\]", "#", written) == re.sub(r"<[^>]*>", "#", text)


def test_a_forms_field_and_a_number_are_judged_as_text_is(redact, write):
    assert "Day" not in redact("--input", write('<input name="surname" value="Day">', "a.html")).out
    numbers = '{"msisdn": 447700900123, "x": 447700900124, "price": 1234.5}'
    assert redact("--input", write(numbers, "a.json")).out == '{"msisdn": "[CODE_1]", "x": "[CODE_2]", "price": 1234.5}'


def test_two_keys_for_one_person_stay_two(redact, write):
    path = write('{"Ada": 3, "Lovelace": 1, "note": "so Ada Lovelace left"}', "a.json")
    assert json.loads(redact("--input", path).out) == {"[PER_1]": 3, "[PER_1] 2": 1, "note": "so [PER_1] left"}


def test_a_label_never_enters_a_key(redact, write, tmp_path):
    redact("--input", write("Name,Summer Day\nPhone,0113 496 0123\n", "a.csv"), "--key", tmp_path / "key")
    assert 'phone"' not in (tmp_path / "key").read_text().lower()
