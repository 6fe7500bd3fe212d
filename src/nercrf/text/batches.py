"""Rows of similar length, padded into arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nercrf.text.pieces import PieceEncoder, Pieces
from nercrf.text.windows import Window


@dataclass(frozen=True)
class Batch:
    """The arrays are (rows, length), padded on the right."""

    input_ids: NDArray[np.int64]
    attention_mask: NDArray[np.int64]
    shape_ids: NDArray[np.int64]
    windows: Sequence[Window]
    first_pieces: Sequence[NDArray[np.int32]]
    """For each row, the column of the first piece of each word that it owns. Every other column is a hole."""

    def halves(self) -> list["Batch"]:
        middle = len(self.input_ids) // 2
        return [Batch(*(array[rows] for array in vars(self).values())) for rows in (slice(middle), slice(middle, None))]


def by_length(
    windows: Iterable[Window], encoder: PieceEncoder, budget: int, least_fill: float = 0.0
) -> list[list[Window]]:
    """Groups, longest rows first, of at most `budget` pieces with padding; or of one row that is longer.

    A group that has a quarter of its budget takes no row under `least_fill` of its width. With 1, none is padded.
    """
    specials = len(encoder.prefix) + len(encoder.suffix)
    groups: list[list[Window]] = []
    for window in sorted(windows, key=lambda window: -window.size):
        rows, width = (len(groups[-1]), groups[-1][0].size + specials) if groups else (0, 0)
        is_too_short = (least_fill == 1 or rows * width >= budget / 4) and window.size + specials < least_fill * width
        if groups and (rows + 1) * width <= budget and not is_too_short:
            groups[-1].append(window)
        else:
            groups.append([window])
    return groups


def collate(windows: Sequence[Window], documents: Sequence[Pieces], encoder: PieceEncoder) -> Batch:
    lead, trail = len(encoder.prefix), len(encoder.suffix)
    # Padding is masked out, so its id is immaterial, and a tokenizer need not have a pad token.
    ids, mask, shapes = np.zeros((3, len(windows), lead + max(w.size for w in windows) + trail), np.int64)
    ids[:, :lead] = encoder.prefix
    first_pieces = []
    for row, window in enumerate(windows):
        pieces, end = documents[window.document], lead + window.size
        origin = pieces.starts[window.first]
        ids[row, lead:end] = pieces.ids[origin : origin + window.size]
        shapes[row, lead:end] = pieces.shapes[origin : origin + window.size]
        ids[row, end : end + trail] = encoder.suffix
        mask[row, : end + trail] = 1
        first_pieces.append(pieces.starts[window.own_first : window.own_stop] - origin + lead)
    return Batch(ids, mask, shapes, windows, first_pieces)
