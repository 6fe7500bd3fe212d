"""Words to sub-word pieces. Each word is encoded alone, so its pieces never depend on its neighbours."""

import unicodedata
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nercrf.core.errors import notices
from nercrf.text.cutters import Cutter
from nercrf.text.words import unhyphenated

MAX_WORD_PIECES = 64
"""The backbone reads this much of one word. The word is tagged, and appears in spans, whole."""
_MAX_WORD_CHARACTERS = 64 * MAX_WORD_PIECES
_MOST_CACHED_WORDS, _WORDS_IN_A_CALL = 1 << 17, 256
SHAPE_SHIFT, ID_BITS, FIRST_BIT = 24, (1 << 24) - 1, 1 << 30
FOREIGN_TOKENIZER = "the tokenizer is not the one that the model was trained with. Restore its tokenizer files."
SHAPES = ("special", "lower", "upper", "capitalised", "mixed", "other")


def word_shape(word: str) -> int:
    if word.islower():
        return SHAPES.index("lower")
    if word.isupper():
        return SHAPES.index("upper")
    if word.istitle():
        return SHAPES.index("capitalised")
    return SHAPES.index("other" if word.lower() == word.upper() else "mixed")


@dataclass(frozen=True, slots=True)
class Pieces:
    """The pieces of a run of words. Word i owns `codes[starts[i]:starts[i + 1]]`, which is never empty.

    A code holds a piece's id, its word's shape, and whether it is the word's first, so that one copy moves all three.
    """

    codes: NDArray[np.int32]
    starts: NDArray[np.int32]

    @property
    def ids(self) -> NDArray[np.int32]:
        return self.codes & ID_BITS


class PieceEncoder:
    def __init__(self, cutter: Cutter, window: int) -> None:
        """`window` is the length of the longest row, special tokens included."""
        self._cutter = cutter
        self.prefix = cutter.prefix
        self.suffix = cutter.suffix
        self.specials = len(self.prefix) + len(self.suffix)
        self.capacity = window - self.specials

        # Byte-level BPE marks a word's start only if it sees the space; some others add that space themselves.
        in_context = self._ids("a a")[len(self._ids("a")) :]
        self._space = " " if self._ids(" a") == in_context else ""
        self.adds_space = self._ids(f"{self._space}a") != self._ids("a")
        self._unknown = self._ids(f"{self._space}\ufffd") or self._ids(f"{self._space}\u2e3b") or in_context
        self._special = cutter.special - set(self._unknown)
        self._word_limit = min(MAX_WORD_PIECES, self.capacity)
        self._has_warned = False
        self._known: dict[str, bytes] = {}

    def _ids(self, text: str) -> list[int]:
        return self._cutter.ids([text])[0]

    def _codes(self, word: str, ids: list[int]) -> bytes:
        if self._special.intersection(ids):  # A Unigram vocabulary matches a typed </s> like any other piece.
            ids = [piece for character in word for piece in self._ids(character)]
        if len(ids) > self._word_limit and not self._has_warned:
            self._has_warned = True
            notices.warning(
                "The model reads only the first %d pieces of a longer word, and tags it whole.",
                self._word_limit,
            )
        shape = word_shape(word) << SHAPE_SHIFT
        # A word of invisible characters has no pieces, and would shift every later label.
        codes = array("i", [piece | shape for piece in (ids or self._unknown)[: self._word_limit]])
        codes[0] |= FIRST_BIT
        return codes.tobytes()

    def _encoded(self, words: list[str]) -> Iterator[tuple[str, bytes]]:
        # The tokenizer raises on a lone surrogate, and knows a letter with its accent only as one character.
        cut = (word[:_MAX_WORD_CHARACTERS].encode("utf-8", "replace").decode() for word in words)
        encodable = [unicodedata.normalize("NFC", unhyphenated(word)) for word in cut]
        ids = self._cutter.ids([self._space + word for word in encodable])
        return zip(words, map(self._codes, encodable, ids), strict=True)

    def encode(self, words: Sequence[str]) -> Pieces:
        if len(self._known) > _MOST_CACHED_WORDS:
            self._known = {}  # Another thread may be reading the full one.
        known = self._known
        new = list(set(words).difference(known))
        for first in range(0, len(new), _WORDS_IN_A_CALL):
            known.update(list(self._encoded(new[first : first + _WORDS_IN_A_CALL])))
        codes = np.frombuffer(b"".join(map(known.__getitem__, words)), np.int32)
        return Pieces(codes, np.append(np.flatnonzero(codes >= FIRST_BIT), len(codes)).astype(np.int32))
