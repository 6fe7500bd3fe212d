"""PDF. A redacted one is a new file of rendered pages, with no object of the old one."""

import io
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any, BinaryIO

from nercrf.core.errors import first_line, require_extra
from nercrf.files.cells import Cell, Edits
from nercrf.files.containers.base import Container, Rewriter, in_units
from nercrf.files.containers.pdf_pictures import page_objects, redacted_picture
from nercrf.files.containers.pdf_text import Paragraph, page_text
from nercrf.files.json_values import Records
from nercrf.files.source import Source

MAX_PAGES = 2000
_JPEG_QUALITY = 85
_OCR = "Run OCR on it first, as `ocrmypdf --force-ocr` does."


@contextmanager
def _opened(source: Source) -> Iterator[Any]:
    require_extra("documents", "pypdfium2", "PIL")
    import pypdfium2

    try:
        with source.binary() as file, closing(pypdfium2.PdfDocument(file.read())) as document:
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


def _text_of(paragraph: Paragraph) -> str:
    return "".join(glyph.character for glyph in paragraph)


def _texts(source: Source, document: Any) -> tuple[list[list[str]], int]:
    """The paragraphs of each page, and how many characters cannot be read."""
    pages, unread = [], 0
    for text in map(page_text, _pages(document)):
        pages.append(list(map(_text_of, text.paragraphs)))
        unread += text.unread
    size = sum(len(paragraph) for page in pages for paragraph in page)
    if unread > size / 2:
        raise source.error(f"the PDF's fonts do not say which letters they draw, so its text cannot be read. {_OCR}")
    if not size:
        raise source.error(f"the PDF has no text, only pictures, as a scan does. {_OCR}")
    return pages, unread


def _add_page(output: Any, size: tuple[float, float], picture: Any) -> None:
    import pypdfium2

    picture.save(jpeg := io.BytesIO(), "JPEG", quality=_JPEG_QUALITY)
    image = pypdfium2.PdfImage.new(output)
    image.load_jpeg(io.BytesIO(jpeg.getvalue()), inline=True)
    image.set_matrix(pypdfium2.PdfMatrix().scale(*size))
    with closing(output.new_page(*size)) as page:
        page.insert_obj(image)
        page.gen_content()


class Pdf(Container):
    formats = ("pdf",)
    suffixes = (".pdf",)
    is_binary = is_document = True
    has_text_once_written = False

    def looks_like(self, source: Source) -> bool:
        return source.opening.startswith(b"%PDF-")

    def records(self, source: Source) -> Records:
        with _opened(source) as document:
            pages, _ = _texts(source, document)
        for number in (number for number, page in enumerate(pages, 1) if not page):
            source.report("pages with no text", 0, f"page {number} has no text, and may be a scan.")
        return in_units(source, (({"page": number}, text) for number, page in enumerate(pages, 1) for text in page))

    def write_back(self, source: Source, output: BinaryIO, rewriter: Rewriter) -> None:
        if rewriter.is_restoring:
            raise source.error("a redacted PDF is only pictures of its pages, so it cannot be restored.")
        with _opened(source) as document:
            pages, unread = _texts(source, document)
            (edits,) = rewriter.rewrite([[Cell(text) for page in pages for text in page]])
            if not rewriter.is_looking:
                rewriter.left_out["characters that cannot be read"] += unread
                rewriter.left_out["embedded files"] += document.count_attachments()
                _render(document, iter(edits), output, rewriter)


def _render(document: Any, edits: Iterator[Edits], output: BinaryIO, rewriter: Rewriter) -> None:
    """Each page is read a second time, so that only one page's boxes are in memory."""
    import pypdfium2

    with closing(pypdfium2.PdfDocument.new()) as new:
        for page in _pages(document):
            paragraphs = page_text(page).paragraphs
            rewriter.left_out["notes, links and fields of forms"] += pypdfium2.raw.FPDFPage_GetAnnotCount(page)
            if not rewriter.keeps_pictures:
                rewriter.left_out["pictures"] += len(page_objects(page, "IMAGE"))
                rewriter.left_out["drawn shapes"] += len(page_objects(page, "PATH"))
            changes = list(islice(edits, len(paragraphs)))
            _add_page(
                new,
                page.get_size(),
                redacted_picture(page, paragraphs, changes, keeps_pictures=rewriter.keeps_pictures),
            )
        new.save(saved := io.BytesIO())
    output.write(saved.getvalue())
