"""Forward and backward scores of one sequence in float64 log space: slower than `scaled`, and never underflowing."""

import math

import numpy as np

from nercrf.chain.compiling import kernel, step
from nercrf.chain.rows import Floats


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


@kernel
def forward_backward(
    emissions: Floats, start: Floats, transitions: Floats, end: Floats
) -> tuple[Floats, Floats, float]:
    """Log alphas (with each position's emission), log betas (without it), and the log partition."""
    length, tags = emissions.shape
    alphas, betas, ahead = np.empty((length, tags)), np.empty((length, tags)), np.empty(tags)
    for tag in range(tags):
        alphas[0, tag] = start[tag] + emissions[0, tag]
        betas[length - 1, tag] = end[tag]
    for position in range(1, length):
        for tag in range(tags):
            alphas[position, tag] = log_dot(alphas[position - 1], transitions[:, tag]) + emissions[position, tag]
    for position in range(length - 2, -1, -1):
        for tag in range(tags):
            ahead[tag] = emissions[position + 1, tag] + betas[position + 1, tag]
        for tag in range(tags):
            betas[position, tag] = log_dot(transitions[tag], ahead)
    return alphas, betas, log_dot(alphas[length - 1], end)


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
