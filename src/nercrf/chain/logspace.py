"""Forward and backward scores in float64 log space, which never underflow.

A step multiplies probabilities, which needs no logarithm for each pair of tags. Only a sum so small that the terms
left out could matter is done again in log space.
"""

import math

import numpy as np

from nercrf.chain.compiling import kernel, step
from nercrf.chain.rows import Floats, Integers

# The product of two numbers above the first is still a normal number, which keeps slow denormals out.
_NEGLIGIBLE, _TRUSTED = 1e-150, 1e-120


@step
def log_dot(left: Floats, right: Floats) -> float:
    """log(sum(exp(left + right)))"""
    largest = -np.inf
    for index in range(len(left)):
        if not left[index] + right[index] <= largest:
            largest = left[index] + right[index]
            if math.isnan(largest):
                return math.nan
    if largest == -np.inf:
        return largest
    total = 0.0
    for index in range(len(left)):
        total += math.exp(left[index] + right[index] - largest)
    return largest + math.log(total)


def weights_of(transitions: Floats) -> tuple[Floats, Floats, float]:
    """exp(transitions - shift), the same transposed, and the shift."""
    shift = float(transitions.max(initial=0.0, where=np.isfinite(transitions)))
    weights = np.exp(transitions - shift)
    weights[weights < _NEGLIGIBLE] = 0
    return weights, np.ascontiguousarray(weights.T), shift


@step
def _advance(scores: Floats, weights: Floats, shift: float, transitions: Floats, ahead: Floats, out: Floats) -> None:
    """out[j] = log_dot(scores, transitions[:, j]), or -inf where `ahead` forbids j anyway."""
    tags, largest = len(scores), -np.inf
    for tag in range(tags):
        out[tag], largest = 0.0, max(largest, scores[tag])
    for source in range(tags):
        mass = math.exp(scores[source] - largest)
        if not mass < _NEGLIGIBLE:
            for target in range(tags):
                out[target] += mass * weights[source, target]
    for target in range(tags):
        if ahead[target] == -np.inf:
            out[target] = -np.inf
        elif out[target] > _TRUSTED:
            out[target] = math.log(out[target]) + largest + shift
        else:
            out[target] = log_dot(scores, transitions[:, target])


@kernel
def forward_backward(
    emissions: Floats,
    start: Floats,
    transitions: Floats,
    end: Floats,
    leaving: Floats,
    arriving: Floats,
    shift: float,
) -> tuple[Floats, Floats, float]:
    """One sequence's log alphas (with each position's emission), log betas (without it), and log partition."""
    length, tags = emissions.shape
    alphas, betas, ahead = np.empty((length, tags)), np.empty((length, tags)), np.empty(tags)
    backwards = transitions.T
    for tag in range(tags):
        alphas[0, tag] = start[tag] + emissions[0, tag]
        betas[length - 1, tag] = end[tag]
    for position in range(1, length):
        _advance(alphas[position - 1], leaving, shift, transitions, emissions[position], alphas[position])
        for tag in range(tags):
            alphas[position, tag] += emissions[position, tag]
    for position in range(length - 2, -1, -1):
        for tag in range(tags):
            ahead[tag] = emissions[position + 1, tag] + betas[position + 1, tag]
        _advance(ahead, arriving, shift, backwards, alphas[position], betas[position])
    return alphas, betas, log_dot(alphas[length - 1], end)


@kernel
def tempered(emissions: Floats, first: int, stop: int, temperature: float) -> Floats:
    """Positions `first` to `stop` in float64, divided by the temperature."""
    scores = np.empty((stop - first, emissions.shape[1]))
    for position in range(first, stop):
        for tag in range(emissions.shape[1]):
            scores[position - first, tag] = np.float64(emissions[position, tag]) / temperature
    return scores


@kernel
def log_partitions(
    emissions: Floats,
    edges: Integers,
    temperature: float,
    start: Floats,
    transitions: Floats,
    end: Floats,
    leaving: Floats,
    arriving: Floats,
    shift: float,
) -> Floats:
    totals = np.empty(len(edges) - 1)
    for row in range(len(totals)):
        scores = tempered(emissions, edges[row], edges[row + 1], temperature)
        totals[row] = forward_backward(scores, start, transitions, end, leaving, arriving, shift)[2]
    return totals


@kernel
def marginals(
    emissions: Floats,
    edges: Integers,
    temperature: float,
    start: Floats,
    transitions: Floats,
    end: Floats,
    leaving: Floats,
    arriving: Floats,
    shift: float,
) -> Floats:
    shares = np.empty(emissions.shape)
    for row in range(len(edges) - 1):
        scores = tempered(emissions, edges[row], edges[row + 1], temperature)
        alphas, betas, total = forward_backward(scores, start, transitions, end, leaving, arriving, shift)
        for position in range(len(scores)):
            for tag in range(len(start)):
                shares[edges[row] + position, tag] = math.exp(alphas[position, tag] + betas[position, tag] - total)
    return shares


@kernel
def pair_counts(emissions: Floats, transitions: Floats, alphas: Floats, betas: Floats, log_partition: float) -> Floats:
    """How often each transition is expected to occur."""
    length, tags = emissions.shape
    counts = np.zeros((tags, tags))
    for position in range(1, length):
        for target in range(tags):
            rest = emissions[position, target] + betas[position, target] - log_partition
            for source in range(tags):
                counts[source, target] += math.exp(alphas[position - 1, source] + transitions[source, target] + rest)
    return counts
