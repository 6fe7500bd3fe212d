"""Excel's formulas: the texts in them, and the names of sheets, ranges and columns that they refer to."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from nercrf.files.cells import Cell, Edits, Role, edited
from nercrf.files.containers.base import Field, whole_field

_NAME = r"[^\W\d][\w.]*+"
_TOKEN = re.compile(
    r'"(?P<string>(?:[^"]|"")*+)"|(?P<number>\d[\d.]*+)|'
    rf"(?:'(?P<sheets>(?:[^']|'')++)'|(?P<bare_sheets>{_NAME}(?::{_NAME})?))(?=!)|"
    rf"\[@?(?P<column>(?:[^\[\]']|'.)++)\]|(?P<function>{_NAME})\(|(?P<name>{_NAME})"
)
_MARGIN_CODE = re.compile(r'(&(?:"[^"]*"|K[\dA-Fa-f+-]{6}|\d+|.))')
_SHORTEST_TELLING_NUMBER = 6


def constant_fields(formula: str, put: Callable[[str], object]) -> Iterator[Field]:
    """Its texts, and its long numbers. A number that goes becomes a text, as it does in a cell."""
    parts, cells, copied = list[str](), dict[int, Cell](), 0
    for token in _TOKEN.finditer(formula):
        if token["string"] or len(token["number"] or "") >= _SHORTEST_TELLING_NUMBER:
            parts += [formula[copied : token.start()], token[0]]
            number, copied = token["number"], token.end()
            cells[len(parts) - 1] = (
                Cell(number, (), Role.CONSTANT, "n") if number else Cell(token["string"].replace('""', '"'))
            )
    parts.append(formula[copied:])

    def put_part(index: int, edits: Edits) -> None:
        text = edited(cells[index].text, edits)
        parts[index] = text if edits[0].stored else '"{}"'.format(text.replace('"', '""'))
        put("".join(parts))

    return (Field(cell, partial(put_part, index)) for index, cell in cells.items())


def margin_fields(margin: str, put: Callable[[str], object]) -> Iterator[Field]:
    """Of a page's header or footer, in which codes such as &L stand right before the words."""
    parts = _MARGIN_CODE.split(margin)

    def put_part(index: int, text: str) -> None:
        parts[index] = text.replace("&", "&&")
        put("".join(parts))

    return (
        whole_field(Cell(parts[index]), partial(put_part, index)) for index in range(0, len(parts), 2) if parts[index]
    )


def names_in(formula: str) -> Iterator[str]:
    """Of the sheets, ranges and columns that it refers to."""
    for token in _TOKEN.finditer(formula):
        if token.lastgroup in ("sheets", "bare_sheets", "column", "name"):
            yield from token[token.lastgroup].split(":")


def renamed(formula: str, sheets: Mapping[str, str], names: Mapping[str, str], columns: Mapping[str, str]) -> str:
    """The mappings have their keys in small letters, since Excel ignores letter case."""

    def token_renamed(token: re.Match[str]) -> str:
        if written := token["sheets"] or token["bare_sheets"]:
            old = written.replace("''", "'").split(":")
            new = [sheets.get(title.casefold(), title) for title in old]
            joined = ":".join(new).replace("'", "''")
            return token[0] if new == old else joined if all(map(str.isalpha, new)) else f"'{joined}'"
        if token["column"] and (column := columns.get(re.sub("'(.)", r"\1", token["column"]).casefold())):
            return token[0].replace(token["column"], re.sub(r"([\[\]#'])", r"'\1", column))
        return names.get(token["name"].casefold(), token[0]) if token["name"] else token[0]

    return _TOKEN.sub(token_renamed, formula)
