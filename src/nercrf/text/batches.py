"""Rows of similar length, padded into arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from nercrf.text.pieces import FIRST_BIT, ID_BITS, SHAPE_SHIFT, PieceEncoder, Pieces
from nercrf.text.windows import Window


@dataclass(frozen=True)
class Batch:
    """The arrays are (rows, length), padded on the right."""

    input_ids: NDArray[np.int64]
    attention_mask: NDArray[np.int64]
    shape_ids: NDArray[np.int64]
    windows: Sequence[Window]
    is_scored: NDArray[np.bool_]
    """The first piece of each word that a row scores. Every other piece is a hole."""

    def halves(self) -> list["Batch"]:
        middle = len(self.input_ids) // 2
        return [Batch(*(array[rows] for array in vars(self).values())) for rows in (slice(middle), slice(middle, None))]


def by_length(
    windows: Iterable[Window], encoder: PieceEncoder, budget: int, least_fill: float = 0.0
) -> list[list[Window]]:
    """Groups, longest rows first, of at most `budget` pieces with padding; or of one row that is longer.

    A group that has a quarter of its budget takes no row under `least_fill` of its width. With 1, none is padded.
    """
    specials = encoder.specials
    groups: list[list[Window]] = []
    filled, width = budget, 1
    for window in sorted(windows, key=attrgetter("size"), reverse=True):
        is_too_short = window.size + specials < least_fill * width and (least_fill == 1 or filled >= budget / 4)
        if filled + width > budget or is_too_short:
            groups.append([])
            filled, width = 0, window.size + specials
        groups[-1].append(window)
        filled += width
    return groups


def collate(windows: Sequence[Window], documents: Sequence[Pieces], encoder: PieceEncoder) -> Batch:
    lead, trail = len(encoder.prefix), len(encoder.suffix)
    _, firsts, _, scored_firsts, scored_stops, sizes = np.array([*chain(*windows)]).reshape(-1, 6).T[..., None]
    columns = np.arange(-lead, sizes.max() + trail)
    # Padding is masked out, so its id is immaterial, and a tokenizer need not have a pad token.
    codes = np.zeros((len(windows), len(columns)), np.int64)
    codes[:, :lead] = encoder.prefix
    np.put_along_axis(codes, lead + sizes + np.arange(trail), encoder.suffix, 1)
    for row, (document, first, _, _, _, size) in zip(codes, windows, strict=True):
        origin = documents[document].starts.item(first)
        row[lead : lead + size] = documents[document].codes[origin : origin + size]
    words = firsts - 1 + (is_first := codes >= FIRST_BIT).cumsum(1)
    return Batch(
        codes & ID_BITS,
        (columns < sizes + trail).astype(np.int64),
        (codes & ~FIRST_BIT) >> SHAPE_SHIFT,
        windows,
        is_first & (scored_firsts <= words) & (words < scored_stops),
    )
