"""Exact probabilities of segments.

Each tag belongs to a group, or to none (-1), and `joins[i, j]` says whether tag j after tag i carries a segment
on. A segment is a longest run of joined tags. Its probability sums over every path that has exactly that run.
"""

import math

import numpy as np

from nercrf.chain.compiling import kernel, step
from nercrf.chain.rows import Floats, Integers, Mask


@step
def _opening(alphas: Floats, emissions: Floats, transitions: Floats, joins: Mask, position: int, tag: int) -> float:
    """Given `tag` at `position`, the probability that it opens a segment."""
    if position == 0:
        return 1.0
    share = 0.0
    for source in range(len(joins)):
        if not joins[source, tag]:
            score = alphas[position - 1, source] + transitions[source, tag] + emissions[position, tag]
            share += math.exp(score - alphas[position, tag])
    return share


@kernel
def likely_segments(
    emissions: Floats,
    transitions: Floats,
    alphas: Floats,
    betas: Floats,
    log_partition: float,
    groups: Integers,
    joins: Mask,
    searches: Integers,
    threshold: float,
) -> list[tuple[int, int, int, float]]:
    """(first, stop, group, probability) of segments, for each (first, stop, group) in `searches`.

    A search whose `stop` is -1 finds the segments of every length that reach `threshold`, which is above zero.
    """
    length, tags = emissions.shape
    found = []
    # For each tag, the probability of having it here within a segment that opened at `first`.
    running, advanced = np.empty(tags), np.empty(tags)
    for search in range(len(searches)):
        first, wanted_stop, group = searches[search, 0], searches[search, 1], searches[search, 2]
        for tag in range(tags):
            running[tag] = math.exp(alphas[first, tag] + betas[first, tag] - log_partition) * (groups[tag] == group)
            if running[tag] > 0:
                running[tag] *= _opening(alphas, emissions, transitions, joins, first, tag)
        for stop in range(first + 1, length + 1):
            closed, still_open = 0.0, 0.0
            advanced.fill(0)
            for tag in range(tags):
                if not running[tag] > 0:
                    continue
                if stop == length:
                    closed += running[tag]
                    continue
                for target in range(tags):
                    ahead = transitions[tag, target] + emissions[stop, target] + betas[stop, target]
                    mass = running[tag] * math.exp(ahead - betas[stop - 1, tag])
                    if joins[tag, target]:
                        advanced[target] += mass
                        still_open += mass
                    else:
                        closed += mass
            if stop == wanted_stop or (wanted_stop < 0 and closed >= threshold):
                found.append((first, stop, group, min(closed, 1.0)))
            if stop == wanted_stop or (wanted_stop < 0 and still_open < threshold):
                break
            running, advanced = advanced, running
    return found
