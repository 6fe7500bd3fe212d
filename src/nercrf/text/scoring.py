"""From documents to batches, and from each batch's scores back to a row for each word."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, chain, pairwise

import numpy as np
from numpy.typing import NDArray

from nercrf.core.document import Document
from nercrf.core.settings import TaggingSettings
from nercrf.text.batches import by_length, collate
from nercrf.text.pieces import PieceEncoder
from nercrf.text.windows import overlapping_windows

# Less text than fills many batches, as in a server's round, is better run in smaller batches than padded.
LEAST_ROW_FILL = 0.9


class WordBatches:
    def __init__(
        self,
        documents: Sequence[Document],
        encoder: PieceEncoder,
        settings: TaggingSettings,
        budget: int,
        least_fill: float = LEAST_ROW_FILL,
    ) -> None:
        """`budget` is the most pieces in a batch."""
        # The documents are encoded as one run of words, which no window crosses from one to the next.
        pieces = encoder.encode([*chain.from_iterable(document.word_texts for document in documents)])
        self._edges = [0, *accumulate(len(document.words) for document in documents)]
        cuts = (
            origin + start
            for origin, document in zip(self._edges, documents, strict=False)
            for start in (document.sentence_starts if settings.context == "sentence" else [0])
        )
        windows = [
            window
            for first, stop in pairwise([*cuts, self._edges[-1]])
            for window in overlapping_windows(0, pieces, first, stop, encoder.capacity, settings.overlap)
        ]
        self.batches = [collate(rows, [pieces], encoder) for rows in by_length(windows, encoder, budget, least_fill)]

    def by_word(self, results: Iterable[NDArray[np.float32]], width: int) -> list[NDArray[np.float32]]:
        """Each batch's result has a row for each word that it scores, and each document's one for each of its words."""
        joined = np.empty((self._edges[-1], width), np.float32)
        for batch, result in zip(self.batches, results, strict=True):
            firsts = np.array([window.own_first for window in batch.windows])
            joined[(firsts[:, None] - 1 + batch.is_scored.cumsum(1))[batch.is_scored]] = result
        return [joined[first:stop] for first, stop in pairwise(self._edges)]
