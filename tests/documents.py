"""Word files, mails, PDFs and workbooks with a name in each place where their formats hide text."""

import email
import io
import zipfile
from email.message import EmailMessage
from email.policy import default

import openpyxl
from openpyxl.workbook.defined_name import DefinedName

OFFICE = "http://schemas.openxmlformats.org"
NAMESPACES = (
    f'xmlns:w="{OFFICE}/wordprocessingml/2006/main" xmlns:r="{OFFICE}/officeDocument/2006/relationships" '
    f'xmlns:wp="{OFFICE}/drawingml/2006/wordprocessingDrawing" xmlns:v="urn:schemas-microsoft-com:vml"'
)
WORD_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml"


def paragraph(*runs):
    """Each run after the first is bold."""
    styles = ["", *["<w:rPr><w:b/></w:rPr>"] * len(runs)]
    written = (
        f'<w:r>{style}<w:t xml:space="preserve">{run}</w:t></w:r>' for style, run in zip(styles, runs, strict=False)
    )
    return f"<w:p>{''.join(written)}</w:p>"


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def _relations(*entries):
    listed = "".join(
        f'<Relationship Id="r{number}" Type="{OFFICE}/officeDocument/2006/relationships/{kind}" Target="{target}"'
        + (' TargetMode="External"/>' if ":" in target else "/>")
        for number, (kind, target) in enumerate(entries, 1)
    )
    return f'<Relationships xmlns="{OFFICE}/package/2006/relationships">{listed}</Relationships>'


def word_members(body):
    types = f'<Override PartName="/word/document.xml" ContentType="{WORD_TYPE}.document.main+xml"/>'
    return {
        "[Content_Types].xml": f'<Types xmlns="{OFFICE}/package/2006/content-types">{types}</Types>',
        "_rels/.rels": _relations(("officeDocument", "word/document.xml")),
        "word/document.xml": f"<w:document {NAMESPACES}><w:body>{body}</w:body></w:document>",
    }


def letter_members():
    body = (
        paragraph("so A", "da Love", "lace left")
        + '<w:p><w:del w:id="1" w:author="Xiu Qan"><w:r><w:delText>so Marie Curie left</w:delText></w:r></w:del></w:p>'
        + '<w:p><w:bookmarkStart w:id="2" w:name="lovelace_case"/><w:bookmarkEnd w:id="2"/>'
        + '<w:hyperlink r:id="r1"><w:r><w:t>write</w:t></w:r></w:hyperlink>'
        + '<w:r><w:instrText> HYPERLINK "mailto:zu@example.org" </w:instrText></w:r></w:p>'
        + '<w:p><w:r><w:drawing><wp:inline><wp:docPr id="3" name="p" descr="so Ada smiles"/></wp:inline></w:drawing>'
        + f"<w:pict><v:shape><v:textbox><w:txbxContent>{paragraph('in Oslo')}</w:txbxContent></v:textbox>"
        + '<v:imagedata r:id="r5"/></v:shape></w:pict></w:r></w:p>'
    )
    inner = [("hyperlink", "mailto:zu@example.org"), ("header", "h.xml"), ("footnotes", "f.xml"), ("comments", "c.xml")]
    inner += [("image", "media/Lovelace.png"), ("customXml", "../customXml/1.xml"), ("oleObject", "o.bin")]
    outer = [("officeDocument", "word/document.xml"), ("metadata/core-properties", "docProps/core.xml")]
    comment = f'<w:comment w:id="1" w:author="Xiu Qan" w:initials="XQ">{paragraph("ask Marie")}</w:comment>'
    footnote = f'<w:footnote w:id="2">{paragraph("see Curie")}</w:footnote>'
    return word_members(body) | {
        "_rels/.rels": _relations(*outer, ("metadata/thumbnail", "docProps/thumbnail.jpeg")),
        "word/_rels/document.xml.rels": _relations(*inner),
        "word/h.xml": f"<w:hdr {NAMESPACES}>{paragraph('for Lovelace')}</w:hdr>",
        "word/f.xml": f"<w:footnotes {NAMESPACES}>{footnote}</w:footnotes>",
        "word/c.xml": f"<w:comments {NAMESPACES}>{comment}</w:comments>",
        "docProps/core.xml": "<coreProperties><creator>Xiu Qan</creator><title>for Ada</title></coreProperties>",
        "customXml/1.xml": "<client>Lovelace</client>",
        **dict.fromkeys(("word/media/Lovelace.png", "word/o.bin", "docProps/thumbnail.jpeg", "stray"), "Lovelace"),
    }


def mail(body="so Ada Lovelace left, call 07700 900123\n", attachments=True):
    message = EmailMessage()
    message["From"], message["To"] = "Xiü Qan <xq@example.org>", "zu@example.org"
    message["Subject"], message["X-Customer"] = "für Marie Curie", "Lovelace"
    message["Message-ID"], message["In-Reply-To"] = "<2.lovelace@example.org>", "<1.lovelace@example.org>"
    message.set_content(body, cte="base64")
    if attachments:
        message.add_alternative("<p>so <b>Ada</b> Lovel&#97;ce left</p>", subtype="html", cte="quoted-printable")
        message.add_attachment("name,n\nZu Orrin,1\n", subtype="csv", filename="lovelace_orders.csv")
        message.add_attachment(zipped(letter_members()), "application", "octet-stream", filename="letter.docx")
        message.add_attachment(b"\x89PNG Lovelace", "image", "png", filename="scan.png")
        message.add_attachment(b"\0\1 Lovelace", "application", "octet-stream", filename="data.bin")
        message.add_attachment(mail("ask orrin in Oslo\n", attachments=False))
    return message


def pdf(*pages, drawing=""):
    """Each page is its lines. The author and a note's text are Lovelace."""
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
        "<</Author(Lovelace)>>",
    ]
    for lines in pages:
        stream = f"BT /F 12 Tf 14 TL 20 180 Td {' '.join(f'({line}) Tj T*' for line in lines)} ET {drawing}"
        note = "/Annots[<</Subtype/FreeText/Rect[20 20 200 40]/DA(/Helv 12 Tf)/Contents(Lovelace)>>]"
        objects.append(f"<</Length {len(stream)}>>stream\n{stream}\nendstream")
        page = f"/MediaBox[0 0 300 200]/Contents {len(objects)} 0 R/Resources<</Font<</F 3 0 R>>>>{note}"
        objects.append(f"<</Type/Page/Parent 2 0 R{page}>>")
    kids = " ".join(f"{number} 0 R" for number in range(6, len(objects) + 1, 2))
    objects[1] = f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"
    body = "".join(f"{number} 0 obj\n{content}\nendobj\n" for number, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R/Info 4 0 R>>\n%%EOF\n".encode()


def workbook():
    book = openpyxl.Workbook()
    book.active.append(["name", "note", "ssn"])
    book.active.append(["Ada Lovelace", "=> call Marie Curie", 78051120])
    book.active["B2"].data_type, book.active["C2"].number_format = "s", "000-00-0000"
    book.active["A3"].hyperlink = openpyxl.worksheet.hyperlink.Hyperlink("A3", location="Lovelace!A1")
    book.active["A3"] = "see"
    book.create_sheet("Lovelace").append([7, "=Lovelace!A1+lovelace_total"])
    book.defined_names["lovelace_total"] = DefinedName("lovelace_total", attr_text="Lovelace!$A$1")
    book.save(content := io.BytesIO())
    return content.getvalue()


def unpacked(content):
    """All of a file's bytes, with zips unpacked and mails decoded, at any depth."""
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return b"\n".join(name.encode() + unpacked(archive.read(name)) for name in archive.namelist())
    if b"MIME-Version" not in content:
        return content
    parts = list(email.message_from_bytes(content, policy=default).walk())
    headers = (str(value).encode() for part in parts for value in part.values())
    return b"\n".join([*headers, *(unpacked(part.get_payload(decode=True) or b"") for part in parts)])
