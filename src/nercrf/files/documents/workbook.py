"""The sheets and cells of an Excel file. Only the cells that exist cost anything."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from nercrf.core.errors import require_extra
from nercrf.files.documents.office_xml import Run
from nercrf.files.documents.package import Element, Package
from nercrf.files.source import Source

_KINDS = (
    "worksheet chartsheet sharedStrings table drawing vmlDrawing threadedComment person calcChain sheetMetadata "
    "ctrlProp"
)
_ESCAPED = re.compile(r"_x([\dA-Fa-f]{4})_")
_TO_ESCAPE = re.compile("_(?=x[\\dA-Fa-f]{4}_)|[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_COLUMN = re.compile(r"[A-Z]{1,3}")
_FORMAT_NOISE = re.compile(r'\[[^\]]*\]|["\\]')
_DIGIT_GROUPS = re.compile(r"[ ()+./-]*(?:[0#]+[ ()/-]+)*[0#]+")


def escaped_for_excel(text: str) -> str:
    return _TO_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def runs_of(holder: Element) -> list[Run]:
    """Of a string, which may be formatted in parts. Its reading aid is no part of it."""
    elements = (element for element in holder.iter("{*}t") if not element.getparent().tag.endswith("}rPh"))
    return [
        Run(_ESCAPED.sub(lambda match: chr(int(match[1], 16)), element.text or ""), element) for element in elements
    ]


def _in_groups(number: int, number_format: str) -> str | None:
    """As a format such as 000-00-0000 shows it. That is how a sheet holds phone numbers, postcodes and ids."""
    pattern = _FORMAT_NOISE.sub("", number_format.rpartition(";")[2] if "[<" in number_format else number_format)
    places = sum(mark in "0#" for mark in pattern)
    if places < 4 or not _DIGIT_GROUPS.fullmatch(pattern) or not 0 <= number < 10**places:
        return None
    digits = iter(str(number).zfill(places))
    return "".join(next(digits) if mark in "0#" else mark for mark in pattern)


class Sheet(NamedTuple):
    title: str
    root: Element
    is_hidden: bool


class Workbook:
    def __init__(self, source: Source, *, keeps_pictures: bool = False) -> None:
        require_extra("excel", "lxml", "openpyxl")
        self._source = source
        self.package = package = Package(source, _KINDS.split(), keeps_pictures=keeps_pictures)
        self.root = package.parts[package.main]
        if not self.root.tag.endswith("}workbook"):
            raise source.error("this is no Excel workbook, whatever its name says.")
        parts = ((entry, package.target_of(package.main, entry)) for entry in self.root.iter("{*}sheet"))
        self.sheets = [
            Sheet(entry.get("name", ""), package.parts[part], entry.get("state", "visible") != "visible")
            for entry, part in parts
            if part
        ]
        self._strings = [
            item for part in package.of_kind("sharedStrings") for item in package.parts[part].iter("{*}si")
        ]
        self._formats = self._number_formats()
        self._starts_in_1904 = any(one.get("date1904") in ("1", "true") for one in self.root.iter("{*}workbookPr"))

    def _number_formats(self) -> dict[str, str]:
        """By the number of each style."""
        from openpyxl.styles.numbers import BUILTIN_FORMATS

        roots = [self.package.parts[part] for part in self.package.of_kind("styles")]
        codes = {str(number): code for number, code in BUILTIN_FORMATS.items()}
        codes |= {one.get("numFmtId"): one.get("formatCode", "") for root in roots for one in root.iter("{*}numFmt")}
        styles = (style for root in roots for style in root.iterfind("{*}cellXfs/{*}xf"))
        return {str(number): codes.get(style.get("numFmtId"), "General") for number, style in enumerate(styles)}

    def rows(self, sheet: Sheet) -> Iterator[tuple[int, dict[int, Element]]]:
        """Each row's number, and by their columns from 0, its cells that are not empty."""
        from openpyxl.utils import column_index_from_string

        number = 0
        for row in sheet.root.iterfind("{*}sheetData/{*}row"):
            number = int(row.get("r")) if row.get("r", "").isdecimal() else number + 1
            cells, column = {}, -1
            for cell in row.iterchildren("{*}c"):
                letters = _COLUMN.match(cell.get("r", ""))
                column = column_index_from_string(letters[0]) - 1 if letters else column + 1
                if len(cell):
                    cells[column] = cell
            if cells:
                yield number, cells

    def string_of(self, cell: Element) -> Element | None:
        """What holds the runs of a cell that is a text."""
        if cell.get("t") != "s":
            return cell.find("{*}is")
        index = cell.findtext("{*}v") or ""
        if index and not (index.isdecimal() and int(index) < len(self._strings)):
            raise self._source.error(f"the cell {cell.get('r')} is damaged. Open the workbook, and save it again.")
        return self._strings[int(index)] if index else None

    def _number(self, cell: Element, written: str) -> object:
        from openpyxl.styles.numbers import is_date_format, is_timedelta_format
        from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

        number_format = self._formats.get(cell.get("s", "0"), "General")
        try:
            number = int(written) if written.lstrip("-").isdecimal() else float(written)
            if number_format != "General" and is_date_format(number_format):
                epoch = MAC_EPOCH if self._starts_in_1904 else WINDOWS_EPOCH
                return from_excel(number, epoch, timedelta=is_timedelta_format(number_format))
        except (ValueError, OverflowError):
            return written
        grouped = _in_groups(number, number_format) if isinstance(number, int) and number_format != "General" else None
        return grouped or number

    def value(self, cell: Element) -> object:
        """For a formula, its stored result."""
        if (string := self.string_of(cell)) is not None:
            return "".join(run.text for run in runs_of(string))
        kind, written = cell.get("t", "n"), cell.findtext("{*}v")
        if not written:
            return "" if kind == "str" else None
        if kind == "b":
            return written == "1"
        return self._number(cell, written) if kind == "n" else written
