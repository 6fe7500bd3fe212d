"""Finding texts that are nearly the same, without comparing each with all others."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import TypeVar

from nercrf.text.names import folded_words

_SHARED = 0.75
Value = TypeVar("Value")
Vocabulary = frozenset[str]


def vocabulary_of(text: str) -> Vocabulary:
    """Its words, without letter case or marks, and with all numbers alike."""
    return frozenset("0" if unit.isdecimal() else unit for unit in folded_words(text))


class Lookalikes(dict[Vocabulary, Value]):
    """Two texts are alike if both have three quarters of the words that either has."""

    def __init__(self, frequencies: Counter[str]) -> None:
        """`frequencies` are those of the words in some such texts. They change only the speed."""
        super().__init__()
        self._frequencies = frequencies
        self._holders: dict[str, set[Vocabulary]] = {}

    def _telling(self, words: Vocabulary) -> list[str]:
        """Two sets that share enough must share one of their first few in any fixed order, so the rarest lead."""
        ordered = sorted(words, key=lambda word: (self._frequencies[word], -len(word), word))
        return ordered[: len(words) - math.ceil(_SHARED * len(words)) + 1]

    def add(self, words: Vocabulary, value: Value) -> None:
        self[words] = value
        for word in self._telling(words):
            self._holders.setdefault(word, set()).add(words)

    def remove(self, texts: Iterable[Vocabulary]) -> None:
        for words in texts:
            del self[words]
            for word in self._telling(words):
                self._holders[word].remove(words)
                if not self._holders[word]:
                    del self._holders[word]

    def like(self, words: Vocabulary) -> list[Vocabulary]:
        near = {other for word in self._telling(words) for other in self._holders.get(word, ())}
        return [other for other in near if len(words & other) >= _SHARED * len(words | other)]
