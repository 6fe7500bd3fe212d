"""Training documents as pieces and, for each word, the tags that it may take."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nercrf.chain.rows import Mask
from nercrf.core.coverage import SOME_MENTIONS
from nercrf.core.document import Document
from nercrf.core.errors import NercrfError
from nercrf.core.nesting import NestedTagSet, by_depth, outermost_first
from nercrf.core.tags import TagSet, WordSpan
from nercrf.decoding.allowed import allowed_tags
from nercrf.decoding.chains import ChainModel, Chains
from nercrf.text.alignment import Aligned, aligned
from nercrf.text.pieces import PieceEncoder, Pieces
from nercrf.text.windows import Window, stop_that_fits


class Sentence(NamedTuple):
    """
    Attributes:
        weight: How much it counts.
        openings: How many entities each tag starts, of the types of which only some mentions are marked.
        rejections: For each rejected span, the allowed tags with that span marked too.
    """

    words: int
    weight: float
    openings: NDArray[np.float32]
    rejections: Sequence[Mask]


def _within_windows(fitted: Aligned, pieces: Pieces, capacity: int) -> Aligned:
    """With each sentence that no window can hold cut into parts, between entities where that is possible."""
    starts, opening = [], {word: span.first for span in reversed(fitted.spans) for word in range(span.first, span.stop)}
    for begin, stop in fitted.document.sentences():
        while begin < stop:
            starts.append(begin)
            end = min(stop, stop_that_fits(pieces, begin, capacity))
            begin = opening[end] if opening.get(end, 0) > begin else end
    parts = (
        WordSpan(first, stop, span.label)
        for span in fitted.spans
        for first, stop in pairwise(
            [span.first, *starts[bisect_right(starts, span.first) : bisect_left(starts, span.stop)], span.stop]
        )
    )
    return replace(fitted, document=replace(fitted.document, sentence_starts=starts), spans=outermost_first(parts))


class TrainingSet:
    def __init__(
        self,
        documents: Iterable[Document],
        tag_set: TagSet,
        encoder: PieceEncoder,
        weights: Sequence[float] = (),
    ) -> None:
        """The documents have words. `weights` says how much each counts."""
        self.tag_set, self.encoder = tag_set, encoder
        self._weights = weights
        self._model = ChainModel.build(tag_set, None, constrained=True, temperature=1.0)
        self.pieces: list[Pieces] = []
        self.chain_edges: list[NDArray[np.int32]] = []
        self._allowed_bits: list[NDArray[np.uint8]] = []
        self._openings: list[NDArray[np.float32]] = []
        self._openings_by_coverage: dict[tuple[bool, ...], NDArray[np.float32]] = {}
        self._rejections: dict[tuple[int, int], list[Mask]] = {}
        self.is_partial = False
        """Whether any word may take several tags."""
        self.inexpressible = 0
        """The inner spans that the tags lack. Cutting a long sentence can make such a stack."""
        for document in documents:
            self._add(aligned(document, nested=isinstance(tag_set, NestedTagSet)))

    def _has_path(self, edges: Sequence[int] | NDArray[np.int32], allowed: Mask) -> Mask:
        """For each word, whether its chain has one."""
        emissions = np.zeros(allowed.shape, np.float32)
        return Chains(self._model, np.array(edges, np.int64), emissions, allowed).best_paths() >= 0

    def _add(self, fitted: Aligned) -> None:
        self.pieces.append(self.encoder.encode(fitted.document.word_texts))
        fitted = _within_windows(fitted, self.pieces[-1], self.encoder.capacity)
        document, allowed = fitted.document, allowed_tags(fitted, self.tag_set)
        self.chain_edges.append(edges := np.array([*document.sentence_starts, len(document.words)], np.int32))
        # Labels are checked here, so that no step has to wait for a device to do it.
        has_path = self._has_path(edges, allowed)
        if isinstance(self.tag_set, NestedTagSet):
            self.inexpressible += len(self.tag_set.inexpressible(fitted.spans))
            if not has_path.all():
                self.inexpressible += sum(
                    not has_path[span.first] for layer in by_depth(fitted.spans)[1:] for span in layer
                )
                outer = replace(document, coverage=replace(document.coverage, outermost_only=True))
                allowed[~has_path] = allowed_tags(aligned(outer), self.tag_set)[~has_path]
        elif not has_path.all():
            file, line, _ = document.place_at(document.words[has_path.argmin()][0])
            raise NercrfError("no sequence of tags fits this sentence's labels. Complete or remove them.", file, line)
        self._allowed_bits.append(np.packbits(allowed, axis=1))
        self.is_partial |= bool(allowed.sum() > len(allowed))
        self._openings.append(self._openings_in(document))
        for first, holding in self._refuted(document, allowed):
            self._rejections.setdefault((len(self.pieces) - 1, first), []).append(holding)

    def _openings_in(self, document: Document) -> NDArray[np.float32]:
        is_sampled = tuple(map(document.coverage.has_some, self.tag_set.types))
        if is_sampled not in self._openings_by_coverage:
            self._openings_by_coverage[is_sampled] = (self.tag_set.openings @ np.array(is_sampled)).astype(np.float32)
        return self._openings_by_coverage[is_sampled]

    def _refuted(self, document: Document, allowed: Mask) -> Iterator[tuple[int, Mask]]:
        """For each rejected span that the labels allow, its sentence's first word, and the tags that would hold it."""
        for span in (span for span in document.coverage.rejected if span.label in self.tag_set.types):
            first, stop = self.chain_edges[-1][document.sentence_at(span.start) :][:2].tolist()
            marked = aligned(replace(document, entities=[span], coverage=SOME_MENTIONS))
            if not marked.cutting and marked.document.sentence_starts == document.sentence_starts:
                holding = (allowed & allowed_tags(marked, self.tag_set))[first:stop]
                if self._has_path([0, stop - first], holding).all():
                    yield first, holding

    def sentences(self, windows: Sequence[Window]) -> list[Sentence]:
        found = []
        for window in windows:
            index = window.document
            edges = self.chain_edges[index]
            first, last = edges.searchsorted([window.first, window.stop])
            weight = self._weights[index] if self._weights else 1.0
            for start, stop in pairwise(edges[first : last + 1].tolist()):
                rejections = self._rejections.get((index, start), ())
                found.append(Sentence(stop - start, weight, self._openings[index], rejections))
        return found

    def allowed(self, windows: Sequence[Window]) -> Mask:
        """The tags that each of the windows' words may take. Shape: (words, tags)."""
        bits = np.concatenate([self._allowed_bits[window.document][window.first : window.stop] for window in windows])
        return np.unpackbits(bits, axis=1, count=len(self.tag_set)).astype(bool)


Part = Callable[[], TrainingSet]
"""Makes some of the examples. Only one part is in memory at a time."""


@dataclass(frozen=True)
class Examples:
    """Where only some mentions are marked, `marking_rate` is their share."""

    parts: Sequence[Part]
    marking_rate: float = 0.0
