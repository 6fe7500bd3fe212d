"""Excel's formulas: the texts in them, and the names of sheets, ranges and columns that they refer to."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from nercrf.files.cells import Cell
from nercrf.files.containers.base import Field, whole_field

_STRING = r'"((?:[^"]|"")*+)"'
_TOKEN = re.compile(
    rf"{_STRING}|'(?P<sheet>(?:[^']|'')++)'(?=!)|\[@?(?P<column>(?:[^\[\]']|'.)++)\]|(?P<name>[^\W\d][\w.]*+)(?!\()"
)
_MARGIN_CODE = re.compile(r'(&(?:"[^"]*"|K[\dA-Fa-f+-]{6}|\d+|.))')


def _part_fields(
    parts: list[str], wanted: range, write: Callable[[str], str], put: Callable[[str], object]
) -> Iterator[Field]:
    def put_part(index: int, text: str) -> None:
        parts[index] = write(text)
        put("".join(parts))

    return (
        whole_field(Cell(parts[index].replace('""', '"')), partial(put_part, index)) for index in wanted if parts[index]
    )


def string_fields(formula: str, put: Callable[[str], object]) -> Iterator[Field]:
    parts, copied = [], 0
    for token in (token for token in _TOKEN.finditer(formula) if token[1] is not None) if '"' in formula else ():
        parts += [formula[copied : token.start(1)], token[1]]
        copied = token.end(1)
    return _part_fields([*parts, formula[copied:]], range(1, len(parts), 2), lambda text: text.replace('"', '""'), put)


def margin_fields(margin: str, put: Callable[[str], object]) -> Iterator[Field]:
    """Of a page's header or footer, in which codes such as &L stand right before the words."""
    parts = _MARGIN_CODE.split(margin)
    return _part_fields(parts, range(0, len(parts), 2), lambda text: text.replace("&", "&&"), put)


def renamed(formula: str, sheets: Mapping[str, str], names: Mapping[str, str], columns: Mapping[str, str]) -> str:
    """The mappings have their keys in small letters, since Excel ignores letter case."""

    def token_renamed(token: re.Match[str]) -> str:
        is_sheet = token["sheet"] or (token["name"] and formula.startswith("!", token.end()))
        if is_sheet and (new := sheets.get((token["sheet"] or token["name"]).replace("''", "'").casefold())):
            return new if new.isidentifier() and new.isalpha() else "'{}'".format(new.replace("'", "''"))
        if token["column"] and (new := columns.get(re.sub("'(.)", r"\1", token["column"]).casefold())):
            return token[0].replace(token["column"], re.sub(r"([\[\]#'])", r"'\1", new))
        return names.get(token["name"].casefold(), token[0]) if token["name"] else token[0]

    return _TOKEN.sub(token_renamed, formula)
