"""Fitting character spans to words, for training and for tag formats.

The rule: a word is split where a span's edge cuts it; a sentence break inside a span is removed; and of spans
that overlap, the longest is kept (the earliest, on a tie). With nesting, only spans that cross give way.
"""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, replace
from itertools import pairwise

from nercrf.core.document import Document
from nercrf.core.span import Span
from nercrf.core.tags import WordSpan
from nercrf.text.segment import with_words_cut


@dataclass(frozen=True)
class Aligned:
    document: Document
    spans: list[WordSpan]
    cutting: list[Span]
    """Spans for which a word was split."""
    dropped: list[Span]
    """Spans that lost to a longer one, or that hold no word."""

    def by_sentence(self) -> list[tuple[int, int, list[WordSpan]]]:
        """Each sentence's first word, its stop, and its spans counted from its first word."""
        firsts = [span.first for span in self.spans]
        return [
            (
                first,
                stop,
                [
                    WordSpan(span.first - first, span.stop - first, span.label)
                    for span in self.spans[bisect_left(firsts, first) : bisect_left(firsts, stop)]
                ],
            )
            for first, stop in self.document.sentences()
        ]


def cuts_word(document: Document, offset: int) -> bool:
    first, stop = document.words_between(offset, offset)
    return stop > first


def _without_overlaps(document: Document) -> tuple[list[Span], list[Span]]:
    taken = bytearray(len(document.text))
    kept: list[Span] = []
    dropped: list[Span] = []
    for span in sorted(document.entities, key=lambda span: span.start - span.end):
        first, stop = document.words_between(span.start, span.end)
        # Longer spans come first, so any that overlaps this one covers one of its ends.
        if first == stop or taken[span.start] or taken[span.end - 1]:
            dropped.append(span)
        else:
            taken[span.start : span.end] = b"\1" * (span.end - span.start)
            kept.append(span)
    return sorted(kept, key=lambda span: span.start), dropped


def _without_crossings(document: Document) -> tuple[list[Span], list[Span]]:
    kept, dropped = dict[tuple[int, int, str], Span](), []
    owners: list[Span | None] = [None] * len(document.text)  # The innermost kept span over each character.
    for span in sorted(document.entities, key=lambda span: span.start - span.end):
        first, stop = document.words_between(span.start, span.end)
        if first == stop or owners[span.start] is not owners[span.end - 1]:
            dropped.append(span)
        else:
            owners[span.start : span.end] = [kept.setdefault(span.key, span)] * (span.end - span.start)
    return sorted(kept.values(), key=lambda span: (span.start, -span.end, span.label)), dropped


def with_words_at(document: Document, spans: list[Span]) -> Document:
    """The document with its words split at the edges of `spans`."""
    cuts = sorted({edge for span in spans for edge in (span.start, span.end)})
    parts = (
        list(pairwise([start, *cuts[bisect_right(cuts, start) : bisect_left(cuts, end)], end]))
        for start, end in document.words
    )
    return with_words_cut(document, parts) if cuts else document


def aligned(document: Document, *, nested: bool = False) -> Aligned:
    """Align the entities of a document that has words."""
    kept, dropped = (_without_crossings if nested else _without_overlaps)(document)
    cutting = [span for span in kept if cuts_word(document, span.start) or cuts_word(document, span.end)]
    document = with_words_at(document, cutting)
    spans = [WordSpan(*document.words_between(span.start, span.end), span.label) for span in kept]
    inside = {word for span in spans for word in range(span.first + 1, span.stop)}
    starts = [start for start in document.sentence_starts if start not in inside]
    return Aligned(replace(document, entities=kept, sentence_starts=starts), spans, cutting, dropped)
