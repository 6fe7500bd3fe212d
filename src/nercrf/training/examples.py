"""Training documents as pieces and, for each word, the tags that it may take."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError
from nercrf.core.nesting import outermost_first
from nercrf.core.settings import WordRule
from nercrf.core.tags import IGNORE, TagSet, WordSpan
from nercrf.decoding.allowed import allowed_tags
from nercrf.decoding.chains import ChainModel, Chains
from nercrf.decoding.translation import Translation
from nercrf.text.alignment import Aligned, aligned
from nercrf.text.batches import Batch, collate
from nercrf.text.pieces import PieceEncoder, Pieces
from nercrf.text.segment import segmented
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
    marginals: NDArray[np.float32] | None = None
    """A teacher's probability of each tag. Shape: (chains, words, tags)."""
    counts: NDArray[np.float32] | None = None
    """How often the teacher expects each transition, then each start, then each end. Shape: (tags + 2, tags)."""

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
        word_rule: WordRule,
        *,
        all_mentions_marked: bool = True,
        teacher: tuple[Translation, list[NDArray[np.float32]]] | None = None,
    ) -> None:
        """`teacher` has emissions for the words of each document that has any."""
        self.tag_set, self.encoder, self._teacher = tag_set, encoder, teacher
        self._model = ChainModel.build(tag_set, None, constrained=True, temperature=1.0)
        self.pieces: list[Pieces] = []
        self.chain_edges: list[NDArray[np.int32]] = []
        self._allowed_bits: list[NDArray[np.uint8]] = []
        self.words = self._marked_words = self._open_words = 0
        for document in documents:
            fitted = aligned(segmented(document, word_rule), nested=len(tag_set.layers) > 1)
            if size := len(fitted.document.words):
                self.pieces.append(encoder.encode(fitted.document.word_texts))
                fitted = _within_windows(fitted, self.pieces[-1], encoder.capacity)
                allowed = allowed_tags(fitted, tag_set, all_mentions_marked=all_mentions_marked)
                self.chain_edges.append(np.array([*fitted.document.sentence_starts, size], np.int32))
                self._require_paths(fitted.document, self.chain_edges[-1], allowed)
                self._allowed_bits.append(np.packbits(allowed, axis=1))
                self.words += size
                if not all_mentions_marked or fitted.document.annotated_types == frozenset():
                    self._open_words += size
                    self._marked_words += len({word for span in fitted.spans for word in range(span.first, span.stop)})

    def _require_paths(self, document: Document, edges: NDArray[np.int32], allowed: NDArray[np.bool_]) -> None:
        """Labels are checked here, so that no step has to wait for a device to do it."""
        has_none = (
            Chains(self._model, edges.astype(np.int64), np.zeros(allowed.shape, np.float32), allowed).best_paths() < 0
        )
        if len(self.tag_set.layers) > 1:  # Cutting a long sentence can make a stack that the tags lack.
            allowed[has_none] = True
        elif has_none.any():
            file, line, _ = document.place_at(document.words[has_none.argmax()][0])
            raise NercrfError("no sequence of tags fits this sentence's labels. Complete or remove them.", file, line)

    @property
    def marked_share(self) -> float:
        """Of the words in documents that leave mentions unmarked."""
        return self._marked_words / max(1, self._open_words)

    def chains(self, windows: Sequence[Window]) -> Chains:
        """The windows' sentences, held to their labels. No path that the labels allow is preferred."""
        edges = [0]
        for window in windows:
            sentence_edges = self.chain_edges[window.document]
            stops = sentence_edges[
                sentence_edges.searchsorted(window.first, "right") : sentence_edges.searchsorted(window.stop, "right")
            ]
            edges += (stops - window.first + edges[-1]).tolist()
        bits = np.concatenate([self._allowed_bits[window.document][window.first : window.stop] for window in windows])
        allowed = np.unpackbits(bits, axis=1, count=len(self.tag_set)).astype(bool)
        return Chains(self._model, np.array(edges), np.zeros(allowed.shape, np.float32), allowed)

    def batch(self, windows: Sequence[Window]) -> tuple[Batch, Targets]:
        batch = collate(windows, self.pieces, self.encoder)
        width = batch.input_ids.shape[1]
        positions = np.concatenate(
            [row * width + columns for row, columns in enumerate(batch.first_pieces)], dtype=np.int64
        )
        chains = self.chains(windows)
        if self._teacher is None:
            return batch, Targets.of(chains, positions)
        translation, emissions = self._teacher
        scores = np.concatenate([emissions[window.document][window.first : window.stop] for window in windows])
        marginals, counts = (
            expectation.astype(np.float32) for expectation in translation.expectations(chains.edges, scores)
        )
        return batch, replace(Targets.of(chains, positions), marginals=chains.padded(marginals, 0), counts=counts)
