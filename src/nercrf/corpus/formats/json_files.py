"""JSON and JSON Lines as numbered values, and our own JSON Lines."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError
from nercrf.corpus.source import Source

Record = Mapping[str, Any]
Records = Iterator[tuple[int, Any]]
"""Each record with its line, or its row from 1. A record that could not be parsed is its `NercrfError`."""
MAX_NESTING = 100
OWN_FIELDS = ("word_offsets", "sentence_starts", "unlabelled", "annotated_types")
# JSON allows these raw, but terminals act on them and some line readers split at them.
_ACTIVE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_NEXT_VALUE = re.compile(r"\S|\Z")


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
    return _ACTIVE.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False, default=str))


def json_line(document: Document) -> str:
    record = document.to_dict()
    if document.tokenized:
        record |= {"word_offsets": document.words, "sentence_starts": document.sentence_starts}
    if document.unlabelled:
        record["unlabelled"] = document.unlabelled
    if document.annotated_types is not None:
        record["annotated_types"] = sorted(document.annotated_types)
    return to_json(record) + "\n"


def restore_own_fields(document: Document, record: Record) -> None:
    """What `json_line` writes beyond text and entities."""
    try:
        words, gaps = ([(int(a), int(b)) for a, b in record.get(key) or ()] for key in ("word_offsets", "unlabelled"))
        starts = [int(start) for start in record.get("sentence_starts") or [0]] if words else []
        edges = [0, *(edge for word in words for edge in word), len(document.text)]
        is_sound = edges == sorted(edges) and all(a < b for a, b in [*words, *pairwise([*starts, len(words)])])
        if (types := record.get("annotated_types")) is not None:
            document.annotated_types = frozenset(map(str, types))
    except (TypeError, ValueError):
        is_sound = False
    if not is_sound or starts[:1] not in ([], [0]):
        message = f"the fields {', '.join(OWN_FIELDS)} are nercrf's, and here do not fit the text. Rename them."
        raise NercrfError(message, document.source, document.line)
    document.words, document.sentence_starts, document.tokenized, document.unlabelled = words, starts, bool(words), gaps
