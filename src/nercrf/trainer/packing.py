"""Putting windows into the rows of a batch."""

import bisect
import random
from collections.abc import Sequence
from operator import attrgetter

from nercrf.text.batches import by_length
from nercrf.text.pieces import PieceEncoder
from nercrf.text.windows import Window

Row = list[Window]
Rows = list[Row]
"""One batch."""


def windows_in(batch: Rows) -> list[Window]:
    return [window for row in batch for window in row]


def packed_size(encoder: PieceEncoder, budget: int) -> tuple[int, int]:
    """The rows of a packed batch, and their length. Together they use up the budget, and each holds any window."""
    window = encoder.capacity + encoder.specials
    rows = max(1, budget // window)
    return rows, max(window, budget // rows)


def packed(windows: Sequence[Window], encoder: PieceEncoder, budget: int, generator: random.Random) -> list[Rows]:
    """Longest first, each window goes into the row that it fills best. The rows are then dealt out at random."""
    rows_in_a_batch, length = packed_size(encoder, budget)
    rows: Rows = []
    rooms: list[tuple[int, int]] = []
    for window in sorted(windows, key=attrgetter("size"), reverse=True):
        size = window.size + encoder.specials
        best = bisect.bisect_left(rooms, (size, 0))
        if best < len(rooms):
            room, index = rooms.pop(best)
        else:
            room, index = length, len(rows)
            rows.append([])
        rows[index].append(window)
        bisect.insort(rooms, (room - size, index))
    generator.shuffle(rows)
    return [rows[first : first + rows_in_a_batch] for first in range(0, len(rows), rows_in_a_batch)]


def grouped(windows: Sequence[Window], encoder: PieceEncoder, budget: int, generator: random.Random) -> list[Rows]:
    """Each window has a row to itself, among others of about its length."""
    groups = by_length(windows, encoder, budget)
    generator.shuffle(groups)
    return [[[window] for window in group] for group in groups]
