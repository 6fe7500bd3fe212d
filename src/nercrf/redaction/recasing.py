"""What the model's vocabulary knows of words, and a second reading of sentences whose letter case hides their names."""

from functools import lru_cache

import regex

from nercrf.text.people import common_surnames, given_names
from nercrf.text.pieces import PieceEncoder

_FAR_RARER, _CACHED_WORDS = 3, 1 << 16
_FREQUENT_PIECES = 10_000
_WORD = regex.compile(r"(?<![\w@./'’#=-])\p{L}[\p{L}\p{M}]*+(?![\w@]|[./:=]\w)")


class Recaser:
    def __init__(self, encoder: PieceEncoder) -> None:
        self._encoder, self._pieces = encoder, lru_cache(_CACHED_WORDS)(self._lower_and_capitalised)
        self.is_ordinary = lru_cache(_CACHED_WORDS)(self._is_ordinary)
        """Whether it is a frequent word that is usually written small."""
        self._has_odd_case = lru_cache(_CACHED_WORDS)(self._is_oddly_written)
        self.knows_capitals = len(set(map(tuple, self._pieces("the")))) > 1

    def _lower_and_capitalised(self, word: str) -> tuple[list[int], list[int]]:
        pieces = self._encoder.encode([word, word.capitalize()])
        ids, second = pieces.ids.tolist(), pieces.starts[1]
        return ids[:second], ids[second:]

    def _is_mostly_capitalised(self, word: str) -> bool:
        """A vocabulary has fewer pieces for the usual spelling, and lists frequent pieces first."""
        lower, capitalised = self._pieces(word.lower())
        is_far_rarer = len(lower) == len(capitalised) == 1 and lower[0] > _FAR_RARER * capitalised[0]
        return len(word) > 1 and (len(capitalised) < len(lower) or is_far_rarer)

    def _is_ordinary(self, word: str) -> bool:
        lower, capitalised = self._pieces(small := word.lower())
        if len(lower) > 1:
            return False
        if self.knows_capitals:
            return lower != capitalised and not self._is_mostly_capitalised(word)
        return (
            word.isascii()
            and lower[0] < _FREQUENT_PIECES
            and small not in given_names()
            and small not in common_surnames()
        )

    def may_be_name(self, word: str) -> bool:
        lower, capitalised = self._pieces(word.lower())
        return not (self.is_ordinary(word) or len(lower) < len(capitalised))

    def _usual(self, word: str) -> str:
        lower, capitalised = self._pieces(word.lower())
        is_name = len(capitalised) <= len(lower) if lower[1:] else not capitalised[1:] and capitalised < lower
        usual = word.capitalize() if (is_name and word[1:]) or word in "iI" else word.lower()
        return usual if len(usual) == len(word) else word

    def _is_oddly_written(self, word: str) -> bool:
        return (word.islower() and self._is_mostly_capitalised(word)) or (word.isupper() and len(word) > 3)

    def recased(self, sentence: str) -> str | None:
        """With the same offsets; `None` if the sentence is written as usual."""
        words = _WORD.findall(sentence)
        letters = "".join(word for word in words if word != "I") if "I" in words else "".join(words)
        is_caseless = letters.islower() or (letters.isupper() and len(letters) > 3)
        odd = set(words if is_caseless else filter(self._has_odd_case, words))
        if not odd:
            return None
        recased = _WORD.sub(lambda word: self._usual(word[0]) if word[0] in odd else word[0], sentence)
        if recased == sentence:
            return None
        opening = recased[0].upper()
        return opening + recased[1:] if len(opening) == 1 else recased
