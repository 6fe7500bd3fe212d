"""Tables with a row for each entity, beside its record's fields. A text with no entities has one row too."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice
from pathlib import Path
from types import SimpleNamespace

from nercrf.core.errors import notices
from nercrf.corpus.formats.json_files import OWN_FIELDS, Record, Records, to_json

_ENTITY_COLUMNS = {"start": "start", "end": "end", "entity": "text", "label": "label", "score": "score"}
_NUMBER, _FROM_PATTERN = "record", "from_pattern"
# A spreadsheet runs a cell that starts so. An apostrophe before it makes it text.
_FORMULA = re.compile(r"'*[\s]*[=+\-@]|'*[\t\r]")
_PLAIN_NUMBER = re.compile(r"[+-]\d+(?:\.\d+)?")
Replay = Callable[[], Iterable[Record]]
"""Gives the records of our JSON Lines. It is called twice, since a table's columns must be known before its rows."""


def entity_rows(records: Iterable[Record], prefix: str = "") -> Iterator[dict[str, object]]:
    for number, record in enumerate(records, 1):
        fields = {key: value for key, value in record.items() if key not in ("entities", *OWN_FIELDS)}
        for entity in record["entities"] or [{}]:
            entity_cells = {prefix + column: entity.get(key) for column, key in _ENTITY_COLUMNS.items()}
            entity_cells[prefix + _FROM_PATTERN] = _FROM_PATTERN in entity if entity else None
            yield {prefix + _NUMBER: number, **fields, **entity_cells}


def prefix_beside(fields: Iterable[str]) -> str:
    """Our columns give way to the user's."""
    taken, prefix = set(fields), ""
    while clashes := taken & {prefix + column for column in (_NUMBER, _FROM_PATTERN, *_ENTITY_COLUMNS)}:
        prefix += "entity_"
        notices.warning("The input has a field %r, so the entity columns start with %r.", min(clashes), prefix)
    return prefix


def _columns(records: Replay) -> tuple[dict[str, set[type]], str]:
    """The types in each column, and the prefix of ours."""
    fields, has_matches = dict[str, set[type]](), False
    for record in records():
        has_matches = has_matches or any(_FROM_PATTERN in entity for entity in record["entities"])
        for key in record:
            fields.setdefault(key, set()).add(type(record[key]))
    fields = {key: kinds - {type(None)} for key, kinds in fields.items() if key not in ("entities", *OWN_FIELDS)}
    prefix = prefix_beside(fields)
    entity_columns = {
        prefix + column: {kind} for column, kind in zip(_ENTITY_COLUMNS, (int, int, str, str, float), strict=True)
    }
    entity_columns |= {prefix + _FROM_PATTERN: {bool}} if has_matches else {}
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


def write_parquet(records: Replay, path: Path) -> None:
    """A column of numbers or of booleans keeps its type. Any other is text, with lists and objects as JSON."""
    import pyarrow
    import pyarrow.parquet

    columns, prefix = _columns(records)
    kinds = (({bool}, "bool"), ({int}, "int64"), ({int, float}, "double"))
    types = {
        key: next((name for expected, name in kinds if found and found <= expected), "string")
        for key, found in columns.items()
    }
    schema, rows = pyarrow.schema(types.items()), entity_rows(records(), prefix)
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        while batch := list(islice(rows, 10_000)):
            for row in batch:
                row.update(
                    {
                        key: _as_text(cell)
                        for key, cell in row.items()
                        if types.get(key) == "string" and cell is not None
                    }
                )
            writer.write_table(pyarrow.Table.from_pylist(batch, schema))


def prefix_in(names: Iterable[str]) -> str | None:
    """That of the entity columns, if a table has them."""
    present = set(names)
    prefixes = ("entity_entity_", "entity_", "")
    return next((one for one in prefixes if {"text", f"{one}start", f"{one}end", f"{one}label"} <= present), None)


def _unescaped(value: object) -> object:
    return value[1:] if isinstance(value, str) and value[:1] == "'" and _FORMULA.match(value) else value


def folded(rows: Records, prefix: str, *, is_escaped: bool) -> Records:
    """The rows of one record as that record."""
    ours = {prefix + column for column in (_NUMBER, _FROM_PATTERN, *_ENTITY_COLUMNS)}

    def plain(value: object) -> object:
        return _unescaped(value) if is_escaped else value

    def record_of(numbered: tuple[int, Record]) -> object:
        row = numbered[1]
        return (row.get(prefix + _NUMBER), row.get("text")) if isinstance(row, dict) else row

    for _, group in groupby(rows, record_of):
        lines, record_rows = zip(*group, strict=True)
        if not isinstance(record_rows[0], dict):
            yield lines[0], record_rows[0]
            continue
        spans = [
            {key: plain(row.get(prefix + key)) for key in ("start", "end", "label")}
            for row in record_rows
            if row.get(f"{prefix}label")
        ]
        yield (
            lines[0],
            {key: plain(value) for key, value in record_rows[0].items() if key not in ours} | {"entities": spans},
        )
