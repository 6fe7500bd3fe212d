"""The fast forward-backward pass: exponentiate once, then multiply, add and rescale at each step.

Probabilities can underflow where log scores cannot. The forward pass rounds numbers under a floor down to
zero and the backward pass rounds them up to the floor, so their totals bound the true one from both sides.
When the two agree, underflow changed nothing. When they do not, the row is left to `logspace`.
"""

import math

import numpy as np

from nercrf.chain.compiling import kernel, step
from nercrf.chain.rows import Floats, Integers, Mask, gather, padded_width, row_max
from nercrf.chain.simd import (
    BLOCK,
    LANES,
    exp_at_least,
    lane_sum,
    load,
    round_down,
    round_up,
    splat,
    store,
    sum_product_block,
)


@step
def _exponentiate(scores: Floats, row: int, shift: float, log_floor: float, out: Floats) -> None:
    width = scores.shape[1]
    for at in range(row * width, (row + 1) * width, LANES):
        store(out, at, exp_at_least(load(scores, at) - splat(scores, shift), splat(scores, log_floor)))


@step
def _times_matrix(out: Floats, out_at: int, vector: Floats, at: int, stride: int, count: int, matrix: Floats) -> None:
    for column in range(0, matrix.shape[1], BLOCK):
        sum_product_block(out, out_at + column, vector, at, stride, count, matrix, column)


@step
def _forward(factors: Floats, count: int, lower: Floats, floor: float, alphas: Floats, scales: Floats) -> float:
    """Fill `alphas`, whose rows sum to one, and `scales`, which made them so. Returns the weight of ending."""
    tags, width = lower.shape[0] - 2, lower.shape[1]
    for lane in range(0, width, LANES):
        store(alphas, lane, load(lower, tags * width + lane))
    for position in range(count):
        here = position * width
        if position:
            _times_matrix(alphas, here, alphas, here - width, 1, tags, lower)
        total = splat(alphas, 0.0)
        for at in range(here, here + width, LANES):
            mass = round_down(load(alphas, at) * load(factors, at), splat(alphas, 2 * floor))
            store(alphas, at, mass)
            total = total + mass
        scales[position] = np.float32(1) / lane_sum(total)
        for at in range(here, here + width, LANES):
            store(alphas, at, load(alphas, at) * splat(alphas, scales[position]))
    total = splat(alphas, 0.0)
    for lane in range(0, width, LANES):
        total = total + load(alphas, (count - 1) * width + lane) * load(lower, (tags + 1) * width + lane)
    return float(lane_sum(total))


@step
def _backward(
    factors: Floats, count: int, upper: Floats, floor: float, scales: Floats, ending: float, betas: Floats
) -> float:
    """Fill `betas`, and return the backward total as a share of the forward one.

    Row t of `factors` becomes the weight of all that follows a transition into position t.
    """
    tags, width = upper.shape[0] - 2, upper.shape[1]
    lowest = splat(betas, floor)
    for lane in range(0, width, LANES):
        store(
            betas,
            (count - 1) * width + lane,
            load(upper, (tags + 1) * width + lane) * splat(betas, 1 / ending),
        )
    for position in range(count - 1, -1, -1):
        here = position * width
        for at in range(here, here + width, LANES):
            weight = round_up(load(betas, at), lowest) * (load(factors, at) * splat(betas, scales[position]))
            store(factors, at, round_up(weight, lowest))
        if position:
            _times_matrix(betas, here - width, factors, here, 1, tags, upper)
    total = splat(betas, 0.0)
    for lane in range(0, width, LANES):
        total = total + load(factors, lane) * load(upper, tags * width + lane)
    return float(lane_sum(total))


@step
def _log_product(values: Floats, count: int) -> float:
    logarithm, product = 0.0, 1.0
    for position in range(count):
        product *= values[position]
        if not 1e-100 < product < 1e100:
            logarithm, product = logarithm + math.log(product), 1.0
    return logarithm + math.log(product)


@kernel
def expectations(
    emissions: Floats,
    mask: Mask,
    start: Floats,
    transitions: Floats,
    end: Floats,
    log_partitions: Floats,
    marginals: Floats,
    counts: Floats,
    first_row: int,
    stop_row: int,
) -> None:
    """Write each row's log partition, marginals and expected counts; the log partition is NaN on underflow."""
    _, length, tags = emissions.shape
    width, dtype = padded_width(tags), emissions.dtype
    # The product of two floors is still a normal number, which keeps slow denormals out.
    floor = 1e-18 if emissions.itemsize == 4 else 1e-150
    log_floor, epsilon = math.log(floor), np.finfo(dtype).eps

    lower = np.full((tags + 2, width), -np.inf, dtype)
    upper = np.zeros((tags + 2, width), dtype)
    step_shift = -np.inf
    for source in range(tags):
        lower[tags, source], lower[tags + 1, source] = start[source], end[source]
        for target in range(tags):
            lower[source, target] = transitions[source, target]
        step_shift = max(step_shift, row_max(lower, source))
    start_shift, end_shift = row_max(lower, tags), row_max(lower, tags + 1)
    for source in range(tags + 2):
        shift = step_shift if source < tags else start_shift if source == tags else end_shift
        _exponentiate(lower, source, shift, log_floor, lower)
        for target in range(tags):
            weight = lower[source, target]
            if source < tags:
                upper[target, source] = weight
            else:
                upper[source, target] = weight
            if weight < 2 * floor:
                lower[source, target] = 0

    positions: Integers = np.empty(length, np.int64)
    scores = np.full((length, width), -np.inf, dtype)
    factors, alphas = np.empty((length, width), dtype), np.empty((length, width), dtype)
    betas, scales = np.empty((length, width), dtype), np.empty(length, dtype)
    following, pairs = factors[1:], np.empty((1, width), dtype)
    for row in range(first_row, stop_row):
        count = gather(emissions[row], mask[row], 0, length, positions, scores)
        for position in range(length):
            if not mask[row, position]:
                for tag in range(tags):
                    marginals[row, position, tag] = 0
        if count == 0:
            log_partitions[row] = 0
            counts[row].fill(0)
            continue
        shifts = np.float64(start_shift) + end_shift + step_shift * (count - 1)
        for position in range(count):
            largest = row_max(scores, position)
            _exponentiate(scores, position, largest, log_floor, factors)
            shifts += largest
        ending = _forward(factors, count, lower, floor, alphas, scales)
        agreement = _backward(factors, count, upper, floor, scales, ending, betas)
        if not (ending > floor and abs(agreement - 1) < epsilon * (64 + 8 * math.sqrt(count))):
            log_partitions[row] = np.nan
            continue
        log_partitions[row] = shifts + math.log(ending) - _log_product(scales, count)
        for position in range(count):
            target = positions[position]
            for tag in range(tags):
                marginals[row, target, tag] = alphas[position, tag] * betas[position, tag]
        for source in range(tags):
            _times_matrix(pairs, 0, alphas, source, width, count - 1, following)
            for target in range(tags):
                counts[row, source, target] = pairs[0, target] * lower[source, target]
            counts[row, tags, source] = marginals[row, positions[0], source]
            counts[row, tags + 1, source] = marginals[row, positions[count - 1], source]
