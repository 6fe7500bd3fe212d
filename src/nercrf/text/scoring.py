"""From documents to batches, and from each batch's scores back to a row for each word."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from nercrf.core.document import Document
from nercrf.core.settings import TaggingSettings
from nercrf.text.batches import by_length, collate
from nercrf.text.pieces import PieceEncoder
from nercrf.text.windows import Window, overlapping_windows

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
        pieces, windows = [encoder.encode(document.word_texts) for document in documents], list[Window]()
        for index, document in enumerate(documents):
            for first, stop in document.sentences() if settings.context == "sentence" else [(0, len(document.words))]:
                windows += overlapping_windows(index, pieces[index], first, stop, encoder.capacity, settings.overlap)
        self._sizes = [len(document.words) for document in documents]
        self.batches = [collate(rows, pieces, encoder) for rows in by_length(windows, encoder, budget, least_fill)]

    def by_word(self, results: Iterable[NDArray[np.float32]], width: int) -> list[NDArray[np.float32]]:
        """Each batch's result is (rows, length, width), and each document's (words, width)."""
        joined = [np.empty((size, width), np.float32) for size in self._sizes]
        for batch, result in zip(self.batches, results, strict=True):
            for window, row, columns in zip(batch.windows, result, batch.first_pieces, strict=True):
                joined[window.document][window.own_first : window.own_stop] = row[columns]
        return joined
