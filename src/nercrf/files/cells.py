"""A file as the texts that it holds, at any depth, so that they can be read, and rewritten in their places."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from nercrf.core.errors import NercrfError


class Role(Enum):
    TEXT = auto()
    HEADING = auto()
    """It names a column or a field, and seldom a person."""
    KEYWORD = auto()
    """It names a style or a setting, which is most likely a program's own word."""
    NAME = auto()
    """It names a sheet, a bookmark or a file, which people do call after a person."""
    CONSTANT = auto()
    """A number in a formula."""


class Spot(NamedTuple):
    """Where a cell is in a table. `heading` is given where the format itself says what the column is called."""

    table: Hashable
    row: int
    column: int
    heading: str | None = None


def nearest_columns(cells: Sequence[tuple[float, float]], columns: Sequence[tuple[float, float]]) -> list[int]:
    """For a row that is only laid out, from the edges of each cell and column. It has no more cells than columns."""
    chosen: list[int] = []
    for index, (left, right) in enumerate(cells):
        at = chosen[-1] + 1 if chosen else 0
        last = len(columns) - (len(cells) - index)
        while at < last and columns[at + 1][0] - right < left - columns[at][1]:
            at += 1
        chosen.append(at)
    return chosen


class Shown(NamedTuple):
    """How a cell stands in a document's running text.

    Attributes:
        place: Such as its page.
        goes_on: It is in the paragraph of the cell before it.
        rank: Of the cells of a record, those with the lowest come first.
    """

    place: Mapping[str, object]
    goes_on: bool = False
    before: str = ""
    after: str = ""
    is_markup: bool = False
    rank: int = 0


class Cell(NamedTuple):
    """
    Attributes:
        column: The names that lead to it, from the outermost.
        stored: Its value, if that is no text.
        label: What a table says that it holds, apart from `column`.
        stays: It is a value of the program that wrote the file.
    """

    text: str
    column: tuple[str, ...] = ()
    role: Role = Role.TEXT
    stored: str = ""
    spot: Spot | None = None
    shown: Shown | None = None
    label: str = ""
    stays: bool = False


class Edit(NamedTuple):
    """A new text for a stretch of a cell. With `stored`, the cell gets that value back."""

    start: int
    end: int
    text: str
    stored: str = ""


Edits = Sequence[Edit]
"""Those of one cell, in order."""


def edited(text: str, edits: Iterable[Edit]) -> str:
    parts, copied = [], 0
    for edit in edits:
        parts += [text[copied : edit.start], edit.text]
        copied = edit.end
    return "".join([*parts, text[copied:]])


def _cells_in(value: object, column: tuple[str, ...] = (), spot: Spot | None = None) -> Iterator[Cell]:
    """In the order in which `with_texts` replaces them."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield Cell(str(key), (*column, str(key)), Role.HEADING)
            yield from _cells_in(inner, (*column, str(key)))
    elif isinstance(value, tuple) and len(value) == 2 and isinstance(value[0], str):  # An entry of a Parquet map.
        yield from chain(_cells_in(value[0]), _cells_in(value[1], (*column, value[0])))
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _cells_in(inner, column)
    elif isinstance(value, bytes):
        raise NercrfError(f"the field {'.'.join(column)} holds bytes, which cannot be read. Remove it first.")
    elif not isinstance(value, bool | None):
        yield Cell(str(value), column, spot=spot)


def row_cells(row: Mapping[str, object], table: Hashable, number: int) -> list[Cell]:
    """Of a row whose columns' names are dealt with elsewhere."""
    cells: list[Cell] = []
    for column, (name, value) in enumerate(row.items()):
        cells += _cells_in(value, (str(name),), Spot(table, number, column, str(name)))
    return cells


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
