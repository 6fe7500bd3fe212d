"""Parquet and Excel written again with new texts."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

from nercrf.core.files import atomic_path
from nercrf.files.headers import sheet_header
from nercrf.files.source import Source
from nercrf.files.tables import unique_names
from nercrf.files.typed_tables import arrow_batches, arrow_records, open_workbook
from nercrf.texts.cells import Cell, Rewrite, cells_in, rewritten, with_texts

_FORMULA_TEXT = re.compile(r'"((?:[^"]|"")*)"')
# Their text cannot be read, and openpyxl would either drop them or copy them as they are.
_UNREAD_PARTS = re.compile(
    r"xl/(media|charts|chartsheets|pivotCache|embeddings|externalLinks|threadedComments|drawings(?=/drawing))/"
)
_PROPERTIES = ("creator", "lastModifiedBy", "title", "subject", "description", "keywords")


def rewrite_parquet(source: Source, output: Path, rewrite: Rewrite) -> None:
    """A number or a date that goes becomes null, since its column keeps its type. Free-form metadata is left out."""
    import pyarrow
    import pyarrow.parquet

    with arrow_batches(source) as (stated, _):
        (names,) = rewrite([[Cell(name, (name,), is_heading=True) for name in stated.names]])
    described = {key: value for key, value in (stated.metadata or {}).items() if key in (b"pandas", b"huggingface")}
    columns = [pyarrow.field(name, column.type) for name, column in zip(unique_names(names), stated, strict=True)]
    schema = pyarrow.schema(columns, described if names == stated.names else None)
    rows = rewritten((record for _, record in arrow_records(source)), lambda record: list(cells_in(record)), rewrite)
    open_writer = pyarrow.ipc.new_stream if source.suffix == ".arrow" else pyarrow.parquet.ParquetWriter
    with atomic_path(output) as staged, open_writer(str(staged), schema) as writer:
        records = (with_texts(record, iter(texts), keeps_types=True, keeps_names=True) for record, texts in rows)
        while batch := list(islice(records, 10_000)):
            arrays = [[record[name] for record in batch] for name in stated.names]
            writer.write_table(pyarrow.Table.from_arrays(arrays, schema=schema))


class _Place(NamedTuple):
    """An attribute of one of openpyxl's objects, and the cells in it."""

    holder: Any
    attribute: str
    cells: list[Cell]


def _place(holder: Any, attribute: str, column: tuple[str, ...] = (), *, is_heading: bool = False) -> _Place:
    from openpyxl.utils.escape import unescape

    value = getattr(holder, attribute, None)
    if getattr(holder, "data_type", "") == "f" and not isinstance(value, str):  # An array's formula.
        return _place(value, "text", column)
    if isinstance(value, str) and value.startswith("="):
        return _Place(holder, attribute, [Cell(text) for text in _FORMULA_TEXT.findall(value)])
    cells = cells_in(unescape(value) if isinstance(value, str) else value, column)
    return _Place(holder, attribute, [cell._replace(is_heading=is_heading) for cell in cells])


def _sheet_records(sheet: Any) -> Iterator[list[_Place]]:
    rows = [
        (line, row)
        for line, row in enumerate(sheet.iter_rows(), 1)
        if any(cell.value is not None or cell.comment for cell in row)
    ]
    header_line, header = (
        sheet_header([(line, [cell.value for cell in row]) for line, row in rows[:20]]) if rows else (0, [])
    )
    for line, row in rows:
        places = []
        for cell, name in zip(row, unique_names([*header, *[""] * len(row)]), strict=False):
            column = (name,) if line >= header_line else ()
            places += [_place(cell, "value", column, is_heading=bool(header) and line == header_line)]
            places += [_place(cell.comment, "text"), _place(cell.comment, "author", ("author",))]
            places += [_place(cell.hyperlink, attribute) for attribute in ("target", "display", "tooltip")]
        yield places
    margins = (getattr(sheet, f"{pages}{edge}") for pages in ("odd", "even", "first") for edge in ("Header", "Footer"))
    yield [
        _place(sheet, "title", is_heading=True),
        *(_place(getattr(margin, side), "text") for margin in margins for side in ("left", "center", "right")),
        *(_place(rule, name) for rule in sheet.data_validations.dataValidation for name in ("prompt", "error")),
        *(
            _place(rule, "formula1")
            for rule in sheet.data_validations.dataValidation
            if (rule.formula1 or "").startswith('"')
        ),
    ]
    # Filters and some rules of colouring repeat the values that they look for.
    for filters in filter(None, (sheet.auto_filter, *(table.autoFilter for table in sheet.tables.values()))):
        filters.filterColumn = []
    for rules in sheet.conditional_formatting:
        rules.rules[:] = [rule for rule in rules.rules if not (rule.text or '"' in "".join(rule.formula))]


def _put(place: _Place, texts: list[str]) -> None:
    if texts == [cell.text for cell in place.cells]:
        return
    value, remaining = getattr(place.holder, place.attribute), iter(texts)
    if isinstance(value, str) and value.startswith("="):
        value = _FORMULA_TEXT.sub(lambda _: f'"{next(remaining)}"', value)
    else:
        value = texts[0].replace("[", "(").replace("]", ")")[:31] if hasattr(place.holder, "sheet_state") else texts[0]
    setattr(place.holder, place.attribute, value)


def _referred_names(book: Any) -> list[str]:
    """Those by which formulas refer to sheets, and to the columns of tables."""
    tables = [(sheet, table) for sheet in book.worksheets for table in sheet.tables.values() if table.headerRowCount]
    return [*book.sheetnames, *(str(cell.value) for sheet, table in tables for cell in sheet[table.ref][0])]


def _follow_renaming(book: Any, names: dict[str, str]) -> None:
    def renamed(formula: str) -> str:
        for old, new in names.items():
            formula = re.sub(rf"'{re.escape(old)}'!|\b{re.escape(old)}!", f"'{new}'!", formula)
            formula = formula.replace(f"[{old}]", "[{}]".format(re.sub(r"([\[\]])", r"'\1", new)))
        return formula

    for sheet in book.worksheets if names else ():
        for cell in (cell for row in sheet.iter_rows() for cell in row if str(cell.value).startswith("=")):
            cell.value = renamed(cell.value)
        for column in (column for table in sheet.tables.values() for column in table.tableColumns):
            column.name = names.get(column.name, column.name)
        for name in (*book.defined_names.values(), *sheet.defined_names.values()):
            name.attr_text = renamed(name.attr_text)


def rewrite_workbook(source: Source, output: Path, rewrite: Rewrite) -> None:
    """Every sheet, hidden ones too, with its notes and links, and the workbook's properties."""
    book = open_workbook(source)
    with ZipFile(source.path) as archive:
        if parts := sorted({match[1] for name in archive.namelist() if (match := _UNREAD_PARTS.match(name))}):
            raise source.error(
                f"the workbook has parts that cannot be read ({', '.join(parts)}). Remove them, or save it as CSV."
            )
    properties = [_place(book.properties, name, ("author",) * (name in _PROPERTIES[:2])) for name in _PROPERTIES]
    properties += [
        _place(custom, "value", (custom.name,)) for custom in book.custom_doc_props if isinstance(custom.value, str)
    ]
    records, before = chain(*map(_sheet_records, book.worksheets), [properties]), _referred_names(book)
    for places, texts in rewritten(records, lambda places: [cell for place in places for cell in place.cells], rewrite):
        remaining = iter(texts)
        for place in places:
            _put(place, list(islice(remaining, len(place.cells))))
    _follow_renaming(book, {old: new for old, new in zip(before, _referred_names(book), strict=True) if old != new})
    with atomic_path(output) as staged:
        book.save(staged)
