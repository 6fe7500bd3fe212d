"""A workbook's visible sheets as rows and records."""

from collections.abc import Iterator
from itertools import chain, islice, zip_longest

from nercrf.core.document import beside
from nercrf.files import names
from nercrf.files.containers.documents import SHEET
from nercrf.files.documents.workbook import Sheet, Workbook
from nercrf.files.headers import sheet_header
from nercrf.files.json_values import Records
from nercrf.files.source import Source
from nercrf.files.tables import literal, unique_names
from nercrf.files.typed_tables import Rows

_HEAD_ROWS = 20


def _value_rows(book: Workbook, sheet: Sheet, source: Source) -> Rows:
    for number, cells in book.rows(sheet):
        values = {column: book.value(cell) for column, cell in cells.items()}
        for column, cell in cells.items():
            if values[column] is None and cell.find("{*}f") is not None:
                message = (
                    f"the cell {cell.get('r')} has a formula but no result. Open the workbook in Excel, and save it."
                )
                raise source.error(message, number)
        if filled := [column for column, value in values.items() if value not in (None, "")]:
            yield number, [values.get(column) for column in range(filled[-1] + 1)]


def _shown_sheets(book: Workbook) -> list[Sheet]:
    return [sheet for sheet in book.sheets if not sheet.is_hidden and next(book.rows(sheet), None)]


def _sheet_records(source: Source, rows: Rows) -> Iterator[tuple[int, dict[str, object]]]:
    def parsed(name: str, cell: object) -> object:
        is_list = isinstance(cell, str) and names.find([name], (*names.LABELS, "tokens", "words"))
        return literal(str(cell)) if is_list else cell

    if not (head := list(islice(rows, _HEAD_ROWS))):
        return
    header_line, header = sheet_header(head)
    header = [*header, *[""] * (max(len(row) for _, row in head) - len(header))] if header else header
    for line, row in chain(head, rows):
        if line > header_line:
            header = unique_names([*header, *[""] * (len(row) - len(header))])
            yield line, {name: parsed(name, cell) for name, cell in zip_longest(header, row)}
        elif line < header_line or not header:
            source.report_title(line, " ".join(str(cell) for cell in row if cell is not None))


def titles(source: Source) -> list[str]:
    return [sheet.title for sheet in _shown_sheets(Workbook(source))]


def rows(source: Source) -> Rows:
    book = Workbook(source)
    sheets = _shown_sheets(book)
    return _value_rows(book, sheets[0], source) if len(sheets) == 1 else iter(())


def records(source: Source) -> Records:
    book = Workbook(source)
    sheets = _shown_sheets(book)
    if hidden := [sheet.title for sheet in book.sheets if sheet.is_hidden]:
        source.report("hidden sheets", 0, f"the hidden sheets are not read: {', '.join(hidden)}.")
    for sheet in sheets:
        for line, record in _sheet_records(source, _value_rows(book, sheet, source)):
            yield line, beside(record, {SHEET: sheet.title}) if sheets[1:] else record
