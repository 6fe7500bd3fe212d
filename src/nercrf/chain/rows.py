"""Steps that the vectorised kernels share: closing a sequence's holes and padding its rows.

A batch is ragged: its emissions are (positions, tags), and sequence i holds positions `edges[i]` to `edges[i + 1]`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nercrf.chain.compiling import step
from nercrf.chain.simd import LANES, lane_max, load, maximum

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]


@step
def padded_width(tags: int) -> int:
    return (tags + LANES - 1) // LANES * LANES


@step
def longest(edges: Integers) -> int:
    length = 0
    for row in range(len(edges) - 1):
        length = max(length, edges[row + 1] - edges[row])
    return length


@step
def gather(emissions: Floats, mask: Mask, first: int, stop: int, positions: Integers, padded: Floats) -> int:
    """Copy a sequence's unmasked emissions to the top of `padded`, note their positions, and count them."""
    count = 0
    for position in range(first, stop):
        if mask[position]:
            positions[count] = position
            for tag in range(emissions.shape[1]):
                padded[count, tag] = emissions[position, tag]
            count += 1
    return count


@step
def row_max(padded: Floats, row: int) -> Any:
    width = padded.shape[1]
    best = load(padded, row * width)
    for at in range(row * width + LANES, (row + 1) * width, LANES):
        best = maximum(best, load(padded, at))
    return lane_max(best)
