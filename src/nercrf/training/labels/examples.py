"""Training documents as pieces and, for each word, the tags that it may take."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from nercrf.chain.rows import Mask
from nercrf.core.coverage import SOME_MENTIONS
from nercrf.core.document import Document
from nercrf.core.errors import NercrfError
from nercrf.core.nesting import NestedTagSet, by_depth, outermost_first
from nercrf.core.tags import IGNORE, TagSet, WordSpan
from nercrf.decoding.allowed import allowed_tags
from nercrf.decoding.chains import ChainModel, Chains
from nercrf.text.alignment import Aligned, aligned
from nercrf.text.batches import Batch, collate
from nercrf.text.pieces import PieceEncoder, Pieces
from nercrf.text.windows import Window, stop_that_fits


@dataclass(frozen=True)
class Targets:
    """A batch's chains, padded for the torch layer. Further pieces of a word and special tokens are in no chain."""

    positions: NDArray[np.int64]
    """Where each word's first piece is in the flattened batch. Shape: (chains, words)."""
    labels: NDArray[np.int64]
    """A tag that each word may take, and -100 as padding. Shape: (chains, words)."""
    allowed: NDArray[np.bool_] | None
    """Present if some word may take several tags. Shape: (chains, words, tags)."""
    weights: NDArray[np.float32] | None = None
    """How much each chain counts, if not all count fully. Shape: (chains,)."""
    openings: NDArray[np.float32] | None = None
    """How many entities each tag starts, of the types of which only some mentions are marked. Shape: (chains, tags)."""
    rejections: tuple[NDArray[np.int64], NDArray[np.bool_]] | None = None
    """For each rejected span, its chain, and the allowed tags with that span marked too."""

    @classmethod
    def of(cls, chains: Chains, positions: NDArray[np.int64]) -> "Targets":
        allowed = chains.allowed
        assert allowed is not None
        is_partial = allowed.sum() > len(allowed)
        return cls(
            chains.padded(positions, 0),
            chains.padded(allowed.argmax(1), IGNORE),
            chains.padded(allowed, True) if is_partial else None,
        )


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
        self._weights = weights if any(weight != 1 for weight in weights) else ()
        self._model = ChainModel.build(tag_set, None, constrained=True, temperature=1.0)
        self.pieces: list[Pieces] = []
        self.chain_edges: list[NDArray[np.int32]] = []
        self._allowed_bits: list[NDArray[np.uint8]] = []
        self._sampled: list[list[bool]] = []
        self._rejections: list[list[tuple[int, Mask]]] = []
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
        self._sampled.append([document.coverage.has_some(label) for label in self.tag_set.types])
        self._rejections.append(list(self._refuted(document, allowed)))

    def _refuted(self, document: Document, allowed: Mask) -> Iterator[tuple[int, Mask]]:
        """For each rejected span that the labels allow, its sentence's first word, and the tags that would hold it."""
        for span in (span for span in document.coverage.rejected if span.label in self.tag_set.types):
            first, stop = self.chain_edges[-1][document.sentence_at(span.start) :][:2].tolist()
            marked = aligned(replace(document, entities=[span], coverage=SOME_MENTIONS))
            if not marked.cutting and marked.document.sentence_starts == document.sentence_starts:
                holding = (allowed & allowed_tags(marked, self.tag_set))[first:stop]
                if self._has_path([0, stop - first], holding).all():
                    yield first, holding

    def _first_words(self, window: Window) -> NDArray[np.int32]:
        edges = self.chain_edges[window.document]
        return edges[edges.searchsorted(window.first) : edges.searchsorted(window.stop)]

    def chains(self, windows: Sequence[Window]) -> Chains:
        """The windows' sentences, held to their labels. No path that the labels allow is preferred."""
        lengths = np.concatenate([np.diff(self._first_words(window), append=window.stop) for window in windows])
        bits = np.concatenate([self._allowed_bits[window.document][window.first : window.stop] for window in windows])
        allowed = np.unpackbits(bits, axis=1, count=len(self.tag_set)).astype(bool)
        return Chains(self._model, np.cumsum([0, *lengths]), np.zeros(allowed.shape, np.float32), allowed)

    def _with_guards(self, targets: Targets, windows: Sequence[Window]) -> Targets:
        """What keeps a model from finding entities wherever the labels are silent."""
        sentences = [(window.document, int(first)) for window in windows for first in self._first_words(window)]
        openings = np.array([self._sampled[document] for document, _ in sentences]) @ self.tag_set.openings.T
        refuted = [
            (row, np.pad(holding, ((0, targets.labels.shape[1] - len(holding)), (0, 0)), constant_values=True))
            for row, (document, first) in enumerate(sentences)
            for start, holding in self._rejections[document]
            if start == first
        ]
        rejections = (np.array([row for row, _ in refuted]), np.array([holding for _, holding in refuted]))
        return replace(
            targets,
            openings=openings.astype(np.float32) if openings.any() else None,
            rejections=rejections if refuted else None,
        )

    def batch(self, windows: Sequence[Window]) -> tuple[Batch, Targets]:
        batch, chains = collate(windows, self.pieces, self.encoder), self.chains(windows)
        targets = Targets.of(chains, np.flatnonzero(batch.is_scored))
        if self._weights:
            weights = [self._weights[window.document] for window in windows for _ in self._first_words(window)]
            targets = replace(targets, weights=np.array(weights, np.float32))
        return batch, targets if targets.allowed is None else self._with_guards(targets, windows)
