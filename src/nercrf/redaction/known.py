"""The values that have gone from one file, and so must go from all of it."""

from collections import Counter
from collections.abc import Iterable, Iterator

from nercrf.core.span import Span
from nercrf.redaction.mentions import IsOrdinary, Mentions
from nercrf.redaction.readings import SURE
from nercrf.text.names import Units, folded_words
from nercrf.text.people import is_person

NOT_REPEATED = ("DATE", "AGE")
MOST_OF_A_TYPE = 20_000
_LEAST_DIGITS, _LEAST_LETTERS = 6, 3


class Known:
    def __init__(self, is_ordinary: IsOrdinary) -> None:
        self._is_ordinary = is_ordinary
        self.with_parts = False
        """It is for a file that is one text, where a surname alone is the same person."""
        self._mentions, self._seen, self._counts = Mentions((), is_ordinary), set[str](), Counter[str]()

    def __bool__(self) -> bool:
        return bool(self._mentions)

    def _is_distinctive(self, span: Span) -> bool:
        """An ordinary word or a short number may well mean something else in the next record."""
        words = folded_words(span.text)
        letters = sum(map(str.isalpha, span.text))
        if letters < _LEAST_LETTERS:
            return sum(map(len, words)) >= _LEAST_DIGITS
        return len(words) > 1 or not self._is_ordinary(words[0])

    def _is_worth_knowing(self, span: Span) -> bool:
        is_new = span.text not in self._seen and self._counts[span.label] < MOST_OF_A_TYPE
        return is_new and span.score >= SURE and self._is_distinctive(span)

    def learn(self, names: Iterable[Span]) -> None:
        for span in filter(self._is_worth_knowing, names):
            self._seen.add(span.text)
            self._counts[span.label] += 1
            self._mentions.add(span.text, span)
            if self.with_parts and is_person(span.label):
                self._mentions.add_with_parts(span, with_ordinary_words=False)

    def matches(self, units: Units) -> Iterator[tuple[int, int, Span]]:
        return self._mentions.matches(units)
