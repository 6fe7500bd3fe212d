"""Phrases that the user wants to keep."""

import os
from collections.abc import Iterable, Sequence

from nercrf.core.span import Span, SpanIndex
from nercrf.files.source import Source, Undecodable
from nercrf.text.names import Names, units_of

AllowList = os.PathLike[str] | str | Sequence[str]
"""A text file with a phrase on each line, or the phrases."""


def _lines_of(path: os.PathLike[str] | str) -> list[str]:
    source = Source(os.fspath(path))
    try:
        source.require_text()
        return [line for _, line in source.lines()]
    except Undecodable as error:  # --encoding is for the texts.
        raise source.error("these bytes are not UTF-8. Save the file as that.", error.line) from None


class AllowedPlaces(SpanIndex):
    def holds(self, start: int, end: int) -> bool:
        """A longer name that only has an allowed phrase in it is not held."""
        places = self.overlapping(start, end)
        return bool(places) and any(place.start <= start and end <= place.end for place in places)


_NOWHERE = AllowedPlaces(())


class Allowed:
    def __init__(self, listed: AllowList = ()) -> None:
        given: Iterable[str] = _lines_of(listed) if isinstance(listed, os.PathLike | str) else listed
        self.phrases = [" ".join(phrase.split()) for phrase in given if units_of(phrase)]
        self._index = Names[None]()
        for units in map(units_of, self.phrases):
            self._index.add(units, (None,) * len(units), None)

    def places_in(self, text: str) -> AllowedPlaces:
        if not self.phrases:
            return _NOWHERE
        return AllowedPlaces(Span(start, end, "") for start, end, _ in self._index.find(text))
