"""The best path of each sequence."""

import numpy as np

from nercrf.chain.compiling import kernel, step
from nercrf.chain.rows import Floats, Integers, Mask, gather, longest, padded_width, row_max
from nercrf.chain.simd import BLOCK, LANES, lane_sum, load, max_plus_block, splat, store

MASKED = -100
"""In a path, a position under the mask."""
NO_PATH = -1
"""In a path, every unmasked position of a sequence in which no path has a finite score."""


@step
def _best_source(best: Floats, position: int, arriving: Floats, target: int) -> int:
    """The tag at `position` from which `target` is best reached. Finding it again is cheaper than storing all."""
    winner, highest = NO_PATH, -np.inf
    for source in range(arriving.shape[1]):
        score = best[position, source] + arriving[target, source]
        if score > highest:
            winner, highest = source, score
    return winner


@kernel
def best_paths(
    emissions: Floats,
    mask: Mask,
    edges: Integers,
    start: Floats,
    transitions: Floats,
    end: Floats,
    paths: Integers,
    first_row: int,
    stop_row: int,
) -> None:
    length, tags = longest(edges), emissions.shape[1]
    width, dtype = padded_width(tags), transitions.dtype
    leaving = np.full((tags + 1, width), -np.inf, dtype)
    arriving = np.empty((tags + 1, tags), dtype)
    for source in range(tags):
        leaving[tags, source], arriving[tags, source] = start[source], end[source]
        for target in range(tags):
            leaving[source, target] = arriving[target, source] = transitions[source, target]

    positions = np.empty(length, np.int64)
    scores, best = np.full((length, width), -np.inf, dtype), np.empty((length, width), dtype)
    for row in range(first_row, stop_row):
        count = gather(emissions, mask, edges[row], edges[row + 1], positions, scores)
        total = splat(best, 0.0)  # A maximum skips NaN, and a sum does not.
        for position in range(count):
            here = position * width
            if position:
                for column in range(0, width, BLOCK):
                    max_plus_block(best, here + column, best, here - width, 1, tags, leaving, column)
            else:
                for lane in range(0, width, LANES):
                    store(best, lane, load(leaving, tags * width + lane))
            for at in range(here, here + width, LANES):
                store(best, at, load(best, at) + load(scores, at))
            # Scores that stay near zero keep their precision however long the sequence is.
            highest = splat(best, row_max(best, position))
            for at in range(here, here + width, LANES):
                store(best, at, load(best, at) - highest)
                total = total + load(best, at)
        paths[edges[row] : edges[row + 1]].fill(MASKED)
        tag = NO_PATH if np.isnan(lane_sum(total)) else tags
        for position in range(count - 1, -1, -1):
            if tag != NO_PATH:
                tag = _best_source(best, position, arriving, tag)
            paths[positions[position]] = tag
