"""Tables with a row for each entity, beside its record's fields. A text with no entities has one row too."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import groupby, islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from nercrf.core.document import UNANSWERED
from nercrf.core.errors import NercrfError, notices, require_extra
from nercrf.corpus.formats.jsonl import OUR_FIELDS
from nercrf.corpus.formats.spans import OWN_LINE
from nercrf.files.json_values import Record, Records, to_json

_ENTITY_COLUMNS = {"start": "start", "end": "end", "entity": "text", "label": "label", "score": "score"}
_NUMBER, _FROM_PATTERN, _PATTERN_ID = "record", "from_pattern", "pattern_id"
_OUR_COLUMNS = (_NUMBER, _FROM_PATTERN, _PATTERN_ID, *_ENTITY_COLUMNS)
# A spreadsheet runs a cell that starts so. An apostrophe before it makes it text.
_FORMULA = re.compile(r"'*[\s]*[=+\-@]|'*[\t\r]")
_PLAIN_NUMBER = re.compile(r"[+-]\d+(?:\.\d+)?")
_EXCEL_ROWS, _EXCEL_CELL_CHARACTERS, _LARGEST_EXACT_NUMBER = 1_048_576, 32_767, 10**15
Replay = Callable[[], Iterable[Record]]
"""Gives the records of our JSON Lines. It is called twice, since a table's columns must be known before its rows."""


def entity_rows(records: Iterable[Record], prefix: str = "") -> Iterator[dict[str, object]]:
    for number, record in enumerate(records, 1):
        fields = {key: value for key, value in record.items() if key not in ("entities", *OUR_FIELDS)}
        for entity in record["entities"] or [{}]:
            entity_cells = {prefix + column: entity.get(key) for column, key in _ENTITY_COLUMNS.items()}
            entity_cells[prefix + _FROM_PATTERN] = _FROM_PATTERN in entity if entity else None
            entity_cells[prefix + _PATTERN_ID] = entity.get("id")
            yield {prefix + _NUMBER: number, **fields, **entity_cells}


def prefix_beside(fields: Iterable[str]) -> str:
    """Our columns give way to the user's."""
    taken, prefix = set(fields), ""
    while clashes := taken & {prefix + column for column in _OUR_COLUMNS}:
        prefix += "entity_"
        notices.warning("The input has a field %r, so the entity columns start with %r.", min(clashes), prefix)
    return prefix


def _columns(records: Replay) -> tuple[dict[str, set[type]], str]:
    """The types in each column, and the prefix of ours."""
    fields, entity_keys = dict[str, set[type]](), set[str]()
    unlike_the_text: set[str] = set()
    like_the_text: set[str] = set()
    for record in records():
        entity_keys.update(*record["entities"] or ())
        for key, value in record.items():
            is_the_text = ("" if value is None else str(value)) == record.get("text")
            if not is_the_text:
                unlike_the_text.add(key)
            elif record["text"]:
                like_the_text.add(key)
            is_huge = isinstance(value, int) and not -(2**63) <= value < 2**63
            fields.setdefault(key, set()).add(str if is_huge else type(value))
    fields = {key: kinds - {type(None)} for key, kinds in fields.items() if key not in ("entities", *OUR_FIELDS)}
    if copies := [key for key in fields if key != "text" and key in like_the_text - unlike_the_text]:
        notices.info("The column %r is written as 'text'.", copies[0])
        del fields[copies[0]]
    prefix = prefix_beside(fields)
    entity_columns = {
        prefix + column: {kind} for column, kind in zip(_ENTITY_COLUMNS, (int, int, str, str, float), strict=True)
    }
    entity_columns |= {prefix + _FROM_PATTERN: {bool}} if _FROM_PATTERN in entity_keys else {}
    entity_columns |= {prefix + _PATTERN_ID: {str}} if "id" in entity_keys else {}
    return {prefix + _NUMBER: {int}, **fields, "text": {str}, **entity_columns}, prefix


def _as_text(value: object) -> str:
    return (value if isinstance(value, str) else to_json(value)).encode(errors="replace").decode()


def _cell(value: object) -> str:
    text = "" if value is None else _as_text(value)
    return f"'{text}" if _FORMULA.match(text) and not _PLAIN_NUMBER.fullmatch(text) else text


def write_csv(records: Replay, write: Callable[[str], object]) -> None:
    columns, prefix = _columns(records)
    writer = csv.writer(SimpleNamespace(write=write))
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in entity_rows(records(), prefix))


def write_workbook(records: Replay, path: Path) -> None:
    require_extra("excel", "openpyxl")
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    from nercrf.files.documents.workbook import escaped_for_excel

    book = Workbook(write_only=True)
    sheet = book.create_sheet("entities")

    def cell_of(value: object) -> object:
        if value is None or (isinstance(value, int | float) and abs(value) < _LARGEST_EXACT_NUMBER):
            return value
        if len(text := escaped_for_excel(_as_text(value))) > _EXCEL_CELL_CHARACTERS:
            raise NercrfError(f"a cell of Excel holds {_EXCEL_CELL_CHARACTERS:,} characters. Write CSV or Parquet.")
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"  # Or a text that starts with = would be a formula.
        return cell

    columns, prefix = _columns(records)
    sheet.append(list(map(cell_of, columns)))
    for number, row in enumerate(entity_rows(records(), prefix), 2):
        if number > _EXCEL_ROWS:
            raise NercrfError(f"a sheet of Excel holds {_EXCEL_ROWS:,} rows. Write CSV or Parquet.")
        sheet.append([cell_of(row.get(column)) for column in columns])
    book.save(path)


def _arrow_type(kinds: set[type], stated: Any) -> Any:
    import pyarrow

    checks = ("integer", "floating", "boolean", "timestamp", "date", "decimal")
    if stated is not None and any(getattr(pyarrow.types, f"is_{check}")(stated) for check in checks):
        return stated
    usual = (({bool}, "bool"), ({int}, "int64"), ({int, float}, "double"))
    return pyarrow.type_for_alias(next((name for held, name in usual if kinds and kinds <= held), "string"))


def write_parquet(records: Replay, path: Path, stated: Mapping[str, Any]) -> None:
    """Numbers, booleans and times keep the Arrow types in `stated`. Lists and objects become JSON."""
    import pyarrow
    import pyarrow.parquet

    def array(cells: list[Any], kind: Any) -> Any:
        if kind == pyarrow.string() or any(isinstance(cell, str) for cell in cells):
            return pyarrow.array([cell if cell is None else _as_text(cell) for cell in cells], "string").cast(kind)
        return pyarrow.array(cells, kind)

    columns, prefix = _columns(records)
    schema = pyarrow.schema((key, _arrow_type(kinds, stated.get(key))) for key, kinds in columns.items())
    rows = entity_rows(records(), prefix)
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        while batch := list(islice(rows, 10_000)):
            arrays = [array([row.get(column.name) for row in batch], column.type) for column in schema]
            writer.write_table(pyarrow.Table.from_arrays(arrays, schema=schema))


def prefix_in(names: Iterable[str]) -> str | None:
    """That of the entity columns, if a table has them."""
    present = set(names)
    prefixes = ("entity_entity_", "entity_", "")
    return next((one for one in prefixes if {"text", f"{one}start", f"{one}end", f"{one}label"} <= present), None)


def _unescaped(value: object) -> object:
    return value[1:] if isinstance(value, str) and value[:1] == "'" and _FORMULA.match(value) else value


def folded(rows: Records, prefix: str, *, is_escaped: bool) -> Records:
    """The rows of one record as that record."""
    ours = {prefix + column for column in _OUR_COLUMNS}

    def plain(value: object) -> object:
        return _unescaped(value) if is_escaped else value

    def record_of(numbered: tuple[int, Record]) -> object:
        row = numbered[1]
        return row.get(prefix + _NUMBER), row.get("text")

    def span_in(line: int, row: Record) -> dict[str, object]:
        span = {key: plain(row.get(prefix + key)) for key in ("start", "end", "label")}
        quoted = plain(row.get(f"{prefix}entity"))
        return span | {"text": None if quoted in (None, "") else str(quoted), OWN_LINE: line}

    for _, group in groupby(rows, record_of):
        numbered = list(group)
        first_line, first_row = numbered[0]
        fields = {key: plain(value) for key, value in first_row.items() if key not in ours}
        spans = [span_in(line, row) for line, row in numbered if row.get(f"{prefix}label")]
        yield first_line, fields | {"entities": None if fields.get(UNANSWERED) else spans}
