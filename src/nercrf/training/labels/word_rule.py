"""Choosing how a model splits raw text."""

from collections.abc import Sequence
from itertools import pairwise

from nercrf.core.document import Document
from nercrf.core.settings import WordRule
from nercrf.core.span import Span
from nercrf.text.alignment import cuts_word


def _cut_at_hyphen(document: Document, span: Span) -> bool:
    return any(
        cuts_word(document, edge) and "-" in document.text[edge - 1 : edge + 1] for edge in (span.start, span.end)
    )


def choose_word_rule(documents: Sequence[Document]) -> WordRule:
    """The rule that splits raw text most as the training data is split."""
    words = single = joined = split = cut = entities = 0
    for document in documents:
        texts = document.word_texts
        entities += len(document.entities)
        cut += sum(_cut_at_hyphen(document, span) for span in document.entities)
        if document.tokenized:
            words += len(texts)
            single += sum(len(word) == 1 for word in texts)
            joined += sum("-" in word[1:-1] and word[0].isalpha() for word in texts)
            split += sum(before.isalpha() and word == "-" for before, word in pairwise(texts))
    if words > 1000 and single > 0.99 * words:
        return "characters"
    return "split-hyphens" if split > 2 * joined or cut > 0.005 * entities else "standard"
