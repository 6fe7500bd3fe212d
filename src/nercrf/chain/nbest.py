"""The exact n best paths of each sequence."""

import numpy as np
from numpy.typing import NDArray

from nercrf.chain.compiling import kernel, step
from nercrf.chain.rows import Floats, Integers, longest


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
    emissions: Floats, edges: Integers, start: Floats, transitions: Floats, end: Floats, size: int
) -> tuple[NDArray[np.int32], Floats]:
    """The `size` best paths, (size, positions), and their scores, (sequences, size). Those that lack score -inf."""
    tags = emissions.shape[1]
    ranked, merged = np.empty((tags, size)), np.empty((tags, size))
    origins, taken = np.empty((longest(edges), tags, size), np.int64), np.empty(tags, np.int64)
    paths, scores = np.empty((size, len(emissions)), np.int32), np.empty((len(edges) - 1, size))
    last = np.empty(size, np.int64)
    for row in range(len(edges) - 1):
        first, length = edges[row], edges[row + 1] - edges[row]
        ranked.fill(-np.inf)
        for tag in range(tags):
            ranked[tag, 0] = start[tag] + emissions[first, tag]
        for position in range(1, length):
            for tag in range(tags):
                _merge(ranked, transitions[:, tag], taken, merged[tag], origins[position, tag])
                for rank in range(size):
                    merged[tag, rank] += emissions[first + position, tag]
            ranked, merged = merged, ranked
        _merge(ranked, end, taken, scores[row], last)
        for rank in range(size):
            origin = last[rank]
            for position in range(length - 1, -1, -1):
                paths[rank, first + position] = origin // size
                origin = origins[position, origin // size, origin % size]
    return paths, scores
