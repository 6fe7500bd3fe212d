"""The exact n best paths of one sequence."""

import numpy as np

from nercrf.chain.compiling import kernel, step
from nercrf.chain.rows import Floats, Integers


@step
def _merge(ranked: Floats, onward: Floats, taken: Integers, scores: Floats, origins: Integers) -> None:
    """Merge the sorted lists `ranked[tag] + onward[tag]` into their best few, noting each one's tag and rank."""
    tags, size = ranked.shape
    for tag in range(tags):
        taken[tag] = 0
    for rank in range(size):
        winner, highest = 0, -np.inf
        for tag in range(tags):
            if ranked[tag, taken[tag]] + onward[tag] > highest:
                winner, highest = tag, ranked[tag, taken[tag]] + onward[tag]
        scores[rank], origins[rank] = highest, winner * size + taken[winner]
        taken[winner] += 1


@kernel
def ranked_paths(
    emissions: Floats, start: Floats, transitions: Floats, end: Floats, size: int
) -> tuple[Integers, Floats]:
    """`size` paths and their scores, best first. Where there are fewer, the rest score -inf."""
    length, tags = emissions.shape
    ranked, merged = np.full((tags, size), -np.inf), np.empty((tags, size))
    origins, taken = np.empty((length, tags, size), np.int64), np.empty(tags, np.int64)
    for tag in range(tags):
        ranked[tag, 0] = start[tag] + emissions[0, tag]
    for position in range(1, length):
        for tag in range(tags):
            _merge(ranked, transitions[:, tag], taken, merged[tag], origins[position, tag])
            for rank in range(size):
                merged[tag, rank] += emissions[position, tag]
        ranked, merged = merged, ranked
    scores, last = np.empty(size), np.empty(size, np.int64)
    _merge(ranked, end, taken, scores, last)
    paths = np.empty((size, length), np.int64)
    for rank in range(size):
        origin = last[rank]
        for position in range(length - 1, -1, -1):
            paths[rank, position] = origin // size
            origin = origins[position, origin // size, origin % size]
    return paths, scores
