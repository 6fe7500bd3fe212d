"""Finding many names at once, in a time that does not depend on their number."""

import unicodedata
from collections.abc import Iterator, Sequence
from typing import Generic, TypeVar

import regex

from nercrf.text.words import HYPHENATION, IN_RUN, unhyphenated

# Finer than any word rule and the same in any context, so a name is cut alike in a list and in a text.
_UNIT = regex.compile(rf"{IN_RUN}+|[^\s\p{{Cf}}]\p{{M}}*", regex.VERSION1)
_HYPHENATED_UNIT = regex.compile(rf"(?:{IN_RUN}++{HYPHENATION})*{_UNIT.pattern}", regex.VERSION1)
_HYPHENATION = regex.compile(HYPHENATION)
Value = TypeVar("Value")
Spelling = tuple[str | None, ...]
"""For each unit of a name, how it must be written; `None` for any letter case."""


def _plain(unit: str) -> str:
    return unit if unit.isascii() else unicodedata.normalize("NFC", unit).replace("’", "'")


def units_of(text: str) -> list[str]:
    """Its runs of letters and digits, and each other visible character."""
    return list(map(_plain, _UNIT.findall(text)))


def folded_words(text: str) -> list[str]:
    """Its units without marks or letter case."""
    return [unit for unit in units_of(text.casefold()) if unit[0].isalnum()]


def key_of(units: Sequence[str]) -> str:
    return " ".join(units).casefold()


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

    def find(self, text: str) -> Iterator[tuple[int, int, Value]]:
        """Every mention by its offsets, also those that overlap."""
        if not self._values:
            return
        yield from self._find_among(text, _UNIT)
        # A hyphen at a line's end may belong to the name or not, so the text is read both ways.
        if _HYPHENATION.search(text):
            for start, end, value in self._find_among(text, _HYPHENATED_UNIT):
                if _HYPHENATION.search(text, start, end):
                    yield start, end, value

    def _find_among(self, text: str, unit_pattern: regex.Pattern[str]) -> Iterator[tuple[int, int, Value]]:
        offsets = [match.span() for match in unit_pattern.finditer(text)]
        units = [_plain(unhyphenated(text[start:end])) for start, end in offsets]
        for first, unit in enumerate(units):
            key, stop = unit.casefold(), first + 1
            while True:
                for spelling, value in self._values[key].items() if key in self._values else ():
                    if all(wanted in (None, unit) for wanted, unit in zip(spelling, units[first:stop], strict=False)):
                        yield offsets[first][0], offsets[stop - 1][1], value
                        break
                if key not in self._beginnings or stop == len(units):
                    break
                key, stop = f"{key} {units[stop].casefold()}", stop + 1
