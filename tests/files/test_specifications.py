"""Outputs that Office and mail programs accept, and what a PDF's reader sees."""

import email
import io
import mailbox
import os
import signal
import zipfile
from concurrent.futures import ThreadPoolExecutor
from email.policy import default

import openpyxl
import pytest
from documents import paragraph, pdf, unpacked, word_members, zipped
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.table import Table
from redacting import TAGGER

from nercrf import NercrfError, redact_files
from nercrf.files.cells import Cell
from nercrf.redaction.fakes import Fakes
from nercrf.redaction.key import Key
from nercrf.redaction.languages import Languages
from nercrf.redaction.one_file import FileRedactor

RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
GUID = "{3F2504E0-4F89-11D3-9A0C-0305E82C3301}"


@pytest.fixture
def redacted(write, tmp_path):
    def run(content, name, output=None, **options):
        path = tmp_path / (output or f"safe-{name}")
        redact_files(TAGGER, write(content, name), path, **options)
        return path.read_bytes()

    return run


def members_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def saved(book):
    book.save(content := io.BytesIO())
    return content.getvalue()


def test_a_tables_columns_are_called_as_their_cells(redacted):
    book = openpyxl.Workbook()
    for row in (["Item", "Ada Lovelace", "Lovelace"], ["tea", 1, "=Hours[Ada Lovelace]"]):
        book.active.append(row)
    book.active.add_table(Table(displayName="Hours", ref="A1:C2"))
    sheet = openpyxl.load_workbook(io.BytesIO(redacted(saved(book), "a.xlsx"))).active
    assert sheet.tables["Hours"].column_names == [cell.value for cell in sheet[1]] == ["Item", "[PER_1]", "[PER_1] 2"]
    assert sheet["C2"].value == "=Hours['[PER_1']]"


def test_offices_own_values_stay(redacted):
    own = [
        'w:hashValue="q8Zr1LmX0pB7vTn4KcY9sWd2HgJ5uEa3Qf6iOo8NlRw="',
        'w:name="_GoBack"',
        'w:name="_Toc123456789"',
        'w:val="microsoft.com:RD"',
        f'w:author="tc={GUID}"',
    ]
    body = paragraph("so Ada left") + "".join(f"<w:bookmarkStart {attribute}/>" for attribute in own)
    written = members_of(redacted(zipped(word_members(body)), "a.docx"))["word/document.xml"]
    assert [attribute for attribute in own if attribute not in written] == []


def test_a_dropped_part_leaves_no_empty_parent_and_the_type_fits_the_name(redacted):
    members = members_of(saved(openpyxl.Workbook()))
    sheet = "xl/worksheets/sheet1.xml"
    objects = f'<oleObjects><oleObject xmlns:r="{RELATIONS}" r:id="r1"/></oleObjects></worksheet>'
    members[sheet] = members[sheet].replace("</worksheet>", objects)
    kinds = enumerate(("oleObject", "workbookmetadata", "webextensiontaskpanes"), 1)
    links = "".join(f'<Relationship Id="r{at}" Type="{RELATIONS}/{kind}" Target="{kind}"/>' for at, kind in kinds)
    members["xl/worksheets/_rels/sheet1.xml.rels"] = f"<Relationships>{links}</Relationships>"
    plain, with_macros = "openxmlformats-officedocument.spreadsheetml.sheet.main", "ms-excel.sheet.macroEnabled.main"
    members["[Content_Types].xml"] = members["[Content_Types].xml"].replace(plain, with_macros)
    written = members_of(redacted(zipped(members), "a.xlsm", "b.xlsx"))
    assert ("oleObject" in written[sheet], plain in written["[Content_Types].xml"]) == (False, True)


def test_defined_names_stay_unique(redacted):
    book = openpyxl.Workbook()
    for name in ("Ada", "Marie", "Curie"):
        book.defined_names[name] = DefinedName(name, attr_text="Sheet!$A$1")
    written = openpyxl.load_workbook(io.BytesIO(redacted(saved(book), "a.xlsx", style="label")))
    assert list(written.defined_names) == ["PER", "PER_2", "PER_3"]


def a_mail(headers, body):
    return f"MIME-Version: 1.0\n{headers}\n\n".encode() + body


@pytest.mark.parametrize(
    ("headers", "body", "expected"),
    [
        ("Content-Type: text/plain; format=flowed; delsp=yes", b"> to zu@exam \n> ple.org \n> .uk\n", "> to [EMAIL_1]"),
        ("Content-Transfer-Encoding: base64 ", b"c28gQWRhIGxlZnQ=\n", "so [PER_1] left"),
        ("Content-Type: text/plain; charset=windows-874", "ก Ada".encode("cp874"), "ก [PER_1]"),
        ("Content-Type: text/plain; charset=shift_jis", "① Ada".encode("cp932"), "① [PER_1]"),
        ("Content-Type: text/plain; charset=euc-kr", "똠 Ada".encode("cp949"), "똠 [PER_1]"),
        ("Content-Type: text/plain; charset=iso-8859-8-i", "א Ada".encode("iso-8859-8"), "א [PER_1]"),
    ],
)
def test_a_body_is_decoded_as_mail_programs_do(redacted, headers, body, expected):
    written = email.message_from_bytes(redacted(a_mail(headers, body), "a.eml"), policy=default)
    assert written.get_content().strip() == expected


def test_an_invitation_keeps_its_method(redacted):
    inner = b"--b\nContent-Type: text/calendar; method=request\n\nBEGIN:VEVENT\n--b--\n"
    content = a_mail('Content-Type: multipart/related; boundary=b; type="text/html"', inner)
    outer, invitation = email.message_from_bytes(redacted(content, "a.eml")).walk()
    assert (outer.get_param("type"), invitation.get_param("method")) == ("text/html", "REQUEST")


def test_a_mailbox_with_bare_separators_keeps_every_mail(redacted, tmp_path):
    redacted(b"".join(b"From \r\nSubject: %d\r\n\r\nso Ada\r\n\r\n" % number for number in range(3)), "Inbox.mbox")
    assert [message["Subject"] for message in mailbox.mbox(tmp_path / "safe-Inbox.mbox")] == ["0", "1", "2"]


def test_what_a_pdfs_reader_cannot_see_is_left_out_and_so_counted(redacted, notices):
    white = "BT 1 g /F 12 Tf 20 100 Td (tulip) Tj ET 0 g"
    content = pdf(["it is I, all in view.", "garden, and so on"], [], drawing=f"{white} 19 162 41 14 re f")
    assert redacted(content, "a.pdf", "a.txt").split() == b"it is I, all in view. and so on".split()
    assert "characters that a reader cannot see (17), pages with no text, which may be scans (1)" in notices.text


def test_pdfs_are_redacted_in_several_threads(write, tmp_path):
    source = write(pdf(*[["so Ada Lovelace left"]] * 5), "a.pdf")
    with ThreadPoolExecutor(8) as pool:
        counts = pool.map(lambda number: redact_files(TAGGER, source, tmp_path / f"{number}.pdf"), range(16))
    assert [count["PER"] for count in counts] == [5] * 16


@pytest.fixture
def hang_ups_count():
    """They are ignored under nohup."""
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    yield
    signal.signal(signal.SIGHUP, before)


@pytest.mark.usefixtures("hang_ups_count")
def test_a_staged_folder_is_private_and_goes_at_a_hang_up_or_with_the_next_run(redact, write, tmp_path, monkeypatch):
    write("so Ada left", "in/a.txt")
    write("left by a run that was killed", ".partial-out/folder/a.txt")
    modes = []

    def hang_up(*_):
        modes.extend(path.stat().st_mode & 0o777 for path in tmp_path.glob(".partial-*/"))
        os.kill(os.getpid(), signal.SIGHUP)

    monkeypatch.setattr(FileRedactor, "_require_clean", hang_up)
    assert redact("--input", tmp_path / "in", "--output", tmp_path / "out").code == 128 + signal.SIGHUP
    assert (modes, [path.name for path in tmp_path.iterdir()]) == ([0o700], ["in"])


def test_polish_fakes_vary_and_german_in_capitals_is_german():
    fakes, key = Fakes(None, lambda _: False), Key()
    surnames = {fakes.stand_in(key, name, "PER", name, name, "pl") for name in ("Nowak", "Wozniak", "Mazur")}
    assert not any("doe" in name.lower() for name in surnames)
    shouted = "DER PATIENT WURDE MIT STARKEN SCHMERZEN IN DIE KLINIK GEBRACHT UND HAT SEIT DEM SOMMER 5 kg VERLOREN."
    with pytest.raises(NercrfError, match="'de'"):
        Languages(["en"], allows_any=False).note([Cell(shouted)])


def test_no_planted_value_is_left_in_an_attached_mails_name(redacted):
    message = email.message.EmailMessage()
    message.set_content("so Ada Lovelace left")
    message.add_attachment("see this\n", filename="lovelace.txt")
    assert b"lovelace" not in unpacked(redacted(message.as_bytes(), "a.eml", "a.jsonl")).lower()
