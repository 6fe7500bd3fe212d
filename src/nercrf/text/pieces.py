"""Words to sub-word pieces. Each word is encoded alone, so its pieces never depend on its neighbours."""

import hashlib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from nercrf.core.errors import NercrfError, notices

MAX_WORD_PIECES = 64
"""The backbone reads this much of one word. The word is tagged, and appears in spans, whole."""
_MAX_WORD_CHARACTERS = 64 * MAX_WORD_PIECES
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


def vocabulary_digest(tokenizer: Tokenizer) -> str:
    """Tells one model's tokenizer from another's. Tokens that were added later do not count."""
    size = tokenizer.get_vocab_size(with_added_tokens=False)
    sample = [tokenizer.id_to_token(index) for index in range(0, size, max(1, size // 512))]
    return hashlib.sha256(ascii(sample).encode()).hexdigest()[:16]


@dataclass(frozen=True, slots=True)
class Pieces:
    """The pieces of a run of words. Word i owns `ids[starts[i]:starts[i + 1]]`, which is never empty."""

    ids: NDArray[np.int32]
    shapes: NDArray[np.int8]
    starts: NDArray[np.int32]


class PieceEncoder:
    def __init__(self, tokenizer_json: str, window: int) -> None:
        """`window` is the length of the longest row, special tokens included."""
        # A private copy, because these settings must not reach the tokenizer that is saved.
        self._tokenizer = tokenizer = Tokenizer.from_str(tokenizer_json)
        tokenizer.no_truncation()
        tokenizer.no_padding()
        probe = tokenizer.encode("a")
        ordinary = [index for index, special in enumerate(probe.special_tokens_mask) if not special]
        if not ordinary:
            raise NercrfError("the tokenizer has no vocabulary. Save the model together with its tokenizer.")
        self.prefix: list[int] = probe.ids[: ordinary[0]]
        self.suffix: list[int] = probe.ids[ordinary[-1] + 1 :]
        self.capacity = window - len(self.prefix) - len(self.suffix)

        tokenizer.encode_special_tokens = True
        # Byte-level BPE marks a word's start only if it sees the space; some others add that space themselves.
        in_context = self._ids("a a")[len(self._ids("a")) :]
        self._space = " " if self._ids(" a") == in_context else ""
        self._unknown = self._ids(f"{self._space}\ufffd") or self._ids(f"{self._space}\u2e3b") or in_context
        added = tokenizer.get_added_tokens_decoder()
        self._special = {index for index, token in added.items() if token.special} - set(self._unknown)
        self._word_limit = min(MAX_WORD_PIECES, self.capacity)
        self._has_warned = False
        self._cached_word = lru_cache(maxsize=1 << 16)(self._word)

    def _ids(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def _word(self, word: str) -> tuple[list[int], int]:
        # The tokenizer raises on a lone surrogate, and knows a letter with its accent only as one character.
        encodable = unicodedata.normalize("NFC", word.encode("utf-8", "replace").decode())
        ids = self._ids(self._space + encodable)
        if self._special.intersection(ids):  # A Unigram vocabulary matches a typed </s> like any other piece.
            ids = [piece for character in encodable for piece in self._ids(character)]
        if len(ids) > self._word_limit and not self._has_warned:
            self._has_warned = True
            notices.warning(
                "The model reads only the first %d pieces of a longer word, and tags it whole.",
                self._word_limit,
            )
        # A word of invisible characters has no pieces, and would shift every later label.
        return (ids or self._unknown)[: self._word_limit], word_shape(encodable)

    def encode(self, words: Sequence[str]) -> Pieces:
        encoded = [self._cached_word(word[:_MAX_WORD_CHARACTERS]) for word in words]
        lengths = np.array([0, *(len(ids) for ids, _ in encoded)], np.int32)
        return Pieces(
            ids=np.fromiter(chain.from_iterable(ids for ids, _ in encoded), np.int32),
            shapes=np.array([shape for _, shape in encoded], np.int8).repeat(lengths[1:]),
            starts=lengths.cumsum(dtype=np.int32),
        )
