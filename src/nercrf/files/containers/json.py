"""JSON, JSON Lines, and Python's literals."""

import json
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from nercrf.files.cells import Cell, Role, Spot
from nercrf.files.containers.characters import CharacterContainer, Slot, Stretch
from nercrf.files.containers.text import Text
from nercrf.files.json_objects import records_in_object
from nercrf.files.json_values import Records, file_values, has_value_per_line, line_values, require_json
from nercrf.files.python_literals import literal_values, looks_like_literals
from nercrf.files.records import is_one_record
from nercrf.files.source import Source

_OPENING = re.compile(
    r'\s*(?:\{\s*"(?:[^"\\\n]|\\.)*"\s*:|\[\s*(?:\{\s*"|\[\s*["\[]|"(?:[^"\\\n]|\\.)*"\s*[,\]]|\]\s*$))'
)
_TOKEN = re.compile(r'("(?:[^"\\]++|\\.)*+")(\s*+:)?|-?\d[\d.eE+-]*+|[{}\[\]]|null|true|false')
_LISTS_OF_COLUMNS = ("columns", "cols", "header", "headers", "fields")
_NAMES_OF_A_COLUMN = ("name", "title", "label", "text", "field")


def _in_a_string(text: str, *, is_ascii: bool) -> str:
    return json.dumps(text, ensure_ascii=is_ascii)[1:-1]


@dataclass
class _Level:
    """An object or an array that is open. With a `table`, its plain values are a row of that.

    Attributes:
        path: The keys that lead to it.
        key: The latest, in an object.
        shared: The place in another table of a list's values, or of the name in a column's description.
    """

    path: tuple[str, ...]
    is_object: bool
    table: Hashable = None
    row: int = 0
    key: str = ""
    size: int = 0
    shared: Spot | None = None

    @property
    def inner_path(self) -> tuple[str, ...]:
        return (*self.path, self.key) if self.is_object else self.path

    def next_spot(self) -> Spot | None:
        if self.shared and (not self.is_object or self.key in _NAMES_OF_A_COLUMN):
            spot = self.shared
            self.shared = None if self.is_object else spot
            return spot
        self.size += 1
        heading = self.key if self.is_object else None
        return Spot(self.table, self.row, self.size - 1, heading) if self.table else None


class _Walk:
    """Objects in like places are the rows of a table. So are arrays in an array, under any list of their columns."""

    def __init__(self, *, has_value_per_line: bool) -> None:
        self._lines_are_rows = has_value_per_line
        self._levels = [_Level((), is_object=False)]
        self._rows = Counter[bool]()

    def _open(self, *, is_object: bool) -> None:
        outer = self._levels[-1]
        level = _Level(outer.inner_path, is_object)
        is_in_an_array = not outer.is_object and (len(self._levels) > 1 or self._lines_are_rows)
        level.table = (self, is_object, level.path if is_object else level.path[:-1])
        if is_object or is_in_an_array:
            self._rows[is_object] += 1
            level.row = self._rows[is_object]
        elif outer.key not in _LISTS_OF_COLUMNS:  # Such a list is row 0, wherever it stands.
            level.table = None
            level.shared = outer.next_spot() if outer.key == "values" else None
        if is_object and is_in_an_array and level.path[-1:] in (("columns",), ("cols",)):
            level.shared = outer.next_spot()
        self._levels.append(level)

    def _slot(self, token: re.Match[str], origin: int) -> Slot:
        level = self._levels[-1]
        if token[1] is None:
            cell = Cell(token[0], level.inner_path, spot=level.next_spot())
            return Slot(cell, token.start() - origin, token.end() - origin, json.dumps)
        text = json.loads(token[1]) if "\\" in token[1] else token[1][1:-1]
        if token[2]:
            level.key = text
            cell = Cell(text, level.inner_path, Role.HEADING)
        else:
            cell = Cell(text, level.inner_path, spot=level.next_spot())
        written = partial(_in_a_string, is_ascii=token[1].isascii())
        return Slot(cell, token.start(1) + 1 - origin, token.end(1) - 1 - origin, written)

    def stretches(self, text: str) -> Iterator[Stretch]:
        """Each item of an outermost array is a record, and so is any other outermost value."""
        slots: list[Slot] = []
        start = 0
        for token in _TOKEN.finditer(text):
            if token[0] in ("{", "["):
                self._open(is_object=token[0] == "{")
                continue
            if token[0] in ("}", "]"):
                self._levels.pop()
            elif token[0] in ("null", "true", "false"):
                self._levels[-1].next_spot()
            else:
                slots.append(self._slot(token, start))
            if len(self._levels) <= 2 and not self._levels[-1].is_object:
                yield text[start : token.end()], slots
                slots = []
                start = token.end()
        yield text[start:], slots


class Json(CharacterContainer):
    formats = ("json", "jsonl")
    suffixes = (".json", ".jsonl", ".ndjson")

    def looks_like(self, source: Source) -> bool:
        return bool(_OPENING.match(source.first_lines)) or looks_like_literals(source)

    def dialect(self, source: Source) -> str:
        if looks_like_literals(source):
            return "python"
        return "jsonl" if has_value_per_line(source) else "json"

    def values(self, source: Source) -> Records:
        """The items of an array each count as one."""
        dialect = self.dialect(source)
        if dialect == "python":
            return literal_values(source)
        return _items(line_values(source) if dialect == "jsonl" else file_values(source))

    def records(self, source: Source) -> Records:
        if self.dialect(source) != "json":
            return self.values(source)
        values = list(file_values(source))
        if len(values) == 1 and isinstance(values[0][1], dict):
            return ((values[0][0], record) for record in records_in_object(source, *values[0]))
        return _items(values)

    def stretches(self, source: Source) -> Iterator[Stretch]:
        """What is not valid JSON is refused."""
        dialect = self.dialect(source)
        if dialect == "python":
            yield from Text().stretches(source)
            return
        walk = _Walk(has_value_per_line=dialect == "jsonl")
        for line, text in source.lines() if dialect == "jsonl" else [(1, source.text())]:
            require_json(source, text.lstrip("\ufeff"), line)
            yield from walk.stretches(text)


def _items(values: Iterable[tuple[int, Any]]) -> Records:
    for line, value in values:
        is_array = isinstance(value, list) and not is_one_record(value)
        yield from ((line, item) for item in (value if is_array else [value]))
