"""Labels that are often wrong: those of a file, or of a language model."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError
from nercrf.core.span import Span
from nercrf.training.labels.complete import blank
from nercrf.training.labels.fingerprints import fingerprint

# On three corpora, real teachers have a precision of over 0.6 by `is_unrelated_to`, and shuffled ones of under 0.2.
_LEAST_PRECISION, _LEAST_RECALL, _FEWEST_WORDS_TO_JUDGE = 0.25, 0.03, 30
_FEWEST_EXPECTED_MENTIONS = 5


def _typed_words(documents: Iterable[Document]) -> Iterable[tuple[str, str | None]]:
    for document in documents:
        types: list[str | None] = [None] * len(document.words)
        for span in document.entities:
            first, stop = document.words_between(span.start, span.end)
            types[first:stop] = [span.label] * (stop - first)
        yield from zip(map(str.casefold, document.word_texts), types, strict=True)


def _is_labelled(document: Document) -> bool:
    return not (document.coverage.is_blank or document.is_unanswered)


class WeakLabels:
    def __init__(self, name: str, documents: Iterable[Document]) -> None:
        self.name, self.documents = name, list(filter(_is_labelled, documents))
        self.types = frozenset(span.label for document in self.documents for span in document.entities)
        self._by_text = {document.text: document for document in self.documents}

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.documents)

    def has(self, document: Document) -> bool:
        return document.text in self._by_text

    def _guess(self, document: Document) -> Document:
        guess = self._by_text[document.text]
        gaps = tuple(Span(*gap, label) for gap in guess.unlabelled for label in sorted(self.types))
        return replace(guess, coverage=replace(guess.coverage, doubtful=gaps))

    def label(self, documents: Sequence[Document]) -> list[Document]:
        return [self._guess(document) if self.has(document) else blank(document) for document in documents]

    def with_types_spelt_as(self, known: Iterable[str]) -> "WeakLabels":
        """Labels that differ only in letter case are one type."""
        spellings = {label.casefold(): label for label in known}

        def respelt(span: Span) -> Span:
            return replace(span, label=spellings.get(span.label.casefold(), span.label))

        documents = (replace(document, entities=list(map(respelt, document.entities))) for document in self.documents)
        return WeakLabels(self.name, documents)

    def require_types_of(self, gold: Sequence[Document]) -> None:
        """Names such as PER and PERSON would become two types. A few labels may lack a rare type by chance."""
        complete = [document for document in gold if document.coverage.all_of is None]
        known = {span.label for document in gold for span in document.entities}
        scale = sum(len(document.text) for document in complete) / sum(
            len(document.text) for document in self.documents
        )
        counts = Counter(span.label for document in self.documents for span in document.entities)
        lacking = [label for label in sorted(self.types - known) if counts[label] * scale >= _FEWEST_EXPECTED_MENTIONS]
        if lacking or (complete and self.types.isdisjoint(known)):
            raise NercrfError(
                f"the weak labels have the types {', '.join(lacking or sorted(self.types))}, and yours only "
                f"{', '.join(sorted(known))}. Name the types alike. If your data labels only its own types, "
                "pass --set partial.types=per-file.",
                self.name,
            )

    def is_unrelated_to(self, gold: Sequence[Document]) -> bool:
        """Whether the two give the same words the same types hardly more often than chance would.

        They need share no text, only words. With too few of those, the answer is no.
        """
        counts = defaultdict[str, Counter[str | None]](Counter)
        for word, label in _typed_words(self.documents):
            counts[word][label] += 1
        marked = right = named = 0.0
        for word, label in _typed_words(document for document in gold if document.coverage.is_whole):
            if given := counts.get(word):
                marked += 1 - given[None] / given.total()
                right += given[label] / given.total() if label else 0
                named += label in self.types
        is_wrong = marked >= _FEWEST_WORDS_TO_JUDGE and right < _LEAST_PRECISION * marked
        return is_wrong or (named >= _FEWEST_WORDS_TO_JUDGE and right < _LEAST_RECALL * named)
