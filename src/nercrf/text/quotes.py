"""Finding the entities of a text that are given by their words alone, with no offsets."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from nercrf.core.document import Document
from nercrf.core.span import Offsets, Span
from nercrf.text.alignment import cuts_word
from nercrf.text.names import Names, key_of, units_of


class Quote(NamedTuple):
    text: str
    label: str


@dataclass
class Placement:
    spans: list[Span] = field(default_factory=list)
    absent: list[Quote] = field(default_factory=list)
    """Those that the text does not hold."""
    covered: list[Quote] = field(default_factory=list)
    """Those that stand only where another does."""


def _occurrences(document: Document, quotes: Sequence[Quote]) -> dict[str, list[Offsets]]:
    """Under each quote's key: where it stands, in any letter case and however it is spaced."""
    names, found = Names[str](), defaultdict[str, list[Offsets]](list)
    for quote in quotes:
        if len(quote.text) <= 2 * len(document.text) and (units := units_of(quote.text)):
            names.add(units, (), key_of(units))
    for start, end, key in names.find(document.text):
        found[key].append((start, end))
    return found


def _best(document: Document, units: list[str], places: Sequence[Offsets], wanted: int) -> list[Offsets]:
    """Whole words in the quote's own letter case come first. Others count only if the quote needs more places."""

    def rank(place: Offsets) -> tuple[bool, bool]:
        is_cut = cuts_word(document, place[0]) or cuts_word(document, place[1])
        return is_cut, units_of(document.text[place[0] : place[1]]) != units

    ranks = {place: rank(place) for place in places}
    worst = max(sorted(ranks.values())[:wanted], default=None)
    return sorted(place for place in places if worst is not None and ranks[place] <= worst)


class _Placer:
    def __init__(self, document: Document) -> None:
        self._document, self._taken = document, bytearray(len(document.text))
        self.placement = Placement()

    def _is_free(self, place: Offsets) -> bool:
        return not any(self._taken[place[0] : place[1]])

    def _take(self, place: Offsets, label: str) -> None:
        start, end = place
        self._taken[start:end] = b"\1" * (end - start)
        self.placement.spans.append(Span(start, end, label, text=self._document.text[start:end]))

    def place_listed(self, listed: Sequence[Quote], places: Sequence[Offsets]) -> None:
        """The listings of one spelling take its places in order."""
        free = list(filter(self._is_free, places))
        remaining = iter(_best(self._document, units_of(listed[0].text), free, len(listed)))
        placed = set[str]()
        for quote in listed:
            if place := next(filter(self._is_free, remaining), None):
                self._take(place, quote.label)
                placed.add(quote.label)
            elif quote.label not in placed:
                (self.placement.covered if places else self.placement.absent).append(quote)

    def place_repeats(self, quote: Quote, places: Sequence[Offsets]) -> None:
        for place in _best(self._document, units_of(quote.text), places, 1):
            if self._is_free(place):
                self._take(place, quote.label)


def placed_quotes(document: Document, quotes: Sequence[Quote]) -> Placement:
    """`document` has words. A longer quote goes first, and one that has a single type marks all of its mentions."""
    occurrences, placer = _occurrences(document, quotes), _Placer(document)
    by_spelling = defaultdict[tuple[str, ...], list[Quote]](list)
    for quote in quotes:
        by_spelling[tuple(units_of(quote.text))].append(quote)
    longest_first = sorted(by_spelling, key=len, reverse=True)
    for units in longest_first:
        placer.place_listed(by_spelling[units], occurrences[key_of(units)])
    for units in longest_first:
        if len({quote.label for quote in by_spelling[units]}) == 1:
            placer.place_repeats(by_spelling[units][0], occurrences[key_of(units)])
    placer.placement.spans.sort(key=lambda span: span.start)
    return placer.placement
