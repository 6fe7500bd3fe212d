"""A record as the texts that it holds, at any depth, so that they can be rewritten in their places."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from functools import partial
from itertools import chain
from numbers import Number
from typing import Any, NamedTuple, TypeVar

from nercrf.core.errors import NercrfError

Item = TypeVar("Item")


class Role(Enum):
    TEXT = auto()
    NUMBER = auto()
    """It is stored as one."""
    HEADING = auto()
    """It names a column, a field or a style, and most likely no person."""
    NAME = auto()
    """It names a sheet, a bookmark or a file, which people do call after a person."""


class Cell(NamedTuple):
    """`column` has the names that lead to it, from the outermost. `stored` is its value, if that is no text."""

    text: str
    column: tuple[str, ...] = ()
    role: Role = Role.TEXT
    stored: str = ""


class Edit(NamedTuple):
    """A new text for a stretch of a cell. With `stored`, the cell gets that value back."""

    start: int
    end: int
    text: str
    stored: str = ""


Edits = Sequence[Edit]
"""Those of one cell, in order."""
Rewrite = Callable[[Iterable[Sequence[Cell]]], Iterator[Sequence[Edits]]]
"""Gives the edits of each cell, record by record. It may read ahead."""


def edited(text: str, edits: Iterable[Edit]) -> str:
    parts, copied = [], 0
    for edit in edits:
        parts += [text[copied : edit.start], edit.text]
        copied = edit.end
    return "".join([*parts, text[copied:]])


def with_edits(
    items: Iterable[Item], cells_of: Callable[[Item], Sequence[Cell]], rewrite: Rewrite
) -> Iterator[tuple[Item, Sequence[Edits]]]:
    waiting = deque[Item]()

    def records() -> Iterator[Sequence[Cell]]:
        for item in items:
            waiting.append(item)
            yield cells_of(item)

    return ((waiting.popleft(), edits) for edits in rewrite(records()))


def cells_in(value: object, column: tuple[str, ...] = ()) -> Iterator[Cell]:
    """In the order in which `with_texts` replaces them."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield Cell(str(key), (*column, str(key)), Role.HEADING)
            yield from cells_in(inner, (*column, str(key)))
    elif isinstance(value, tuple) and len(value) == 2 and isinstance(value[0], str):  # An entry of a Parquet map.
        yield from chain(cells_in(value[0]), cells_in(value[1], (*column, value[0])))
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from cells_in(inner, column)
    elif isinstance(value, bytes):
        raise NercrfError(f"the field {'.'.join(column)} holds bytes, which cannot be read. Remove it first.")
    elif not isinstance(value, bool | None):
        yield Cell(str(value), column, Role.NUMBER if isinstance(value, Number) else Role.TEXT)


def row_cells(row: Mapping[str, object]) -> list[Cell]:
    """Of a row whose columns' names are dealt with elsewhere."""
    return [cell for name, value in row.items() for cell in cells_in(value, (str(name),))]


def with_texts(value: Any, edits: Iterator[Edits], *, keeps_types: bool = False, keeps_names: bool = False) -> Any:
    """With `keeps_types`, a number or a date that changes becomes `None`. With `keeps_names`, fields keep theirs."""
    replaced = partial(with_texts, edits=edits, keeps_types=keeps_types, keeps_names=keeps_names)
    if isinstance(value, dict):
        renamed = {}
        for key, inner in value.items():
            changes = next(edits)
            renamed[edited(str(key), changes) if changes and not keeps_names else key] = replaced(inner)
        return renamed
    if isinstance(value, list | tuple):
        return type(value)(map(replaced, value))
    if isinstance(value, bool | None) or not (changes := next(edits)):
        return value
    return None if keeps_types and not isinstance(value, str) else edited(str(value), changes)
