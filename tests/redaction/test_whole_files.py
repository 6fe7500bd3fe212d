"""Every field goes through redaction, and the output has the input's format."""

import codecs
import datetime
import io
import json
import re
import subprocess
import zipfile

import openpyxl
import pandas
import pyarrow.parquet
import pytest
from redacting import TAGGER

from nercrf import ReadOptions, redact_files


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252", "utf-16-be"])
@pytest.mark.parametrize("unit", ["line", "paragraph", "file"])
def test_a_text_file_stays_byte_for_byte(redact, write, tmp_path, encoding, unit):
    text, mark = "\r\nCafé with Ada \r\n\r\n\n\tthen Oslo,\rlater", codecs.BOM_BE * (encoding == "utf-16-be")
    source, output = write(mark + text.encode(encoding)), tmp_path / "out.txt"
    named = ("--encoding", encoding) if encoding == "cp1252" else ()
    assert redact("--input", source, "--output", output, "--text-unit", unit, *named).code == 0
    assert output.read_bytes() == mark + text.replace("Ada", "[PER_1]").replace("Oslo", "[LOC_1]").encode(encoding)


def test_a_text_file_is_one_text(redact, write):
    result = redact("--input", write("Ada Lovelace called.\nlater i wrote to lovelace.\nMarie left.\n"))
    assert (result.out, result.err) == (
        "[PER_1] called.\nlater i wrote to [PER_1].\n[PER_2] left.\n",
        "Removed 3 PER.\n",
    )


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("a.csv", 'For @\r\nid,who,text,n\r\n1,"x, @",@ left,007\r\n\r\n2,@,"say ""hi"", @\nnow", 1\n3,,,\n4,A,@,=1'),
        ("a.tsv", 'who\ttext\n@\t"so" said @ then\n@\t@ left early\n'),
        ("a.csv", "@,7,patient\n@,8,doctor\n"),
        ("a.csv", "1;@;3,50\n2;@;2,10\n"),
        ("a.jsonl", '{"id":7,  "messages": [{"body": "so\\n@ left", "n": 1.50}], "@": null}\n\n["@"]\n'),
        ("a.json", '[\n  {"a": {"b": ["@", true]}},\n  {"c": "\\u00e9 @"}\n]\n'),
    ],
)
def test_every_field_is_redacted_and_all_else_stays(redact, write, name, table):
    result = redact("--input", write(table.replace("@", "Ada"), name))
    assert (result.out, result.err) == (table.replace("@", "[PER_1]"), f"Removed {table.count('@')} PER.\n")


def test_a_header_or_the_rest_of_a_column_gives_a_cell_away(redact, write):
    path = write("name,email,x,note\nXiu Qan,xq@a.org,Ada,ask qan\nPo,none,Marie,\nEd,,Zu,ask Zu\n", "a.csv")
    rows = [
        "name,email,x,note",
        "[PER_1],[EMAIL_1],[PER_2],ask [PER_1]",
        "[PER_1],none,[PER_2],",
        "[PER_1],,[PER_2],ask [PER_2]",
    ]
    assert redact("--input", path).out.splitlines() == rows
    result = redact("--input", path, "--keep", "Email", "--keep", "nope")
    assert (result.out.splitlines()[1], "--keep names nope" in result.err) == (
        "[PER_1],xq@a.org,[PER_2],ask [PER_1]",
        True,
    )


def test_the_listing_of_redactions_leaks_no_field(redact, write):
    record = {"id": 7, "body": "so\nAda left", "tokens": [{"text": "ada"}], "meta": {"phone": 5550132}}
    assert json.loads(redact("--input", write(json.dumps(record), "a.jsonl"), "--format", "jsonl").out) == {
        "id": 7,
        "body": "so\n[PER_1] left",
        "tokens": [{"text": "[PER_1]"}],
        "meta": {"phone": "[PHONE_1]"},
        "text": "so\n[PER_1] left",
        "redactions": [{"start": 3, "end": 6, "label": "PER", "score": 1.0}],
    }


def test_parquet_keeps_its_columns_and_their_types(redact, tmp_path):
    columns = {"n": [1, 2], "body": ["Ada left", None], "to": [["Marie"], []], "dob": [datetime.date(1981, 5, 4)] * 2}
    pandas.DataFrame(columns).to_parquet(source := tmp_path / "in.parquet")
    assert redact("--input", source, "--output", tmp_path / "out.parquet").code == 0
    frame = pandas.read_parquet(tmp_path / "out.parquet")
    assert (list(frame.n), frame.body[0], list(frame.to[0]), frame.dob.isna().all()) == (
        [1, 2],
        "[PER_1] left",
        ["[PER_2]"],
        True,
    )
    assert "has the input's format" in redact("--input", source, "--output", tmp_path / "out.csv").err


def test_a_workbook_is_redacted_in_every_corner(redact, tmp_path):
    book = openpyxl.Workbook()
    book.properties.creator = "Xiu Qan"
    book.active.append(["name", "note", "sum"])
    book.active.append(["Zu", "so Ada left", '=IF(1,"Marie",2)'])
    book.active["B2"].comment = openpyxl.comments.Comment("ask Marie", "Xiu Qan")
    book.active["B2"].hyperlink = "mailto:zu@example.org"
    book.create_sheet("Ada Lovelace").append(["Oslo", 12, "='Ada Lovelace'!B1"])
    book["Ada Lovelace"].sheet_state = "hidden"
    book.save(tmp_path / "in.xlsx")
    assert redact("--input", tmp_path / "in.xlsx", "--output", tmp_path / "out.xlsx").code == 0
    first, second = openpyxl.load_workbook(tmp_path / "out.xlsx").worksheets
    assert list(first.values) == [("name", "note", "sum"), ("[PER_1]", "so [PER_2] left", '=IF(1,"[PER_3]",2)')]
    assert list(second.values) == [("[LOC_1]", 12, "='(PER_4)'!B1")]
    with zipfile.ZipFile(tmp_path / "out.xlsx") as archive:
        assert not re.search(rb"Ada|Marie|Qan|zu@", b"".join(map(archive.read, archive.namelist())))


def test_a_folder_becomes_a_folder_whose_names_tell_nothing(redact, write, tmp_path):
    write("name,n\nXiu Qan,1\n", "in/people.csv")
    write("so Ada left\n", "in/xiu_qan/notes-XiuQan.txt")
    write("secret", "in/.hidden")
    arguments = ("--input", tmp_path / "in", "--output", tmp_path / "out")
    scan = write("%PDF", "in/scan.pdf")
    assert ("scan.pdf" in redact(*arguments).err, (tmp_path / "out").exists()) == (True, False)
    scan.unlink()
    assert redact(*arguments).code == 0
    written = {
        path.relative_to(tmp_path / "out").as_posix(): path.read_text() for path in (tmp_path / "out").rglob("*.*")
    }
    assert written == {"people.csv": "name,n\n[PER_1],1\n", "redacted-1/redacted-2.txt": "so [PER_1] left\n"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"a": "Ada"}\n{"a": Ada}\n', "line 2: not valid JSON"),
        ("a.bin", "Ada\0\1\2 left here today, and so on for long enough", "line 1: the line holds a NUL"),
        ("a.conll", "Ada B-PER\nleft O\n", "a tagged corpus"),
    ],
)
def test_what_cannot_be_read_is_refused(redact, write, tmp_path, name, content, message):
    result = redact("--input", write(content, name), "--output", tmp_path / f"out-{name}")
    assert (result.code, message in result.err, "Ada" in result.err, len(list(tmp_path.iterdir()))) == (
        2,
        True,
        False,
        1,
    )


def test_a_key_that_holds_a_name_goes_too(redact, write):
    path = write('{"ada_lovelace": {"note": "Ada Lovelace owes 3 euros."}}', "a.json")
    assert redact("--input", path).out == '{"[PER_1]": {"note": "[PER_1] owes 3 euros."}}'


def test_keep_names_a_path_from_the_top(redact, write):
    path = write('{"id": "Ada", "user": {"id": "Marie"}}', "a.json")
    assert redact("--input", path, "--keep", "id").out == '{"id": "Ada", "user": {"id": "[PER_1]"}}'
    assert redact("--input", path, "--keep", "user.id").out == '{"id": "[PER_1]", "user": {"id": "Marie"}}'


def test_a_name_that_is_found_late_goes_from_earlier_rows(redact, cli, write, tmp_path):
    table = "name,note\n,ask xiu qan\n" + ",so on\n" * 1500 + "Xiu Qan,so on\n"
    redact("--input", write(table, "a.csv"), "--output", tmp_path / "b.csv", "--key", tmp_path / "key")
    assert (tmp_path / "b.csv").read_text() == table.replace("xiu qan", "[PER_1]").replace("Xiu Qan", "[PER_1]")
    assert cli("restore", "--key", tmp_path / "key", "--input", tmp_path / "b.csv").out == table


def test_parquet_metadata_is_redacted_or_left_out(redact, tmp_path):
    features = {"who": {"_type": "ClassLabel", "names": ["Ada Lovelace", "nobody"]}}
    born = pyarrow.struct([pyarrow.field("dob", pyarrow.date32(), nullable=False)])
    table = pyarrow.table({"who": [0], "about": pyarrow.array([{"dob": datetime.date(1981, 5, 4)}], born)})
    metadata = {"huggingface": json.dumps({"info": {"features": features}}), "PANDAS_ATTRS": '{"by": "Marie"}'}
    pyarrow.parquet.write_table(table.replace_schema_metadata(metadata), tmp_path / "a.parquet")
    assert (
        "entries of metadata (1)" in redact("--input", tmp_path / "a.parquet", "--output", tmp_path / "b.parquet").err
    )
    written = pyarrow.parquet.read_table(tmp_path / "b.parquet")
    assert written.to_pylist() == [{"who": 0, "about": {"dob": None}}]
    assert re.findall(r"Ada|Marie|\[PER_1\]", str(written.schema.metadata)) == ["[PER_1]"]


def test_a_workbook_numbers_its_people_throughout_so_its_sums_hold(redact, tmp_path):
    book = openpyxl.Workbook()
    for row in (["name", "sum"], [None, '=SUMIF(A:A,"Xiu Qan",B:B)'], ["Zu Orr", 1], ["Xiu Qan", 2], ["Zu Orr", 3]):
        book.active.append(row)
    book.active["Z1048576"].font = openpyxl.styles.Font(bold=True)
    book.save(tmp_path / "a.xlsx")
    redact("--input", tmp_path / "a.xlsx", "--output", tmp_path / "b.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "b.xlsx").active
    assert [sheet[cell].value for cell in ("B2", "A3", "A4", "A5")] == [
        *('=SUMIF(A:A,"[PER_1]",B:B)', "[PER_2]", "[PER_1]", "[PER_2]")
    ]


def test_a_table_with_no_text_is_listed_under_its_header(redact, write):
    result = redact("--input", write("name,city\nAda Lovelace,Oslo\n", "a.csv"), "--format", "jsonl")
    assert {"name": "[PER_1]", "city": "[LOC_1]"}.items() <= json.loads(result.out).items()


def test_predictions_are_written_to_a_workbook(redact, cli, tmp_path):
    pandas.DataFrame({"text": ["so Ada left", " =1 or so"]}).to_excel(tmp_path / "a.xlsx", index=False)
    assert cli("predict", ".ci", "--input", tmp_path / "a.xlsx", "--output", tmp_path / "b.xlsx").code == 0
    cells = [cell for row in openpyxl.load_workbook(tmp_path / "b.xlsx").active for cell in row]
    assert ("Ada" in [cell.value for cell in cells], any(cell.data_type == "f" for cell in cells)) == (True, False)


def test_an_endless_stream_is_written_as_it_comes(monkeypatch):
    class Full(io.BytesIO):
        def write(self, content):
            if super().write(content) and b"[PER_1]" in self.getvalue():
                raise BrokenPipeError
            return len(content)

    with subprocess.Popen(["yes", "so Ada left"], stdout=subprocess.PIPE) as endless:
        monkeypatch.setattr("sys.stdin", endless.stdout)
        with pytest.raises(BrokenPipeError):
            redact_files(TAGGER, "-", Full(), reading=ReadOptions(text_unit="line"))
