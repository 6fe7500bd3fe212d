"""Cutting documents into the rows that the backbone sees."""

from typing import NamedTuple

from nercrf.text.pieces import Pieces


class Window(NamedTuple):
    """Words `first` to `stop` of a document. It scores those from `own_first` to `own_stop`; the rest are context."""

    document: int
    first: int
    stop: int
    own_first: int
    own_stop: int
    size: int
    """In pieces, without special tokens."""


def stop_that_fits(pieces: Pieces, first: int, capacity: int) -> int:
    """One past the last word that fits in a row which starts at word `first`."""
    return int(pieces.starts.searchsorted(pieces.starts[first] + capacity, "right")) - 1


def whole_window(document: int, pieces: Pieces, first: int, stop: int) -> Window:
    return Window(document, first, stop, first, stop, int(pieces.starts[stop] - pieces.starts[first]))


def overlapping_windows(
    document: int, pieces: Pieces, first: int, stop: int, capacity: int, overlap: int
) -> list[Window]:
    """Windows over words `first` to `stop`. Each word is owned by the one in which it is furthest from a cut."""
    if first < stop and (size := pieces.starts.item(stop) - pieces.starts.item(first)) <= capacity:
        return [Window(document, first, stop, first, stop, size)]
    starts, overlap = pieces.starts, min(overlap, capacity // 2)
    windows, own_first = [], first
    while own_first < stop:
        end = own_stop = next_first = min(stop, stop_that_fits(pieces, first, capacity))
        if end < stop:
            # The next window starts early for the overlap, but must still reach a word further than this one.
            next_first = int(starts.searchsorted(max(starts[end] - overlap, starts[end + 1] - capacity)))
            own_stop = max(own_first + 1, int(starts.searchsorted((starts[next_first] + starts[end]) // 2)))
        windows.append(Window(document, first, end, own_first, own_stop, int(starts[end] - starts[first])))
        first, own_first = next_first, own_stop
    return windows
