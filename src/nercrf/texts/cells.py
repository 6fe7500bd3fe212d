"""A record as the texts that it holds, at any depth, so that they can be rewritten in their places."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, tee
from numbers import Number
from typing import Any, NamedTuple, TypeVar

from nercrf.core.errors import NercrfError

Item = TypeVar("Item")


class Cell(NamedTuple):
    """
    Attributes:
        column: The names that lead to it, from the outermost.
        is_heading: It names a column or a field, and most likely no person.
        is_number: It is stored as one.
    """

    text: str
    column: tuple[str, ...] = ()
    is_heading: bool = False
    is_number: bool = False


Rewrite = Callable[[Iterable[Sequence[Cell]]], Iterator[list[str]]]
"""Gives the new text of each cell, record by record. It may read ahead."""
_FIELD_NAME = re.compile(r"[a-z_$@][A-Za-z\d_$]*|\d{1,6}")


def rewritten(
    items: Iterable[Item], cells_of: Callable[[Item], Sequence[Cell]], rewrite: Rewrite
) -> Iterator[tuple[Item, list[str]]]:
    ahead, behind = tee(items)
    return zip(behind, rewrite(map(cells_of, ahead)), strict=True)


def is_field_name(key: str) -> bool:
    """As against a key that is data, such as a name or an e-mail address."""
    return _FIELD_NAME.fullmatch(key) is not None


def cells_in(value: object, column: tuple[str, ...] = ()) -> Iterator[Cell]:
    """In the order in which `with_texts` replaces them."""
    if isinstance(value, dict):
        for key, inner in value.items():
            if not is_field_name(key := str(key)):
                yield Cell(key, (*column, key), is_heading=True)
            yield from cells_in(inner, (*column, key))
    elif isinstance(value, tuple) and len(value) == 2 and isinstance(value[0], str):  # An entry of a Parquet map.
        yield from chain(cells_in(value[0]), cells_in(value[1], (*column, value[0])))
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from cells_in(inner, column)
    elif isinstance(value, bytes):
        raise NercrfError(f"the field {'.'.join(column)} holds bytes, which cannot be read. Remove it first.")
    elif not isinstance(value, bool | None):
        yield Cell(str(value), column, is_number=isinstance(value, Number))


def with_texts(value: Any, texts: Iterator[str], *, keeps_types: bool = False, keeps_names: bool = False) -> Any:
    """With `keeps_types`, a number or a date that changes becomes `None`. With `keeps_names`, fields keep theirs."""
    replaced = partial(with_texts, texts=texts, keeps_types=keeps_types, keeps_names=keeps_names)
    if isinstance(value, dict):
        renamed = {}
        for key, inner in value.items():
            name = key if is_field_name(str(key)) else next(texts)
            renamed[key if keeps_names else name] = replaced(inner)
        return renamed
    if isinstance(value, list | tuple):
        return type(value)(map(replaced, value))
    if isinstance(value, bool | None) or (text := next(texts)) == str(value):
        return value
    return None if keeps_types and not isinstance(value, str) else text
