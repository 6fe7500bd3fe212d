"""JSON and JSON Lines as numbered records, and values as JSON."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from nercrf.core.errors import NercrfError
from nercrf.files.source import Source

Record = Mapping[str, Any]
Records = Iterator[tuple[int, Any]]
"""Each record with its line, or its row from 1. A record that could not be parsed is its `NercrfError`."""
MAX_NESTING = 100
# JSON allows these raw, but terminals act on them and some line readers split at them.
_ACTIVE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_NEXT_VALUE = re.compile(r"\S|\Z")


def has_value_per_line(source: Source) -> bool:
    lines = [line for _, line in source.head[:200] if line.strip()]
    whole = [line for line in lines if line[0] in '{["' and line.rstrip()[-1] in '}]"' and len(line.strip()) > 1]
    is_usual = source.suffix in (".jsonl", ".ndjson") or len(whole) > max(len(lines) / 2, 1)
    return source.options.format == "jsonl" or (is_usual and not (lines and lines[0].strip() in ("[", "{")))


def _is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        containers = [
            value.values() if isinstance(value, dict) else value for value in level if isinstance(value, dict | list)
        ]
        if not containers:
            return False
        level = [inner for outer in containers for inner in outer]
    return True


def _parsed(source: Source, text: str, start: int, line: int) -> tuple[Any, int]:
    """The value at `start` of a text that begins on `line`, and where the next one is."""
    try:
        value, end = json.JSONDecoder().raw_decode(text, start)
        if text.count("[", start, end) + text.count("{", start, end) > MAX_NESTING and _is_too_deep(value):
            raise RecursionError
    except RecursionError as error:
        raise source.error(f"the JSON is nested more than {MAX_NESTING} levels deep.", line) from error
    except ValueError as error:
        hint = "" if source.suffix.endswith(("json", "jsonl")) else " If this is plain text: --input-format text."
        raise source.error(
            f"not valid JSON: {getattr(error, 'msg', error)} (column {getattr(error, 'colno', 1)}).{hint}",
            line + getattr(error, "lineno", 1) - 1,
        ) from error
    return value, next(_NEXT_VALUE.finditer(text, end)).start()


def require_json(source: Source, text: str, line: int) -> None:
    """`text` begins on `line`, and holds any number of values."""
    position = len(text) - len(text.lstrip())
    while position < len(text):
        position = _parsed(source, text, position, line)[1]


def line_values(source: Source) -> Records:
    for number, line in source.unchecked_lines():
        try:
            if text := source.decoded(line, number).strip():
                value, end = _parsed(source, text, 0, number)
                if end < len(text):
                    raise source.error(f"not valid JSON: a line holds one value (column {end + 1}).", number)
                yield number, value
        except NercrfError as error:
            yield number, error


def file_values(source: Source) -> Records:
    """One value or several in a row. The items of an array that start lines, as is usual, come with those lines."""
    text = source.text()
    start, line = len(text) - len(text.lstrip()), 1
    line += text.count("\n", 0, start)
    while start < len(text):
        value, end = _parsed(source, text, start, 1)
        rows = text[start:end].split("\n")
        opening = re.match(r"\s*[{\[]", rows[1]) if isinstance(value, list) and len(rows) > 1 else None
        lines = [line + at for at, row in enumerate(rows) if at and opening and row.startswith(opening[0])]
        yield from zip(lines, value, strict=True) if lines and len(lines) == len(value) else [(line, value)]
        start, line = end, line + len(rows) - 1


def to_json(value: object) -> str:
    """NaN and infinity, which JSON lacks, become null."""
    text = json.dumps(value, ensure_ascii=False, default=str)
    if "NaN" in text or "Infinity" in text:
        text = json.dumps(json.loads(text, parse_constant=lambda _: None), ensure_ascii=False)
    return _ACTIVE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
