"""JSON and JSON Lines as numbered records."""

import json
import re
from collections.abc import Iterator
from typing import Any

from nercrf.core.errors import NercrfError
from nercrf.corpus import field_names
from nercrf.corpus.source import Source

MAX_NESTING = 100
_OPENING = re.compile(
    r'\s*(?:\{\s*"(?:[^"\\\n]|\\.)*"\s*:|\[\s*(?:\{\s*"|\[\s*["\[]|"(?:[^"\\\n]|\\.)*"\s*[,\]]|\]\s*$))'
)
_BLANKS = re.compile(r"\s*")
_TOO_DEEP = f"the JSON is nested more than {MAX_NESTING} levels deep."


def looks_like_json(source: Source) -> bool:
    start = "".join(line[:10_000] for _, line in source.head[:50])
    return source.suffix in (".json", ".jsonl", ".ndjson") or _OPENING.match(start) is not None


def has_record_per_line(source: Source) -> bool:
    lines = [line for _, line in source.head[:200] if line.strip()]
    whole = [line for line in lines if line[0] in '{["' and line.rstrip()[-1] in '}]"' and len(line.strip()) > 1]
    opens_container = bool(lines) and lines[0].strip() in ("[", "{")
    return not opens_container and (source.suffix in (".jsonl", ".ndjson") or len(whole) > max(len(lines) / 2, 1))


def _error(source: Source, error: Exception, first_line: int) -> NercrfError:
    if isinstance(error, json.JSONDecodeError):
        return source.error(f"not valid JSON: {error.msg} (column {error.colno}).", first_line + error.lineno - 1)
    return source.error(_TOO_DEEP if isinstance(error, RecursionError) else f"not valid JSON: {error}.", first_line)


def _shallow(value: Any, written: str) -> Any:
    if not isinstance(value, dict | list) or written.count("[") + written.count("{") <= MAX_NESTING:
        return value
    level = [value]
    for _ in range(MAX_NESTING):
        level = [
            inner
            for outer in level
            for inner in (outer.values() if isinstance(outer, dict) else outer)
            if isinstance(inner, dict | list)
        ]
        if not level:
            return value
    raise RecursionError


def _is_record(value: Any) -> bool:
    """Whether a list is one record (a text with annotations, or pairs of word and tag) and not a list of them."""
    return bool(value) and (
        (isinstance(value[0], str) and isinstance(value[-1], dict))
        or (isinstance(value[0], list) and all(isinstance(part, str) for part in value[0]))
    )


def _is_split_table(value: dict[str, Any]) -> bool:
    names, rows = value.get("columns"), value.get("data")
    if not (isinstance(names, list) and isinstance(rows, list) and all(isinstance(name, str) for name in names)):
        return False
    return all(isinstance(row, list) and len(row) == len(names) for row in rows)


def _records_in(value: Any) -> Iterator[Any]:
    """The records of a file's one value: itself, those in a wrapper, or the rows of its columns."""
    if not isinstance(value, dict) or any(isinstance(value.get(key), str) for key in field_names.TEXT):
        yield from value if isinstance(value, list) and not _is_record(value) else [value]
        return
    if _is_split_table(value):  # pandas, with orient="split".
        yield from (dict(zip(value["columns"], row, strict=True)) for row in value["data"])
        return
    if all(isinstance(column, dict) for column in value.values()) and field_names.find(value, field_names.WORD_LISTS):
        rows = next(iter(value.values()))  # pandas' default: for each column, its cells by row name.
        yield from ({key: column.get(row) for key, column in value.items()} for row in rows)
        return
    lists = {key: column for key, column in value.items() if isinstance(column, list) and column}
    words = field_names.find(lists, field_names.WORD_LISTS)
    wrapped = [column for key, column in lists.items() if isinstance(column[0], dict | list) and key != "paragraphs"]
    if words and (isinstance(lists[words][0], list) or words == "text") and len({*map(len, lists.values())}) == 1:
        yield from (dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True))
    elif not words and len(wrapped) == 1 and not isinstance(value.get("data"), dict):
        yield from wrapped[0]
    else:
        yield value


def json_lines(source: Source) -> Iterator[tuple[int, Any]]:
    for number, line in source.unchecked_lines():
        if not line.strip():
            continue
        try:
            value = _shallow(json.loads(source.decoded(line, number).rstrip()), line)
        except NercrfError as error:
            value = error
        except (ValueError, RecursionError) as error:
            value = _error(source, error, number)
        yield from ((number, record) for record in (_records_in(value) if isinstance(value, list) else [value]))


def json_values(source: Source) -> Iterator[tuple[int, Any]]:
    """One value or several in a row. An array is walked item by item, which gives each record its line."""
    text, decoder = source.text(), json.JSONDecoder()
    line, counted = 1, 0

    def skip(position: int) -> int:
        return _BLANKS.match(text, position).end()  # type: ignore[union-attr]

    position = skip(0)
    in_array = re.compile(r"\[\s*(?:[{\[]|\])").match(text, position) is not None
    position = skip(position + in_array)
    while position < len(text) or in_array:
        if in_array and text.startswith("]", position):
            in_array, position = False, skip(position + 1)
            continue
        line, counted = line + text.count("\n", counted, position), position
        try:
            value, end = decoder.raw_decode(text, position)
            value = _shallow(value, text[position:end])
        except (ValueError, RecursionError) as error:
            raise _error(source, error, 1 if isinstance(error, json.JSONDecodeError) else line) from error
        yield from ((line, record) for record in ([value] if in_array else _records_in(value)))
        position = skip(end)
        position = skip(position + (in_array and text.startswith(",", position)))
