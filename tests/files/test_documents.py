"""Word, e-mail and PDF: what is read, that nothing passes unread, and the limits."""

import email
import gzip
import io
import json
import mailbox
import random
import re
import zipfile
from email.message import EmailMessage
from email.policy import default

import openpyxl
import pypdfium2
import pytest
from documents import letter_members, mail, paragraph, pdf, unpacked, word_members, workbook, zipped
from redacting import TAGGER

from nercrf import NercrfError, ReadOptions, redact_files, restore_files
from nercrf.corpus.texts import read_texts
from nercrf.files.containers.documents import Pdf
from nercrf.files.documents import office_xml, package

PLANTED = re.compile(rb"(?i)\bada\b|lovelace|marie|curie|qan|orrin|oslo|zu@|xq@|900123|78051120|\bXQ\b")
ROUNDS = 30
SAMPLES = {
    "a.docx": lambda: zipped(letter_members()),
    "a.eml": lambda: mail().as_bytes(),
    "a.mbox": lambda: b"From xq@example.org Mon May  4 10:00:00 1981\n" + mail(attachments=False).as_bytes(),
    "a.xlsx": workbook,
    "a.pdf": lambda: pdf(["so Ada Lovelace left"]),
}


@pytest.fixture
def redacted(write, tmp_path):
    def run(content, name, **options):
        redact_files(TAGGER, write(content, name), tmp_path / f"safe-{name}", **options)
        return tmp_path / f"safe-{name}"

    return run


def texts_of(path):
    return [(document.fields, document.text) for document in read_texts(path, ReadOptions(text_unit="paragraph"))]


@pytest.mark.parametrize("name", SAMPLES)
def test_no_planted_name_is_left_in_any_part(redacted, name):
    assert len(PLANTED.findall(unpacked(SAMPLES[name]()))) > 3
    assert PLANTED.findall(unpacked(redacted(SAMPLES[name](), name).read_bytes())) == []


def test_a_name_split_across_runs_is_one_and_the_formatting_stays(redacted, notices):
    with zipfile.ZipFile(redacted(zipped(letter_members()), "a.docx")) as archive:
        body = archive.read("word/document.xml").decode()
    assert re.findall(r"(<w:b/></w:rPr>)?<w:t [^>]*>([^<]+)", body)[:2] == [
        ("", "so [PER_1]"),
        ("<w:b/></w:rPr>", " left"),
    ]
    assert "pictures (1), embedded files (1)" in notices.text


def test_a_kept_picture_is_copied_under_another_name(redacted):
    with zipfile.ZipFile(redacted(zipped(letter_members()), "a.docx", keep_pictures=True)) as archive:
        assert archive.read("word/media/image1.png") == b"Lovelace"


def test_each_text_tells_where_it_stands(write):
    letter = texts_of(write(zipped(letter_members()), "a.docx"))
    assert (letter[0], letter[-1]) == (({"part": "body"}, "so Ada Lovelace left"), ({"part": "comments"}, "ask Marie"))
    assert ({"attachment": "lovelace_orders.csv"}, "Zu Orrin\t1") in texts_of(write(mail().as_bytes(), "a.eml"))
    pages = pdf(
        ["On that day the well-known Ada Love-", "lace left for the old and famous city of", "Oslo."], ["so Marie left"]
    )
    assert texts_of(write(pages, "a.pdf")) == [
        ({"page": 1}, "On that day the well-known Ada Lovelace left for the old and famous city of Oslo."),
        ({"page": 2}, "so Marie left"),
    ]


def test_predict_reads_a_folder_of_documents(redact, cli, write, tmp_path):
    write(zipped(word_members(paragraph("so A", "da left"))), "in/a.docx")
    write(pdf(["so Marie left"]), "in/b.pdf")
    rows = map(json.loads, cli("predict", ".ci", "--input", tmp_path / "in", "--format", "jsonl").out.splitlines())
    assert [(row["source_file"], row["entities"][0]["text"]) for row in rows] == [("a.docx", "Ada"), ("b.pdf", "Marie")]


def test_with_no_output_a_documents_text_is_printed(redact, write):
    assert redact("--input", write(pdf(["so Ada Lovelace left"], ["We ask lovelace"]), "a.pdf")).out == (
        "so [PER_1] left\n\nWe ask [PER_1]\n"
    )


def test_a_mail_keeps_its_structure_and_its_thread(redacted):
    def parsed(message, name):
        return email.message_from_bytes(redacted(message.as_bytes(), name).read_bytes(), policy=default)

    (first := mail(attachments=False)).replace_header("Message-ID", "<1.lovelace@example.org>")
    reply = parsed(mail(), "b.eml")
    assert reply["In-Reply-To"] == parsed(first, "a.eml")["Message-ID"]
    assert re.fullmatch(r"so \[PER_\d\] left, call \[PHONE_1\]\s*", reply.get_body(("plain",)).get_content())
    names = [re.sub(r"\d", "", part.get_filename() or "") for part in reply.iter_attachments()]
    assert names == ["[PER_]_orders.csv", "letter.docx", "scan.png.txt", "data.bin.txt", ""]
    assert not any(part.defects for part in reply.walk())


def test_each_mail_of_a_mailbox_stands_alone(redacted, tmp_path):
    box = mailbox.mbox(tmp_path / "given")
    for body in ("so Ada left\n\nFrom here on\n", "so Oslo\n"):
        box.add(mail(body, attachments=False))
    box.close()
    written = mailbox.mbox(redacted((tmp_path / "given").read_bytes(), "a.mbox"))
    assert [message.get_payload() for message in written] == ["so [PER_3] left\n\n>From here on\n", "so [LOC_1]\n"]


@pytest.mark.parametrize("name", ["a.docx", "a.eml"])
def test_a_document_is_restored_to_its_own_words(redacted, tmp_path, name):
    words = "so Ada Lovelace, or LOVELACE, or ada left"
    content = zipped(word_members(paragraph(words))) if name == "a.docx" else mail(words, attachments=False).as_bytes()
    restore_files(redacted(content, name, key=tmp_path / "key"), tmp_path / f"back-{name}", key=tmp_path / "key")
    back, given = ([text.strip() for _, text in texts_of(tmp_path / file)] for file in (f"back-{name}", name))
    assert back == given


def test_a_pdf_page_shows_only_the_characters_that_stay(redacted):
    def ink(content, top, bottom):
        picture = pypdfium2.PdfDocument(content)[0].render(2).to_pil().convert("L")
        return sum(picture.crop((0, 2 * top, 600, 2 * bottom)).histogram()[:100])

    def output(name, drawing=""):
        return redacted(pdf([f"so {name} left", "and so on"], drawing=drawing), "a.pdf").read_bytes()

    outlines = "20 60 m 40 110 l 60 60 l f"
    assert ink(pdf(["a"], drawing=outlines), 80, 200) > 1000
    assert ink(output("Ada", outlines), 80, 200) == 0
    assert ink(output("Ada"), 24, 40) > 100
    # Two names of one width leave the same picture, so it holds nothing of either.
    pictures = [pypdfium2.PdfDocument(output(name))[0].render().to_pil().tobytes() for name in ("Mr Zodun", "Mr Zudon")]
    assert pictures[0] == pictures[1]
    assert pypdfium2.PdfDocument(output("Ada"))[0].get_textpage().count_chars() == 0


def test_a_workbook_follows_its_renamed_sheet_and_range(redacted):
    book = openpyxl.load_workbook(redacted(workbook(), "a.xlsx"))
    assert list(book.active.values)[1] == ("[PER_1]", "=> call [PER_2]", "[ID_1]")
    title = book.sheetnames[1]
    (name,) = book.defined_names
    assert (book[title]["B1"].value, book.active["A3"].hyperlink.location) == (f"='{title}'!A1+{name}", f"'{title}'!A1")


def test_a_value_that_stays_in_an_unread_place_stops_the_output(redacted, tmp_path, monkeypatch):
    body = paragraph("so Ada Lovelace left") + '<w:p><w:pPr><w:jc w:val="lovelace"/></w:pPr></w:p>'
    with pytest.raises(NercrfError, match=r"a removed value \(PER\) also stands"):
        redacted(zipped(word_members(body)), "a.docx")
    monkeypatch.setattr(office_xml, "_put_in_runs", lambda *_: None)  # A writer with a fault.
    with pytest.raises(NercrfError, match="nothing is written"):
        redacted(zipped(word_members(paragraph("so Ada Lovelace left"))), "a.docx")
    assert not (tmp_path / "safe-a.docx").exists()


def nested_mail(depth):
    message = EmailMessage()
    message["Subject"] = "a"
    message.set_content(nested_mail(depth - 1) if depth else "so Ada left")
    return message


ENTITY = '<!DOCTYPE d [<!ENTITY e SYSTEM "file:///etc/hostname">]><document>&e;</document>'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.rtf", rb"{\rtf1 A{\b da}}", "save it as .docx"),
        ("a.txt", rb"{\rtf1 A{\b da}}", "this is RTF"),
        ("a.msg", b"\xd0\xcf\x11\xe0", "Save each mail as .eml"),
        ("a.pdf", pdf([]), "Run OCR"),
        ("a.pdf", pdf(*[["a"]] * 2001), "more than 2,000 pages"),
        ("a.eml", nested_mail(7).as_bytes(), "5 levels of attachments"),
        ("a.docx", zipped(word_members("") | {"word/document.xml": ENTITY}), "DOCTYPE"),
        ("a.docx", zipped(word_members("") | {"zeros": bytes(2_000_000)}), "unpacked, the file has more than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_refused_with_the_remedy(redacted, monkeypatch, name, content, message):
    monkeypatch.setattr(package, "MAX_UNPACKED_BYTES", 1_000_000)
    with pytest.raises(NercrfError, match=message):
        redacted(content, name)


def test_a_flag_leaves_out_a_folders_unreadable_files(redact, write, tmp_path):
    write(zipped(letter_members()), "in/a.docx")
    write(pdf([]), "in/scan.pdf")
    result = redact("--input", tmp_path / "in", "--output", tmp_path / "out", "--skip-unreadable")
    assert ("scan.pdf: the PDF has no text" in result.err, [path.name for path in (tmp_path / "out").iterdir()]) == (
        True,
        ["a.docx"],
    )


def mutated(content, generator):
    """In a zip, one member is changed, or its checksum would be all that is tested."""
    if content.startswith(b"PK") and generator.random() < 0.8:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        name = generator.choice(sorted(members))
        return zipped(members | {name: mutated(members[name], generator)})
    values = [match.span() for match in re.finditer(rb'(?<==")[^"]*|(?<=>)[^<]+|(?<=: ).*', content)]
    if values and generator.random() < 0.6:
        start, end = generator.choice(values)
        return content[:start] + generator.choice([b"", b"-1", b"x", b"9" * 30, b"../a", "é".encode()]) + content[end:]
    start = generator.randrange(len(content))
    return (
        content[:start]
        + generator.randbytes(generator.randrange(3))
        + content[start + generator.choice([1, 40, 9999]) :]
    )


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_gives_a_result_or_a_clear_error(redacted, tmp_path, name):
    generator, content, results = random.Random(0), SAMPLES[name](), 0
    for _ in range(ROUNDS):
        try:
            redacted(mutated(content, generator), name)
            results += 1
            texts_of(tmp_path / name)
        except NercrfError as error:
            assert name in str(error)
    assert results > ROUNDS / 5


@pytest.mark.parametrize(
    "drawing",
    [
        "BT /F 12 Tf 0 1 -1 0 100 20 Tm (so Ada Lovelace left) Tj ET",
        "BT /F 12 Tf -1 0 0 -1 250 60 Tm 14 TL (On that fine day so Ada) Tj T* (Lovelace left) Tj ET",
        "BT /F 12 Tf 20 60 Td [(A)-300(d)-300(a)-900(L)-300(o)-300(v)-300(e)-300(l)-300(a)-300(c)-300(e)] TJ ET",
    ],
)
def test_turned_and_spaced_letters_are_read_as_words(write, drawing):
    texts = [" ".join(text.split()) for _, text in texts_of(write(pdf(["so on"], drawing=drawing), "a.pdf"))]
    assert any("Ada Lovelace" in text for text in texts)


def test_formulas_lose_removed_values_and_a_name_that_is_a_keyword_refuses_nothing(redacted, tmp_path):
    book = openpyxl.Workbook()
    formula = "=MAX(Curie:Lovelace!A1)+IF(B2=7700900123,DAY(1),0)"
    for row in (["name", "phone", "sum"], ["Max Gray", 7700900123, formula], ["Ada Lovelace"], ["Marie Curie"]):
        book.active.append(row)
    for title in ("Curie", "Lovelace", "Lovelace 2024 travel costs all"):
        book.create_sheet(title)
    book.save(content := io.BytesIO())
    output = redacted(content.getvalue(), "a.xlsx", key=tmp_path / "key")
    written = openpyxl.load_workbook(output)
    sheets = ":".join(written.sheetnames[1:3])
    assert written.active["C2"].value == f"=MAX('{sheets}'!A1)+IF(B2=\"[PHONE_1]\",DAY(1),0)"
    restore_files(output, tmp_path / "back.xlsx", key=tmp_path / "key")
    back = openpyxl.load_workbook(tmp_path / "back.xlsx")
    assert (back.sheetnames, back.active["C2"].value) == (book.sheetnames, formula)


def test_a_packed_word_file_comes_back_though_a_name_has_a_break_in_it(redacted, tmp_path):
    body = '<w:p><w:r><w:t xml:space="preserve">so call 07700</w:t><w:noBreakHyphen/><w:t>900123.</w:t></w:r></w:p>'
    output = redacted(gzip.compress(zipped(word_members(body))), "a.docx.gz", key=tmp_path / "key")
    restore_files(output, tmp_path / "back.docx.gz", key=tmp_path / "key")
    assert [texts_of(path)[0][1] for path in (output, tmp_path / "back.docx.gz")] == [
        *("so call [PHONE_1].", "so call 07700-900123.")
    ]


def test_an_encoded_forward_and_a_folded_invitation_are_read(redacted):
    message = mail("see\n", attachments=False)
    message.add_attachment(mail("so Oslo it is\n", attachments=False).as_bytes(), "application", "x-forward")
    message.add_attachment("BEGIN:VEVENT\nSUMMARY:see Ada Love\n lace\n", subtype="calendar", filename="a.ics")
    content = message.as_bytes().replace(b"application/x-forward", b"message/rfc822")
    written = unpacked(redacted(content, "a.eml").read_bytes())
    assert (b"so [LOC_1] it is" in written, b"BEGIN:VEVENT" in written, b"lace" in written) == (True, True, False)


def test_predict_parses_each_pdf_of_a_folder_once(cli, exported, write, monkeypatch):
    folder = write(pdf(["Ada Lovelace flew to Oslo."]), "letters/one.pdf").parent
    parsed, records = [], Pdf.records
    monkeypatch.setattr(Pdf, "records", lambda *given: parsed.append(None) or records(*given))
    assert ("Lovelace" in cli("predict", exported.output, "--input", folder).out, len(parsed)) == (True, 1)
