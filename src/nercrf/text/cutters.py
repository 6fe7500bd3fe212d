"""What nercrf needs of a tokenizer: to cut single words into pieces."""

import hashlib
from collections.abc import Callable, Sequence
from typing import Protocol

from tokenizers import Tokenizer

from nercrf.core.errors import NercrfError


class Cutter(Protocol):
    """
    Attributes:
        prefix, suffix: The special tokens around a row.
        special: The ids of all special tokens.
        size: The tokens in the vocabulary, without those that were added later.
        digest: Tells one model's tokenizer from another's.
    """

    prefix: list[int]
    suffix: list[int]
    special: set[int]
    size: int
    digest: str

    def ids(self, texts: Sequence[str]) -> list[list[int]]:
        """Of each text alone. A special token that stands in a text is plain text."""


def vocabulary_digest(size: int, token_of: Callable[[int], object]) -> str:
    sample = [token_of(index) for index in range(0, size, max(1, size // 512))]
    return hashlib.sha256(ascii(sample).encode()).hexdigest()[:16]


def around(ids: Sequence[int], is_special: Sequence[int]) -> tuple[list[int], list[int]]:
    """The special tokens before an encoded text, and those after it."""
    ordinary = [index for index, special in enumerate(is_special) if not special]
    if not ordinary:
        raise NercrfError("the tokenizer has no vocabulary. Save the model together with its tokenizer.")
    return list(ids[: ordinary[0]]), list(ids[ordinary[-1] + 1 :])


class FastCutter:
    """A tokenizer.json, which needs no transformers."""

    def __init__(self, tokenizer_json: str) -> None:
        # A private copy, because these settings must not reach the tokenizer that is saved.
        self._tokenizer = tokenizer = Tokenizer.from_str(tokenizer_json)
        tokenizer.no_truncation()
        tokenizer.no_padding()
        probe = tokenizer.encode("a")
        self.prefix, self.suffix = around(probe.ids, probe.special_tokens_mask)
        tokenizer.encode_special_tokens = True
        self.special = {index for index, token in tokenizer.get_added_tokens_decoder().items() if token.special}
        self.size: int = tokenizer.get_vocab_size(with_added_tokens=False)
        self.digest = vocabulary_digest(self.size, tokenizer.id_to_token)

    def ids(self, texts: Sequence[str]) -> list[list[int]]:
        found: list[list[int]] = [[] for _ in texts]
        encoding = self._tokenizer.encode(list(texts), is_pretokenized=True, add_special_tokens=False)
        for text, piece in zip(encoding.word_ids, encoding.ids, strict=True):
            found[text or 0].append(piece)
        return found
