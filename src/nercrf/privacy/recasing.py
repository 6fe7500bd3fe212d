"""A second reading of sentences whose letter case hides their names, by what the model's vocabulary knows of words."""

from functools import lru_cache

import regex

from nercrf.text.pieces import PieceEncoder

_FAR_RARER = 3
_WORD = regex.compile(r"(?<![\w@./'’#=-])\p{L}[\p{L}\p{M}]*+(?![\w@]|[./:=]\w)")


class Recaser:
    def __init__(self, encoder: PieceEncoder) -> None:
        self._encoder, self._pieces = encoder, lru_cache(maxsize=1 << 16)(self._lower_and_capitalised)

    def _lower_and_capitalised(self, word: str) -> tuple[list[int], list[int]]:
        lower, capitalised = (self._encoder.encode([form]).ids.tolist() for form in (word, word.capitalize()))
        return lower, capitalised

    def is_mostly_capitalised(self, word: str) -> bool:
        """A vocabulary has fewer pieces for the usual spelling, and lists frequent pieces first."""
        lower, capitalised = self._pieces(word.lower())
        is_far_rarer = len(lower) == len(capitalised) == 1 and lower[0] > _FAR_RARER * capitalised[0]
        return len(word) > 1 and (len(capitalised) < len(lower) or is_far_rarer)

    def may_be_name(self, word: str) -> bool:
        lower, capitalised = self._pieces(word.lower())
        return not (self.is_ordinary(word) or len(lower) < len(capitalised))

    def is_ordinary(self, word: str) -> bool:
        """Whether it is a frequent word that is usually written small. A vocabulary without capitals cannot tell."""
        lower, capitalised = self._pieces(word.lower())
        return len(lower) == 1 and lower != capitalised and not self.is_mostly_capitalised(word)

    def _usual(self, word: str) -> str:
        lower, capitalised = self._pieces(word.lower())
        is_name = len(capitalised) <= len(lower) if lower[1:] else not capitalised[1:] and capitalised < lower
        usual = word.capitalize() if (is_name and word[1:]) or word in "iI" else word.lower()
        return usual if len(usual) == len(word) else word

    def recased(self, sentence: str) -> str | None:
        """With the same offsets; `None` if the sentence is written as usual."""
        words = list(_WORD.finditer(sentence))
        letters = "".join(word[0] for word in words if word[0] != "I")
        is_caseless = letters.islower() or (letters.isupper() and len(letters) > 3)

        def mended(match: regex.Match[str]) -> str:
            word = match[0]
            is_odd = (word.islower() and self.is_mostly_capitalised(word)) or (word.isupper() and len(word) > 3)
            return self._usual(word) if is_caseless or is_odd else word

        recased = _WORD.sub(mended, sentence)
        if recased == sentence:
            return None
        opening = recased[0].upper()
        return opening + recased[1:] if len(opening) == 1 else recased
