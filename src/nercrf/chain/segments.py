"""Exact probabilities of segments.

Each tag belongs to a group, or to none (-1), and `joins[i, j]` says whether tag j after tag i carries a segment
on. A segment is a longest run of joined tags. Its probability sums over every path that has exactly that run.
There are groups and joins for each of several layers, which share the forward and backward scores.
"""

import math

import numpy as np

from nercrf.chain.compiling import kernel, step
from nercrf.chain.logspace import forward_backward, tempered
from nercrf.chain.rows import Floats, Integers, Mask


@step
def _opening(alphas: Floats, emissions: Floats, transitions: Floats, joins: Mask, position: int, tag: int) -> float:
    """Given `tag` at `position`, the probability that it opens a segment. Few steps join, so those are summed."""
    share = 1.0
    for source in range(len(joins) if position else 0):
        if joins[source, tag]:
            score = alphas[position - 1, source] + transitions[source, tag] + emissions[position, tag]
            share -= math.exp(score - alphas[position, tag])
    return max(share, 0.0)


@step
def _extend(
    running: Floats, betas: Floats, emissions: Floats, transitions: Floats, joins: Mask, stop: int, advanced: Floats
) -> tuple[float, float]:
    """Of the mass in an open segment before `stop`, how much ends there, and how much goes on into `advanced`."""
    held, still_open = 0.0, 0.0
    advanced.fill(0)
    for tag in range(len(running)):
        if not running[tag] > 0:
            continue
        held += running[tag]
        for target in range(len(running) if stop < len(emissions) else 0):
            if joins[tag, target]:
                ahead = transitions[tag, target] + emissions[stop, target] + betas[stop, target]
                mass = running[tag] * math.exp(ahead - betas[stop - 1, tag])
                advanced[target] += mass
                still_open += mass
    return min(max(held - still_open, 0.0), 1.0), still_open


@kernel
def likely_segments(
    emissions: Floats,
    edges: Integers,
    temperature: float,
    start: Floats,
    transitions: Floats,
    end: Floats,
    leaving: Floats,
    arriving: Floats,
    shift: float,
    groups: Integers,
    joins: Mask,
    wanted: Integers,
    threshold: float,
) -> list[tuple[int, int, int, float]]:
    """(first, stop, group, probability) for each (first, stop, group) in `wanted`, which is sorted by first,
    and within that for each layer.

    With a `threshold` above zero, for every segment that reaches it instead. Positions count through the batch.
    """
    tags, taken, found = emissions.shape[1], 0, []
    # For each tag, the probability of having it here within a segment that opened at `first`.
    running, advanced, masses = np.empty(tags), np.empty(tags), np.empty((len(groups), tags + 1))
    for row in range(len(edges) - 1):
        origin, limit = edges[row], edges[row + 1]
        searches = []
        while taken < len(wanted) and wanted[taken, 0] < limit:
            for layer in range(len(groups)):
                searches.append((wanted[taken, 0] - origin, wanted[taken, 1] - origin, wanted[taken, 2], layer))
            taken += 1
        if not searches and threshold == 0:
            continue
        scores = tempered(emissions, origin, limit, temperature)
        alphas, betas, total = forward_backward(scores, start, transitions, end, leaving, arriving, shift)
        for first in range(len(scores) if threshold else 0):
            masses.fill(0)
            for tag in range(tags):
                mass = math.exp(alphas[first, tag] + betas[first, tag] - total)
                for layer in range(len(groups)):
                    masses[layer, groups[layer, tag]] += mass
            for layer in range(len(groups)):
                for group in range(tags):
                    if masses[layer, group] >= threshold:
                        searches.append((first, -1, group, layer))
        for first, wanted_stop, group, layer in searches:
            layer_joins = joins[layer]
            for tag in range(tags):
                is_held = groups[layer, tag] == group
                running[tag] = math.exp(alphas[first, tag] + betas[first, tag] - total) if is_held else 0.0
                if running[tag] > 0:
                    running[tag] *= _opening(alphas, scores, transitions, layer_joins, first, tag)
            for stop in range(first + 1, len(scores) + 1):
                closed, still_open = _extend(running, betas, scores, transitions, layer_joins, stop, advanced)
                if stop == wanted_stop or (wanted_stop < 0 and closed >= threshold):
                    found.append((origin + first, origin + stop, group, closed))
                if stop == wanted_stop or still_open < threshold:
                    break
                running, advanced = advanced, running
    return found
