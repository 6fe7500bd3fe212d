"""One table, as each format holds it."""

import csv
import html
import io
import json
from email.message import EmailMessage

import openpyxl
from documents import paragraph, pdf, word_members, zipped


def padded(rows):
    width = max(map(len, rows))
    return [row + [""] * (width - len(row)) for row in rows]


def as_csv(rows, separator=","):
    csv.writer(content := io.StringIO(), delimiter=separator).writerows(padded(rows))
    return content.getvalue().encode()


def as_workbook(rows):
    book = openpyxl.Workbook()
    book.properties.creator = None
    for row in rows:
        book.active.append([int(text) if text.isdecimal() else text or None for text in row])
    book.save(content := io.BytesIO())
    return content.getvalue()


def as_word(rows):
    lines = ("".join(f"<w:tc>{paragraph(text)}</w:tc>" for text in row) for row in rows)
    return zipped(word_members(f"<w:tbl>{''.join(f'<w:tr>{line}</w:tr>' for line in lines)}</w:tbl>"))


def as_pdf(rows):
    cells = (
        f"BT /F 5 Tf {10 + 72 * column} {185 - 12 * line} Td ({text}) Tj ET"
        for line, row in enumerate(rows)
        for column, text in enumerate(row)
    )
    return pdf([], drawing=" ".join(cells))


def as_mail(rows):
    message = EmailMessage()
    message["Subject"] = "see"
    message.set_content("attached")
    message.add_attachment(as_csv(rows).decode(), subtype="csv", filename="table.csv")
    return message.as_bytes()


def as_html(rows):
    lines = ("".join(f"\n    <td>{html.escape(text)}</td>" for text in row) for row in rows)
    return "<table>{}</table>".format("".join(f"\n  <tr>{line}\n  </tr>" for line in lines)).encode()


WRITERS = {
    "a.csv": as_csv,
    "a.tsv": lambda rows: as_csv(rows, "\t"),
    "a.xlsx": as_workbook,
    "a.docx": as_word,
    "a.pdf": as_pdf,
    "a.eml": as_mail,
    "a.html": as_html,
    "a.json": lambda rows: json.dumps({"columns": padded(rows)[0], "data": padded(rows)[1:]}).encode(),
    "a.md": lambda rows: "".join(f"| {' | '.join(row)} |\n" if row else "\n" for row in rows).encode(),
    "a.txt": lambda rows: "".join("\t".join(row) + "\n" for row in rows).encode(),
}
