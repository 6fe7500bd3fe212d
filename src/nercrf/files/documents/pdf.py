"""PDF. A redacted one is a new file of rendered pages, with no object of the old one."""

import io
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from nercrf.core.errors import first_line, require_extra
from nercrf.files.cells import Cell, Edits, Shown
from nercrf.files.containers.base import Batch, Writing, held_fields
from nercrf.files.documents.pdf_pictures import page_objects, redacted_picture
from nercrf.files.documents.pdf_tables import PdfTables
from nercrf.files.documents.pdf_text import page_text
from nercrf.files.source import Source

MAX_PAGES = 2000
_JPEG_QUALITY = 85
_PDFIUM = threading.RLock()  # Two threads in it crash the process, even on two files.
_OCR = "Run OCR on it first, as `ocrmypdf --force-ocr` does."


@contextmanager
def _opened(source: Source) -> Iterator[Any]:
    require_extra("documents", "pypdfium2", "PIL")
    import pypdfium2

    try:
        with source.binary() as file, _PDFIUM, closing(pypdfium2.PdfDocument(file.read())) as document:
            if len(document) > MAX_PAGES:
                raise source.error(f"the PDF has more than {MAX_PAGES:,} pages. Split it.")
            yield document
    except pypdfium2.PdfiumError as error:
        if "password" in str(error):
            raise source.error("the PDF is locked. Open it with its password, and save a copy without.") from None
        raise source.error(f"the PDF is damaged ({first_line(error)}). Open it, and print it to a new PDF.") from None


def _pages(document: Any) -> Iterator[Any]:
    for number in range(len(document)):
        with closing(document[number]) as page:
            yield page


def _cells(source: Source, document: Any, writing: Writing) -> list[Cell]:
    cells = []
    tables = PdfTables()
    unread = 0
    for number, text in enumerate(map(page_text, _pages(document)), 1):
        unread += text.unread
        if text.hidden:
            writing.left_out["characters that a reader cannot see"] += text.hidden
            source.report("hidden text", 0, f"page {number} has text that a reader cannot see, which is not read.")
        if not text.paragraphs:
            writing.left_out["pages with no text, which may be scans"] += 1
            source.report("pages with no text", 0, f"page {number} has no text, and may be a scan.")
        for piece in tables.pieces(text.paragraphs):
            shown = Shown({"page": number}, goes_on=bool(piece.before), before=piece.before)
            cells.append(Cell("".join(glyph.character for glyph in piece.glyphs), spot=piece.spot, shown=shown))
    size = sum(len(cell.text) for cell in cells)
    if unread > size / 2:
        raise source.error(f"the PDF's fonts do not say which letters they draw, so its text cannot be read. {_OCR}")
    if not size:
        raise source.error(f"the PDF has no text, only pictures, as a scan does. {_OCR}")
    writing.left_out["characters that cannot be read"] += unread
    return cells


def _add_page(output: Any, size: tuple[float, float], picture: Any) -> None:
    import pypdfium2

    picture.save(jpeg := io.BytesIO(), "JPEG", quality=_JPEG_QUALITY)
    image = pypdfium2.PdfImage.new(output)
    image.load_jpeg(io.BytesIO(jpeg.getvalue()), inline=True)
    image.set_matrix(pypdfium2.PdfMatrix().scale(*size))
    with closing(output.new_page(*size)) as page:
        page.insert_obj(image)
        page.gen_content()


def _rendered(document: Any, edits: Iterator[Edits], writing: Writing) -> bytes:
    """Each page is read a second time, so that only one page's boxes are in memory."""
    import pypdfium2

    tables = PdfTables()
    writing.left_out["embedded files"] += document.count_attachments()
    with closing(pypdfium2.PdfDocument.new()) as new:
        for page in _pages(document):
            pieces = [piece.glyphs for piece in tables.pieces(page_text(page).paragraphs)]
            writing.left_out["notes, links and fields of forms"] += pypdfium2.raw.FPDFPage_GetAnnotCount(page)
            if not writing.keeps_pictures:
                writing.left_out["pictures"] += len(page_objects(page, "IMAGE"))
                writing.left_out["drawn shapes"] += len(page_objects(page, "PATH"))
            changes = [next(edits) for _ in pieces]
            picture = redacted_picture(page, pieces, changes, keeps_pictures=writing.keeps_pictures)
            _add_page(new, page.get_size(), picture)
        new.save(saved := io.BytesIO())
    return saved.getvalue()


def batches(source: Source, writing: Writing) -> Iterator[Batch]:
    if writing.is_restoring:
        raise source.error("a redacted PDF is only pictures of its pages, so it cannot be restored.")
    with _opened(source) as document:
        fields, edits = held_fields(_cells(source, document, writing))
    yield Batch([fields], whole=0)
    if writing.output:
        with _opened(source) as document:
            writing.output.write(_rendered(document, iter(edits), writing))
