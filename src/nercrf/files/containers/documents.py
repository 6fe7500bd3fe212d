"""How to know Word, Excel, mail and PDF. Their readers are in `nercrf.files.documents`."""

import re
from collections.abc import Iterator
from importlib import import_module
from types import ModuleType
from typing import ClassVar, cast
from zipfile import BadZipFile, ZipFile

from nercrf.files.cells import Cell
from nercrf.files.containers.base import Batch, Container, Writing
from nercrf.files.containers.paragraphs import in_units, paragraphs_of
from nercrf.files.json_values import Records
from nercrf.files.source import Source
from nercrf.files.typed_tables import Rows, TypedTable

SHEET = "sheet"
"""The field that says which of several sheets a record is in."""
_HEADER_BLOCK = re.compile(rb"(?:[!-9;-~]+:.*\r?\n(?:[ \t].*\r?\n)*+)++")
_OF_REAL_MAIL = re.compile(rb"(?im)^(?:mime-version|content-transfer-encoding|message-id):")
_MAILBOX_OPENING = re.compile(rb"From (?:\S* +.*\d\d:\d\d.*|\r?)\n[!-9;-~]+:")


def _has_member(source: Source, folder: str) -> bool:
    """Whether it is a zip that has such a folder."""
    if source.is_stream or not source.opening.startswith(b"PK\3\4"):
        return False
    try:
        with source.binary() as file, ZipFile(file) as archive:
            return any(name.startswith(folder) for name in archive.namelist())
    except (BadZipFile, OSError, ValueError, NotImplementedError):
        return False


class _ReadElsewhere(Container):
    module: ClassVar[str]

    @property
    def reader(self) -> ModuleType:
        return import_module(f"nercrf.files.documents.{self.module}")

    def batches(self, source: Source, writing: Writing) -> Iterator[Batch]:
        return cast(Iterator[Batch], self.reader.batches(source, writing))


class _Document(_ReadElsewhere):
    is_document = True

    def records(self, source: Source) -> Records:
        records = (cells for batch in self.batches(source, Writing()) for cells in batch.cells)
        paragraphs = (paragraph for cells in records for paragraph in paragraphs_of(cells))
        return ((0, record) for record in in_units(paragraphs, source.options.text_unit))


class Word(_Document):
    module = "word"
    formats = ("docx",)
    suffixes = (".docx", ".docm", ".dotx")
    is_binary = True

    def looks_like(self, source: Source) -> bool:
        return _has_member(source, "word/")


class Pdf(_Document):
    module = "pdf"
    formats = ("pdf",)
    suffixes = (".pdf",)
    is_binary = True

    def looks_like(self, source: Source) -> bool:
        return source.opening.startswith(b"%PDF-")

    def written_cells(self, output: Source, writing: Writing) -> Iterator[Cell]:
        """It is only pictures."""
        return iter(())


class Mail(_Document):
    module = "mail"
    formats = ("eml",)
    suffixes = (".eml",)

    def looks_like(self, source: Source) -> bool:
        """A mail that was pasted into a text file has only the headers that a person sees."""
        block = _HEADER_BLOCK.match(source.opening)
        return bool(block and _OF_REAL_MAIL.search(block[0]))


class Mailbox(_Document):
    module = "mailbox"
    formats = ("mbox",)
    suffixes = (".mbox", ".mbx")

    def looks_like(self, source: Source) -> bool:
        return _MAILBOX_OPENING.match(source.opening) is not None


class Excel(_ReadElsewhere, TypedTable):
    module = "excel"
    formats = ("xlsx",)
    suffixes = (".xlsx", ".xlsm")

    def looks_like(self, source: Source) -> bool:
        return _has_member(source, "xl/")

    def sheet_titles(self, source: Source) -> list[str]:
        from nercrf.files.documents import sheets

        return sheets.titles(source)

    def rows(self, source: Source) -> Rows:
        from nercrf.files.documents import sheets

        return sheets.rows(source)

    def records(self, source: Source) -> Records:
        from nercrf.files.documents import sheets

        return sheets.records(source)
