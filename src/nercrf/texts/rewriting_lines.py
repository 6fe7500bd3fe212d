"""Text, JSON and CSV written again with new texts, and every other character as it was."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, count, groupby, islice, takewhile
from typing import NamedTuple

from nercrf.files.json_values import has_value_per_line, require_json
from nercrf.files.source import Source
from nercrf.files.tables import Table, rows_of
from nercrf.texts.cells import Cell, Rewrite, is_field_name, rewritten

_JSON_TOKEN = re.compile(r'("(?:[^"\\]++|\\.)*+")(\s*+:)?|-?\d[\d.eE+-]*+|[{}\[\]]')


class _Slot(NamedTuple):
    """A cell, where it stands in its record's characters, and how a new text is written there."""

    cell: Cell
    start: int
    end: int
    written: Callable[[str], str] = str


_Stretch = tuple[str, list[_Slot]]
"""The characters of one record, with all that lies between it and the next."""


def filled(stretches: Iterable[_Stretch], rewrite: Rewrite) -> Iterator[str]:
    for (characters, slots), texts in rewritten(stretches, lambda stretch: [slot.cell for slot in stretch[1]], rewrite):
        parts, copied = [], 0
        for slot, text in zip(slots, texts, strict=True):
            if text != slot.cell.text:
                parts += [characters[copied : slot.start], slot.written(text)]
                copied = slot.end
        yield "".join([*parts, characters[copied:]])


def _whole(text: str) -> _Stretch:
    return text, [_Slot(Cell(text), 0, len(text))]


def text_stretches(source: Source) -> Iterator[_Stretch]:
    if source.options.text_unit == "line":
        yield from (_whole(line) for _, line in source.lines())
    elif source.options.text_unit == "paragraph":
        for _, lines in groupby(source.lines(), key=lambda numbered: bool(numbered[1].strip())):
            yield _whole("".join(line for _, line in lines))
    else:
        yield _whole(source.text())


def _json_stretches(text: str) -> Iterator[_Stretch]:
    """Each item of an outermost array is a record, and so is any other outermost value."""
    path, slots, start = list[str | None](), list[_Slot](), 0  # An array has no name in the path.
    for token in _JSON_TOKEN.finditer(text):
        written, is_key = token[1] or token[0], bool(token[2])
        if written in ("{", "["):
            path.append(None)
            continue
        if written in ("}", "]"):
            path.pop()
        else:
            value = json.loads(written) if token[1] else written
            if is_key:
                path[-1] = value
            if not (is_key and is_field_name(value)):
                cell = Cell(value, tuple(name for name in path if name is not None), is_key, not token[1])
                at, encode = token.start() - start, partial(json.dumps, ensure_ascii=written.isascii())
                slots.append(_Slot(cell, at, at + len(written), encode))
        if path in ([], [None]) and not is_key:
            yield text[start : token.end()], slots
            slots, start = [], token.end()
    yield text[start:], slots


def json_stretches(source: Source) -> Iterator[_Stretch]:
    """What is not valid JSON is refused."""
    texts = source.lines() if has_value_per_line(source) else [(1, source.text())]
    for line, text in texts:
        require_json(source, text, line)
        yield from _json_stretches(text)


def _row_slots(row: str, table: Table, *, is_heading: bool) -> Iterator[_Slot]:
    separator = re.escape(table.separator)
    quoted = rf'{" *" * table.padded}"((?:[^"]|"")*+)"(?={separator}|[\r\n]|\Z)' if table.quoted else "((?!))"
    cell, position = re.compile(rf"{quoted}|((?:(?!{separator})[^\r\n])*+)"), 0

    def quoting(text: str) -> str:
        needs_quotes = table.separator in text or any(mark in text for mark in '"\r\n')
        return '"' + text.replace('"', '""') + '"' if needs_quotes and table.quoted else text

    for name in chain(table.header, map(str, count(table.width + 1))):
        match = cell.match(row, position)
        assert match is not None
        if match[1] is None:
            yield _Slot(Cell(match[2], (name,), is_heading), *match.span(2), quoting)
        else:
            yield _Slot(
                Cell(match[1].replace('""', '"'), (name,), is_heading),
                *match.span(1),
                lambda text: text.replace('"', '""'),
            )
        if not row.startswith(table.separator, match.end()):
            return
        position = match.end() + len(table.separator)


def table_stretches(source: Source, table: Table) -> Iterator[_Stretch]:
    """A title above the header is a record too."""
    lines, taken = source.lines(), list[str]()
    for number, line in islice(lines, table.header_line):
        is_header = number == table.header_line
        yield (
            line,
            list(_row_slots(line, table if is_header else replace(table, header=(), width=0), is_heading=is_header)),
        )

    def noted() -> Iterator[tuple[int, str]]:
        for numbered in lines:
            taken.append(numbered[1])
            yield numbered

    for line_number, row in rows_of(table, noted()):
        if isinstance(row, csv.Error):
            raise source.error(f"not valid CSV ({row}). Check the quotation marks.", line_number)
        blanks = len(list(takewhile(lambda line: not any(map(str.strip, table.cells(line))), taken[:-1])))
        characters = "".join(taken[blanks:])
        yield "".join(taken[:blanks]), []
        yield characters, list(_row_slots(characters, table, is_heading=False))
        taken.clear()
    yield "".join(taken), []
