"""The shapes in which one JSON object holds many records. The first that fits is read; with none, it is one record."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from nercrf.files import names
from nercrf.files.names import is_prose
from nercrf.files.source import Source

_WRAPPERS = ("data", "records", "rows", "items", "examples", "documents", "tasks", "train", "annotations", "texts")
Object = dict[str, Any]


class _Found(NamedTuple):
    """`keys` are those of the object that the records come from."""

    records: Iterable[Any]
    keys: Iterable[str]


def _lists(value: Object) -> dict[str, list[Any]]:
    return {key: column for key, column in value.items() if isinstance(column, list) and column}


def _word_list(value: Object) -> str | None:
    return names.find(
        (key for key, column in _lists(value).items() if not isinstance(column[0], dict)), names.WORD_LISTS
    )


def _has_prose(value: Object) -> bool:
    return any(isinstance(cell, str) and is_prose([cell]) for cell in value.values())


def _a_text(value: Object) -> _Found | None:
    is_record = any(isinstance(value.get(key), str) for key in names.TEXT) or value.keys() >= {"sentences", "ner"}
    return _Found([value], value) if is_record else None


def _split_frame(value: Object) -> _Found | None:
    """pandas, with orient="split"."""
    header, rows = value.get("columns"), value.get("data")
    if not (isinstance(header, list) and isinstance(rows, list)):
        return None
    if not all(isinstance(row, list) and len(row) == len(header) for row in rows):
        return None
    return _Found((dict(zip(map(str, header), row, strict=True)) for row in rows), value)


def _cells_by_row_name(value: Object) -> _Found | None:
    """pandas' default."""
    if not value or not all(isinstance(column, dict) for column in value.values()):
        return None
    if not (names.find(value, names.WORD_LISTS) or all("".join(column).isdecimal() for column in value.values())):
        return None
    row_names = next(iter(value.values()))
    return _Found(({key: column.get(row) for key, column in value.items()} for row in row_names), value)


def _columns(value: Object) -> _Found | None:
    """A list of texts or of sentences, beside other lists as long."""
    lists, words = _lists(value), _word_list(value)
    if not words or _has_prose(value) or len({len(column) for column in lists.values()}) > 1:
        return None
    if not (isinstance(lists[words][0], list) or words == "text"):
        return None
    return _Found([dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)], lists)


def _wrapper(value: Object) -> _Found | None:
    """One list of records or of texts, beside notes on it."""
    lists = _lists(value)
    of_records = [key for key in lists if isinstance(lists[key][0], dict | list) and key != "paragraphs"]
    of_texts = [key for key in lists if is_prose([cell for cell in lists[key] if isinstance(cell, str)])]
    wrapped = of_records or of_texts
    if len(wrapped) != 1 or _word_list(value) or isinstance(value.get("data"), dict):
        return None
    if names.find(wrapped, ("entities", "spans")) or (_has_prose(value) and not names.find(wrapped, _WRAPPERS)):
        return None
    return _Found(lists[wrapped[0]], wrapped)


_SHAPES = (_a_text, _split_frame, _cells_by_row_name, _columns, _wrapper)


def records_in_object(source: Source, line: int, value: Object) -> Iterable[Any]:
    found = next((found for shape in _SHAPES if (found := shape(value))), _Found([value], value))
    if others := [key for key in value if key not in found.keys]:
        message = f"only {', '.join(found.keys)} is read, and not {', '.join(others)}."
        source.report("fields around the records", line, message)
    return found.records
