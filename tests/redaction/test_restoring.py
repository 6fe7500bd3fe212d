"""An unchanged output gives back exactly its original, and any other text each name's best spelling."""

import csv
import datetime
import io
import json
import tempfile
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from redacting import TAGGER

from nercrf import redact_files, restore_files

PARTS = [
    *(
        "Ada",
        "Ada Lovelace",
        "LOVELACE",
        "Herr Müller",
        "Müller",
        "Mari&#101;",
        "Oslo",
        "a@b.org",
        "A@B.ORG",
        "4 May 1981",
    ),
    *("so", ",", '"', "\\", "😀", "\n", "\r\n", "[PER_1]", "PER_1", "[PER_2]", "+44 20 7946 0958"),
]
texts = st.lists(st.sampled_from(PARTS), max_size=6).map(" ".join)
rows = st.lists(st.tuples(texts, texts), min_size=1, max_size=4)
styles = st.sampled_from(["numbered", "fake"])


def as_csv(records):
    csv.writer(content := io.StringIO()).writerows([("name", "note"), *records])
    return content.getvalue()


WRITERS = {
    "a.txt": lambda records: "\n".join(map(" ".join, records)),
    "a.csv": as_csv,
    "a.json": lambda records: json.dumps([{"name": name, note: 2025550143} for name, note in records], indent=1),
    "a.jsonl": lambda records: "".join(json.dumps({"phone": 5550132, "to": pair}) + "\n" for pair in records),
}


def there_and_back(folder, name, **options):
    redact_files(TAGGER, folder / name, folder / f"safe-{name}", key=folder / "key", **options)
    restore_files(folder / f"safe-{name}", folder / f"back-{name}", key=folder / "key")
    return folder / f"back-{name}"


@settings(max_examples=60)
@given(rows, st.sampled_from(sorted(WRITERS)), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), styles)
def test_a_file_comes_back_byte_for_byte(records, name, encoding, style):
    content = WRITERS[name](records).encode(encoding)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(content)
        assert there_and_back(Path(folder), name, style=style).read_bytes() == content


@settings(max_examples=25)
@given(rows, styles)
def test_a_workbook_comes_back_with_its_values_and_their_types(records, style):
    def contents(path):
        return [(sheet.title, list(sheet.values)) for sheet in openpyxl.load_workbook(path)]

    book = openpyxl.Workbook()
    book.active.append(["name", "note", "dob", "phone", "age"])
    for record in records:
        book.active.append([*(text.replace("\r", "") for text in record), datetime.date(1981, 5, 4), 5550132, 41.5])
    book.create_sheet("Ada Lovelace").append(["='Ada Lovelace'!B1"])
    with tempfile.TemporaryDirectory() as folder:
        book.save(given := Path(folder, "a.xlsx"))
        assert contents(there_and_back(Path(folder), "a.xlsx", style=style)) == contents(given)


def test_a_folder_comes_back_with_its_names_though_two_outputs_are_alike(write, tmp_path):
    files = {"ada_lovelace/a.txt": "so Ada Lovelace left", "lovelace.txt": "so Ada LOVELACE left"}
    for name, text in files.items():
        write(text, f"in/{name}")
    back = there_and_back(tmp_path, "in")
    assert {path.read_text() for path in (tmp_path / "safe-in").rglob("*.txt")} == {"so [PER_1] left"}
    assert {path.relative_to(back).as_posix(): path.read_text() for path in back.rglob("*.txt")} == files


@pytest.mark.parametrize(
    "written", ["[PER_1]", "PER_1", "<PER_1>", "{PER_1}", "{{PER_1}}", "(PER_1)", "[per_1]", r"PER\_1"]
)
def test_a_placeholder_is_known_with_any_brackets(written):
    assert TAGGER.redact("so Ada left").restore(f"Dear {written}, MAX_PER_1 f(PER_1)") == "Dear Ada, MAX_PER_1 f(Ada)"


def test_an_answer_gets_the_best_spelling_of_all_runs_and_unknown_placeholders_are_named(redact, cli, tmp_path):
    for text in ("name: ADA LOVELACE", "name: Ada Lovelace", "name: ada lovelace", "so Herr Müller, or Müller"):
        redact(text, "--key", tmp_path / "key")
    result = cli("restore", "--key", tmp_path / "key", "PER_1 and [PER_2] wrote to EMAIL_1 about MAX_1")
    assert result.out == "Ada Lovelace and Müller wrote to EMAIL_1 about MAX_1\n"
    assert "does not have [EMAIL_1], so" in result.err
