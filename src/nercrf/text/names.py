"""Finding many names at once, in a time that does not depend on their number."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Generic, TypeVar

import regex

from nercrf.core.span import Offsets
from nercrf.text.words import HYPHENATION, IN_RUN, unhyphenated

# Finer than any word rule and the same in any context, so a name is cut alike in a list and in a text.
_UNIT = regex.compile(rf"{IN_RUN}+|[^\s\p{{Cf}}]\p{{M}}*", regex.VERSION1)
# The same, and faster, for text of only Latin letters with no separate accents, and of the usual marks.
_LATIN_UNIT = re.compile(r"[^\W_]+|\S")
_BEYOND_LATIN = re.compile("[^\t\n\r -\xac\xae-\xb1\xb4-\xb8\xba-\u02ff\u2010-\u2027\u20ac]")
_HYPHENATED_UNIT = regex.compile(rf"(?:{IN_RUN}++{HYPHENATION})*{_UNIT.pattern}", regex.VERSION1)
_MAY_HYPHENATE = re.compile(r"[-‐]\s{0,4}\n|\u00ad")
_HYPHENATION = regex.compile(HYPHENATION)
Value = TypeVar("Value")
Spelling = tuple[str | None, ...]
"""For each unit of a name, how it must be written; `None` for any letter case."""


def _plain(unit: str) -> str:
    return unit if unit.isascii() else unicodedata.normalize("NFC", unit).replace("’", "'")


def units_of(text: str) -> list[str]:
    """Its runs of letters and digits, and each other visible character."""
    if _BEYOND_LATIN.search(text):
        return list(map(_plain, _UNIT.findall(text)))
    return _LATIN_UNIT.findall(text.replace("’", "'"))


def folded_words(text: str) -> list[str]:
    """Its units without marks or letter case."""
    return [unit for unit in units_of(text.casefold()) if unit[0].isalnum()]


def key_of(units: Sequence[str]) -> str:
    return " ".join(units).casefold()


class Units:
    """A text, cut up once for any number of searches. Where each unit stands is worked out only if a name is found."""

    def __init__(self, text: str, *, joins_hyphenation: bool = False) -> None:
        self.text, self._joins_hyphenation = text, joins_hyphenation
        if joins_hyphenation:
            self.written = [_plain(unhyphenated(unit)) for unit in _HYPHENATED_UNIT.findall(text)]
        else:
            self.written = units_of(text)
        self.folded = list(map(str.casefold, self.written))

    @cached_property
    def offsets(self) -> list[Offsets]:
        if self._joins_hyphenation:
            return [match.span() for match in _HYPHENATED_UNIT.finditer(self.text)]
        return [
            match.span() for match in (_UNIT if _BEYOND_LATIN.search(self.text) else _LATIN_UNIT).finditer(self.text)
        ]


class Names(Generic[Value]):
    """A trie over units, kept flat: each name's key, and the keys of its beginnings."""

    def __init__(self) -> None:
        self._values: dict[str, dict[Spelling, Value]] = {}
        self._beginnings: set[str] = set()

    def add(self, units: Sequence[str], spelling: Spelling, value: Value) -> Value:
        """Returns the name's value, which is the first that it was given."""
        for size in range(1, len(units)):
            self._beginnings.add(key_of(units[:size]))
        return self._values.setdefault(key_of(units), {}).setdefault(spelling, value)

    def find(self, text: str | Units) -> Iterator[tuple[int, int, Value]]:
        """Every mention by its offsets, also those that overlap."""
        if not self._values:
            return
        units = Units(text) if isinstance(text, str) else text
        yield from self._find_among(units)
        # A hyphen at a line's end may belong to the name or not, so the text is read both ways.
        if _MAY_HYPHENATE.search(units.text) and _HYPHENATION.search(units.text):
            for start, end, value in self._find_among(Units(units.text, joins_hyphenation=True)):
                if _HYPHENATION.search(units.text, start, end):
                    yield start, end, value

    def _find_among(self, units: Units) -> Iterator[tuple[int, int, Value]]:
        values, beginnings, folded = self._values, self._beginnings, units.folded
        for first in [index for index, key in enumerate(folded) if key in values or key in beginnings]:
            key, stop = folded[first], first + 1
            while True:
                for spelling, value in values[key].items() if key in values else ():
                    if all(
                        wanted in (None, unit)
                        for wanted, unit in zip(spelling, units.written[first:stop], strict=False)
                    ):
                        yield units.offsets[first][0], units.offsets[stop - 1][1], value
                        break
                if key not in beginnings or stop == len(folded):
                    break
                key, stop = f"{key} {folded[stop]}", stop + 1
