"""Training documents as pieces and, for each word, the tags that it may take."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nercrf.core.document import Document
from nercrf.core.settings import WordRule
from nercrf.core.tags import IGNORE, OUTSIDE, TagSet, WordSpan
from nercrf.text.alignment import Aligned, aligned
from nercrf.text.batches import Batch, collate
from nercrf.text.pieces import PieceEncoder, Pieces
from nercrf.text.segment import segmented
from nercrf.text.windows import Window, stop_that_fits


@dataclass(frozen=True)
class Targets:
    """A batch's labels, a row for each chain. Further pieces of a word and special tokens are in no chain."""

    positions: NDArray[np.int64]
    """Where each word's first piece is in the flattened batch. Shape: (chains, words)."""
    labels: NDArray[np.int64]
    """Rows of `TrainingSet.choices`, and -100 as padding. Shape: (chains, words)."""
    allowed: NDArray[np.bool_] | None
    """Present if some word may take several tags. Shape: (chains, words, tags)."""


def _chains(fitted: Aligned, pieces: Pieces, capacity: int) -> Iterable[tuple[int, int, list[WordSpan]]]:
    """The sentences, with one that no window can hold cut into parts, between entities where that is possible."""
    for first, stop, spans in fitted.by_sentence():
        begin, taken = first, 0
        while begin < stop:
            end, own = min(stop, stop_that_fits(pieces, begin, capacity)), []
            while taken < len(spans) and first + spans[taken].first < end:
                span_first, span_stop = first + spans[taken].first, first + spans[taken].stop
                if span_stop > end and span_first > begin:
                    end = span_first
                    break
                own.append(WordSpan(max(span_first, begin) - begin, min(span_stop, end) - begin, spans[taken].label))
                if span_stop > end:
                    break
                taken += 1
            yield begin, end, own
            begin = end


class TrainingSet:
    def __init__(
        self,
        documents: Iterable[Document],
        tag_set: TagSet,
        encoder: PieceEncoder,
        word_rule: WordRule,
        *,
        all_mentions_marked: bool = True,
    ) -> None:
        self.tag_set, self.encoder, self._all_mentions_marked = tag_set, encoder, all_mentions_marked
        self.pieces: list[Pieces] = []
        self.labels: list[NDArray[np.int16]] = []
        self.chain_edges: list[NDArray[np.int32]] = []
        # A word's label is a set of tags. The first sets hold one tag each, so that their ids are the tags' ids.
        self._choice_ids = {row.tobytes(): index for index, row in enumerate(np.eye(len(tag_set), dtype=bool))}
        self._marked_words = 0
        for document in documents:
            self._add(aligned(segmented(document, word_rule)))
        self.choices = np.array([np.frombuffer(row, bool) for row in self._choice_ids])

    @property
    def words(self) -> int:
        return sum(map(len, self.labels))

    @property
    def marked_share(self) -> float:
        return self._marked_words / self.words

    def _choice(self, allowed: NDArray[np.bool_]) -> int:
        return self._choice_ids.setdefault(allowed.tobytes(), len(self._choice_ids))

    def _add(self, fitted: Aligned) -> None:
        document = fitted.document
        if not document.words:
            return
        pieces = self.encoder.encode(document.word_texts)
        chains = list(_chains(fitted, pieces, self.encoder.capacity))
        labels = np.array(
            [tag for first, stop, spans in chains for tag in self.tag_set.encode(spans, stop - first)],
            np.int16,
        )
        if OUTSIDE in self.tag_set.tags:
            self._open_unmarked_words(fitted, labels)
        self._marked_words += sum(span.stop - span.first for span in fitted.spans)
        self.pieces.append(pieces)
        self.labels.append(labels)
        self.chain_edges.append(np.array([0, *(stop for _, stop, _ in chains)], np.int32))

    def _open_unmarked_words(self, fitted: Aligned, labels: NDArray[np.int16]) -> None:
        """Let the words outside all spans take any tag that the annotation does not rule out."""
        document, tags = fitted.document, self.tag_set.tags
        is_unmarked = labels == tags.index(OUTSIDE)
        complete = document.annotated_types if self._all_mentions_marked else frozenset()
        if complete is not None:
            possible = np.array([tag.label not in complete for tag in tags])
            labels[is_unmarked] = self._choice(possible)
            for span in fitted.spans:  # A marked entity ends where it is marked to.
                if span.stop < len(labels) and is_unmarked[span.stop]:
                    labels[span.stop] = self._choice(possible & ~self.tag_set.continuations[labels[span.stop - 1]])
        for start, end in document.unlabelled:
            words = slice(*document.words_between(start, end))
            labels[words][is_unmarked[words]] = self._choice(np.ones(len(tags), bool))
            # A B- or I- before an unknown word was read as a whole entity, which it need not be; nor one after it.
            for neighbour, roles in (
                (words.start - 1, {"S": "B", "E": "I"}),
                (words.stop, {"S": "E", "B": "I"}),
            ):
                if (
                    document.tokenized
                    and 0 <= neighbour < len(labels)
                    and not is_unmarked[neighbour]
                    and labels[neighbour] < len(tags)
                ):
                    own = tags[labels[neighbour]]
                    labels[neighbour] = self._choice(
                        np.array([tag in (own, (roles.get(own.role), own.label)) for tag in tags])
                    )

    def batch(self, windows: Sequence[Window]) -> tuple[Batch, Targets]:
        batch = collate(windows, self.pieces, self.encoder)
        chains = []
        for row, (window, columns) in enumerate(zip(windows, batch.first_pieces, strict=True)):
            edges = self.chain_edges[window.document]
            cuts = edges[edges.searchsorted(window.first, "right") : edges.searchsorted(window.stop)] - window.first
            own = np.stack(
                [
                    row * batch.input_ids.shape[1] + columns,
                    self.labels[window.document][window.first : window.stop],
                ]
            )
            chains += np.split(own, cuts, axis=1)
        shape = (len(chains), max(chain.shape[1] for chain in chains))
        positions, labels = np.zeros(shape, np.int64), np.full(shape, IGNORE, np.int64)
        for index, chain in enumerate(chains):
            positions[index, : chain.shape[1]], labels[index, : chain.shape[1]] = chain
        is_partial = labels.max() >= len(self.tag_set)
        return batch, Targets(positions, labels, self.choices[labels.clip(0)] if is_partial else None)
