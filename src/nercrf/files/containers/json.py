"""JSON, JSON Lines, and Python's literals."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from nercrf.files.cells import Cell, Role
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
_TOKEN = re.compile(r'("(?:[^"\\]++|\\.)*+")(\s*+:)?|-?\d[\d.eE+-]*+|[{}\[\]]')


def _in_a_string(text: str, *, is_ascii: bool) -> str:
    return json.dumps(text, ensure_ascii=is_ascii)[1:-1]


def _slot(token: re.Match[str], origin: int, path: list[str | None]) -> Slot:
    """A key also takes its place in `path`."""
    if token[1] is None:
        cell = Cell(token[0], tuple(name for name in path if name is not None), Role.NUMBER)
        return Slot(cell, token.start() - origin, token.end() - origin, json.dumps)
    text = json.loads(token[1]) if "\\" in token[1] else token[1][1:-1]
    if token[2]:
        path[-1] = text
    cell = Cell(text, tuple(name for name in path if name is not None), Role.HEADING if token[2] else Role.TEXT)
    written = partial(_in_a_string, is_ascii=token[1].isascii())
    return Slot(cell, token.start(1) + 1 - origin, token.end(1) - 1 - origin, written)


def _stretches(text: str) -> Iterator[Stretch]:
    """Each item of an outermost array is a record, and so is any other outermost value."""
    path, slots, start = list[str | None](), list[Slot](), 0  # An array has no name in the path.
    for token in _TOKEN.finditer(text):
        if token[0] in ("{", "["):
            path.append(None)
            continue
        if token[0] in ("}", "]"):
            path.pop()
        else:
            slots.append(_slot(token, start, path))
        if path in ([], [None]) and not token[2]:
            yield text[start : token.end()], slots
            slots, start = [], token.end()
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
        for line, text in source.lines() if dialect == "jsonl" else [(1, source.text())]:
            require_json(source, text.lstrip("\ufeff"), line)
            yield from _stretches(text)


def _items(values: Iterable[tuple[int, Any]]) -> Records:
    for line, value in values:
        is_array = isinstance(value, list) and not is_one_record(value)
        yield from ((line, item) for item in (value if is_array else [value]))
