"""Keeping the text that scores a model apart from the text that it learns."""

from collections.abc import Sequence
from dataclasses import replace

from nercrf.core.document import Document
from nercrf.core.errors import notices
from nercrf.corpus.checks import spelling_of, spellings_in, telling_stretches
from nercrf.text.segment import sentence_documents


def _without(document: Document, spellings: frozenset[str]) -> tuple[Document | None, int]:
    """The document with no labels on the sentences that have those spellings, and how many they are."""
    if spelling_of(document.text) in spellings:
        return None, len(document.sentence_starts)
    shared = [
        (start, end) for start, end in telling_stretches(document) if spelling_of(document.text[start:end]) in spellings
    ]
    if shared:
        kept = [span for span in document.entities if not any(span.overlaps(*stretch) for stretch in shared)]
        lost = (span.key[:2] for span in set(document.entities) - set(kept))
        document = replace(document, entities=kept)
        document.unlabelled = sorted([*document.unlabelled, *shared, *lost])
    return document, len(shared)


def without_text_of(documents: Sequence[Document], others: Sequence[Document]) -> list[Document]:
    spellings = spellings_in(others)
    return [kept for document in documents if (kept := _without(document, spellings)[0])]


def without_test_text(
    train: list[Document], test: Sequence[Document], *, is_filled: bool = False
) -> tuple[list[Document], int]:
    """Also how many sentences went. If that is all of it, the user wants to see the model's fit, and it stays.

    They remain as context with no labels, unless a teacher would fill those in.
    """
    spellings = spellings_in(test)
    results = [_without(document, spellings) for document in train] if spellings else []
    if not (count := sum(count for _, count in results)):
        return train, 0
    if is_filled:
        pairs = zip(train, results, strict=True)
        parts = (part for whole, (_, shared) in pairs for part in (sentence_documents(whole) if shared else [whole]))
        results = [_without(part, spellings) for part in parts]
    if not (kept := [document for document, _ in results if document]):
        notices.warning("The test data is the training data, so its F1 shows only how well the model fits that.")
        return train, 0
    notices.warning("%d training sentences are also test data, and are not trained on.", count)
    return kept, count


def without_trained_text(scored: list[Document], train: Sequence[Document], name: str) -> list[Document]:
    """The documents of the split `name` that are no copy of a training text; all of them, if none is."""
    trained = {spelling_of(document.text) for document in train}
    kept = [document for document in scored if spelling_of(document.text) not in trained]
    if not any(document.entities for document in kept):
        return scored
    if len(kept) < len(scored):
        notices.warning("%d %s texts are also training data, and are not scored.", len(scored) - len(kept), name)
    return kept
