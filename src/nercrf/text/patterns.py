"""Names and regular expressions, each with a type, and their matches in a document."""

import hashlib
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import regex

from nercrf.core.document import Document, Place
from nercrf.core.errors import NercrfError, first_line
from nercrf.core.span import Span
from nercrf.text.alignment import aligned, cuts_word
from nercrf.text.names import Names, units_of
from nercrf.text.words import ELIDED, IN_RUN

MAX_NAME_UNITS, MAX_EXPRESSION_CHARACTERS, MAX_REPEATS = 100, 10_000, 100_000
_SECONDS_FOR_A_TEXT, _SECONDS_FOR_A_CHARACTER = 2.0, 1e-5
_LEAST_REPEATS = re.compile(r"(\)?)\s*\{(\d{1,12})")
_WITHIN_RUN = regex.compile(rf"(?<={IN_RUN}){IN_RUN}", regex.VERSION1)
_ELISION = regex.compile(rf"(?i:{ELIDED})['’]")


class Listed(NamedTuple):
    """What a pattern says of its matches."""

    label: str
    id: str = ""


class RunawayExpression(NercrfError):
    """Its message quotes none of the text."""


def _compiled(expression: str, place: Place) -> regex.Pattern[str]:
    # Compiling unrolls each counted repeat, and those of groups may lie inside each other.
    counts = [(bool(group), max(1, int(count))) for group, count in _LEAST_REPEATS.findall(expression)]
    longest = max((count for is_group, count in counts if not is_group), default=1)
    repeats = longest * math.prod(count for is_group, count in counts if is_group)
    if len(expression) > MAX_EXPRESSION_CHARACTERS or repeats > MAX_REPEATS:
        limits = f"{MAX_EXPRESSION_CHARACTERS:,} characters and {MAX_REPEATS:,} counted repeats"
        raise NercrfError(f"an expression may have {limits}. Shorten it.", place.file, place.line)
    if "\b" in expression:
        raise NercrfError(r"JSON reads \b as a backspace. Double each backslash: \\b.", place.file, place.line)
    try:
        return regex.compile(expression)
    except (regex.error, RecursionError, ValueError, KeyError) as error:
        raise NercrfError(f"not a valid regular expression: {first_line(error)}.", place.file, place.line) from error


def _is_whole(document: Document, start: int, end: int) -> bool:
    """Whether a name lies on the edges of words, and not across two items of a list."""
    first, stop = document.words_between(start, end)
    if cuts_word(document, end) or first == stop:
        return False
    if cuts_word(document, start) and not _ELISION.fullmatch(document.text, document.words[first][0], start):
        return False
    later = document.sentence_starts[document.sentence_at(start) + 1 : document.sentence_at(end - 1) + 1]
    return not any("\n" in document.text[document.words[word - 1][1] : document.words[word][0]] for word in later)


class Patterns:
    def __init__(self) -> None:
        self._names = Names[Listed]()
        self._expressions: list[tuple[regex.Pattern[str], Listed, Place]] = []
        self._digest = hashlib.sha256()
        self._labels: dict[str, str] = {}
        self.has_ids = False
        self._listed: list[tuple[Listed, str | Sequence[tuple[str, bool]]]] = []

    @property
    def types(self) -> list[str]:
        return list(self._labels.values())

    def spell_types_as(self, known: Sequence[str]) -> None:
        """Labels that differ only in letter case are one type."""
        self._labels |= {label.casefold(): label for label in known if label.casefold() in self._labels}

    @property
    def fingerprint(self) -> str:
        return self._digest.hexdigest()[:16]

    def add_name(self, parts: Sequence[tuple[str, bool]], listed: Listed, place: Place) -> Listed:
        """Each part is a text and whether its letter case counts. Returns what the name was first listed as."""
        units, spelling = list[str](), list[str | None]()
        for text, is_cased in parts:
            units += (part_units := units_of(text))
            spelling += part_units if is_cased else [None] * len(part_units)
        if not 0 < len(units) <= MAX_NAME_UNITS:
            raise NercrfError(f"a name must have from 1 to {MAX_NAME_UNITS} words and marks.", place.file, place.line)
        self._note(listed, parts)
        return self._names.add(units, tuple(spelling), listed)

    def add_expression(self, expression: str, listed: Listed, place: Place) -> None:
        self._expressions.append((_compiled(expression, place), listed, place))
        self._note(listed, expression)

    def expressions_of(self, label: str) -> list[regex.Pattern[str]]:
        return [expression for expression, listed, _ in self._expressions if listed.label == label]

    @property
    def records(self) -> list[dict[str, object]]:
        """As the lines of one file that holds them all."""
        records = []
        for listed, pattern in self._listed:
            record: dict[str, object] = {name: value for name, value in listed._asdict().items() if value}
            if isinstance(pattern, str):
                record["regex"] = pattern
            else:
                record["pattern"] = [{"text" if is_cased else "lower": text} for text, is_cased in pattern]
            records.append(record)
        return records

    def _note(self, listed: Listed, pattern: str | Sequence[tuple[str, bool]]) -> None:
        self._listed.append((listed, pattern))
        self._labels.setdefault(listed.label.casefold(), listed.label)
        self._digest.update(ascii((listed.label, pattern)).encode())
        if listed.id:
            self.has_ids = True
            self._digest.update(ascii(listed.id).encode())

    def _expression_matches(self, text: str) -> Iterator[tuple[int, int, Listed]]:
        seconds = _SECONDS_FOR_A_TEXT + _SECONDS_FOR_A_CHARACTER * len(text)
        for expression, listed, place in self._expressions:
            try:
                found = [(match.start(), match[0]) for match in expression.finditer(text, timeout=seconds)]
            except (TimeoutError, MemoryError):
                message = f"the expression ran for over {seconds:.0f} seconds on one text. Remove its nested repeats."
                raise RunawayExpression(message, place.file, place.line) from None
            for start, held in found:
                start, end = start + len(held) - len(held.lstrip()), start + len(held.rstrip())
                if start < end:
                    yield start, end, listed

    def _spans(self, text: str, found: Iterable[tuple[int, int, Listed]]) -> list[Span]:
        return [
            Span(start, end, self._labels[listed.label.casefold()], 1.0, text[start:end], True, listed.id)
            for start, end, listed in found
        ]

    def loose_matches(self, text: str) -> list[Span]:
        """Whatever words or lines they cut, for a caller to whom a miss is worse. They may overlap."""
        return self._spans(text, (*self._names.find(text), *self._expression_matches(text)))

    def _matches(self, document: Document) -> list[Span]:
        """An expression states its own edges, so it may cut a word at a mark, though not a run of letters."""
        text = document.text
        named = [match for match in self._names.find(text) if _is_whole(document, *match[:2])]
        stated = [
            match
            for match in self._expression_matches(text)
            if not any(_WITHIN_RUN.match(text, edge) for edge in match[:2])
        ]
        return self._spans(text, named + stated)

    def matched(self, document: Document) -> tuple[Document, list[Span]]:
        """The document with its words fitted to the matches, and those. Of two that overlap, the longer wins."""
        if not (spans := self._matches(document)):
            return document, []
        fitted = aligned(replace(document, entities=spans)).document
        return replace(fitted, entities=document.entities), fitted.entities
