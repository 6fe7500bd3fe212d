"""Adding weaker evidence to a document's labels. Every source of labels goes through here, the most trusted first."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Protocol

from nercrf.core.coverage import BLANK, NO_TYPES
from nercrf.core.document import Document
from nercrf.core.nesting import has_nesting
from nercrf.core.span import Span, SpanIndex


class LabelSource(Protocol):
    """Patterns, a model, weak labels, or the likeness of names."""

    @property
    def types(self) -> frozenset[str]: ...

    @property
    def fingerprint(self) -> str: ...

    def label(self, documents: Sequence[Document]) -> list[Document]:
        """The documents, which have words, each with this source's entities and a coverage of what it speaks for."""


def _is_grown(match: Span, name: Span) -> bool:
    """A listed name may be part of a longer one, as "Clinton" is of "Bill Clinton". A person's span is final."""
    return match.from_pattern and match.label == name.label and name.start <= match.start < match.end <= name.end


def complete(known: Document, weaker: Document, *, nested: bool) -> Document:
    """`known`, with what `weaker` says of the same text wherever the labels of `known` are silent."""
    coverage, marked = known.coverage, SpanIndex(known.entities)
    gaps, rejected = SpanIndex(Span(*gap, "") for gap in coverage.open_ranges), {span.key for span in coverage.rejected}

    def is_open(span: Span) -> bool:
        words = known.words[slice(*known.words_between(span.start, span.end))]
        is_silent = not coverage.has_all(span.label) or (words and all(gaps.overlapping(*word) for word in words))
        return bool(is_silent) and span.key not in rejected

    added, grown, doubtful = [], set[Span](), list(filter(is_open, weaker.coverage.doubtful))
    for span in filter(is_open, weaker.entities):
        rivals = marked.overlapping(span.start, span.end)
        rivals = [rival for rival in rivals if not (nested and rival.label != span.label and rival.nests_with(span))]
        if all(_is_grown(rival, span) for rival in rivals):
            added.append(span)
            grown.update(rivals)
        elif not any(rival.label == span.label or rival.key[:2] == span.key[:2] for rival in rivals):
            doubtful.append(span)  # Its other words may yet be an entity.
    is_flat_guess = weaker.coverage.outermost_only and coverage.all_of == NO_TYPES and not has_nesting(known)
    coverage = replace(
        coverage.with_types_of(weaker.coverage),
        doubtful=(*coverage.doubtful, *doubtful),
        outermost_only=coverage.outermost_only or (nested and is_flat_guess),
    )
    return replace(known, entities=[*(span for span in known.entities if span not in grown), *added], coverage=coverage)


def completed(documents: Sequence[Document], sources: Iterable[LabelSource], *, nested: bool) -> list[Document]:
    """`sources` has the most trusted first."""
    for source in sources:
        guesses = source.label(documents)
        documents = [complete(known, guess, nested=nested) for known, guess in zip(documents, guesses, strict=True)]
    return list(documents)


def blank(document: Document) -> Document:
    return replace(document, entities=[], coverage=BLANK)
