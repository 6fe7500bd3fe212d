"""Triton kernels: one program walks one sequence in log space, with the transitions held in registers.

Tags are padded to `WIDTH`, a power of two, with -inf. Values that pass between positions stay in registers,
and each sequence has its own transition gradients, so there are no atomics.
"""

import triton
import triton.language as tl

from nercrf.chain import viterbi

NEVER = tl.constexpr(float("-inf"))
MASKED = tl.constexpr(viterbi.MASKED)
NO_PATH = tl.constexpr(viterbi.NO_PATH)


@triton.jit
def _parameters(start: tl.tensor, transitions: tl.tensor, end: tl.tensor, size: int, lanes: tl.tensor) -> tl.tuple:
    real = lanes < size
    moves = tl.load(transitions + lanes[:, None] * size + lanes[None, :], real[:, None] & real[None, :], NEVER)
    return tl.load(start + lanes, real, NEVER), moves, tl.load(end + lanes, real, NEVER)


@triton.jit
def _finite_or_zero(scores: tl.tensor) -> tl.tensor:
    return tl.where(scores == NEVER, 0.0, scores)


@triton.jit
def _log_sum_exp(scores: tl.tensor) -> tl.tensor:
    shift = _finite_or_zero(tl.max(scores, 0))
    return shift + tl.log(tl.sum(tl.exp(scores - shift), 0))


@triton.jit
def forward(
    emissions: tl.tensor,
    tags: tl.tensor,
    mask: tl.tensor,
    start: tl.tensor,
    transitions: tl.tensor,
    end: tl.tensor,
    alphas: tl.tensor,
    values: tl.tensor,
    length: int,
    size: int,
    WIDTH: tl.constexpr,
    GOLD: tl.constexpr,
) -> None:
    """Store each position's log alphas, shifted to a maximum of zero, and the log partition less the gold score."""
    row = tl.program_id(0).to(tl.int64)
    lanes = tl.arange(0, WIDTH)
    arriving, moves, ending = _parameters(start, transitions, end, size, lanes)
    alpha = tl.zeros([WIDTH], emissions.dtype.element_ty)
    value = tl.zeros([], tl.float64)
    previous = tl.full([], -1, tl.int64)
    for position in range(length):
        here = row * length + position
        if tl.load(mask + here):
            scores = arriving + tl.load(emissions + here * size + lanes, lanes < size, NEVER)
            shift = _finite_or_zero(tl.max(scores, 0))
            alpha = scores - shift
            tl.store(alphas + here * size + lanes, alpha, lanes < size)
            value += shift
            arriving = _log_sum_exp(alpha[:, None] + moves)
            tag = tl.zeros([], tl.int64)
            if GOLD:
                tag = tl.load(tags + here)
                valid = (tag >= 0) & (tag < size)
                tag = tl.where(valid, tag, 0)
                # NaN cannot be a global: the launcher refuses one that differs from its value when compiled.
                value -= tl.load(emissions + here * size + tag, valid, float("nan"))
                value -= tl.load(start + tag, previous < 0, 0.0)
                value -= tl.load(transitions + previous * size + tag, previous >= 0, 0.0)
            previous = tag
    if previous >= 0:
        value += _log_sum_exp(alpha + ending)
        if GOLD:
            value -= tl.load(end + previous)
            value = tl.where(value < 0, 0.0, value)
    tl.store(values + row, value.to(values.dtype.element_ty))


@triton.jit
def backward(
    tags: tl.tensor,
    mask: tl.tensor,
    start: tl.tensor,
    transitions: tl.tensor,
    end: tl.tensor,
    alphas: tl.tensor,
    marginals: tl.tensor,
    counts: tl.tensor,
    length: int,
    size: int,
    WIDTH: tl.constexpr,
    GOLD: tl.constexpr,
) -> None:
    """Store marginals and expected counts, less the gold path's: p(i here) = sum over j of p(i | j next) p(j next)."""
    row = tl.program_id(0).to(tl.int64)
    lanes = tl.arange(0, WIDTH)
    real = lanes < size
    _, moves, ending = _parameters(start, transitions, end, size, lanes)
    zeros = tl.zeros([WIDTH], alphas.dtype.element_ty)
    marginal, gold, at_end = zeros, zeros, zeros
    pairs = tl.zeros([WIDTH, WIDTH], alphas.dtype.element_ty)
    seen = tl.zeros([], tl.int32)
    for step in range(length):
        here = row * length + length - 1 - step
        gradient = zeros
        if tl.load(mask + here):
            alpha = tl.load(alphas + here * size + lanes, real, NEVER)
            next_gold = gold
            if GOLD:
                gold = (lanes == tl.load(tags + here)).to(zeros.dtype)
            if seen == 0:
                marginal = tl.exp(alpha + ending - _finite_or_zero(_log_sum_exp(alpha + ending)))
                at_end = marginal - gold
            else:
                scores = alpha[:, None] + moves
                weights = tl.exp(scores - _finite_or_zero(tl.max(scores, 0))[None, :])
                pair = weights * (marginal / tl.maximum(tl.sum(weights, 0), 1.0))[None, :]
                pairs += pair - gold[:, None] * next_gold[None, :]
                marginal = tl.sum(pair, 1)
            gradient = marginal - gold
            seen += 1
        tl.store(marginals + here * size + lanes, gradient, real)
    row_counts = counts + row * (size + 2) * size
    tl.store(row_counts + lanes[:, None] * size + lanes[None, :], pairs, real[:, None] & real[None, :])
    tl.store(row_counts + size * size + lanes, marginal - gold, real)
    tl.store(row_counts + (size + 1) * size + lanes, at_end, real)


@triton.jit
def best_paths(
    emissions: tl.tensor,
    mask: tl.tensor,
    start: tl.tensor,
    transitions: tl.tensor,
    end: tl.tensor,
    sources: tl.tensor,
    paths: tl.tensor,
    length: int,
    size: int,
    WIDTH: tl.constexpr,
) -> None:
    """Viterbi and its walk back. `sources[t, j]` is the tag at t from which tag j is best reached next."""
    row = tl.program_id(0).to(tl.int64)
    lanes = tl.arange(0, WIDTH)
    arriving, moves, ending = _parameters(start, transitions, end, size, lanes)
    best = tl.zeros([WIDTH], emissions.dtype.element_ty)
    broken = tl.zeros([WIDTH], tl.int32)
    for position in range(length):
        here = row * length + position
        if tl.load(mask + here):
            scores = arriving + tl.load(emissions + here * size + lanes, lanes < size, NEVER)
            best = scores - tl.max(scores, 0)
            # A maximum on a GPU skips NaN, so it is noted separately.
            broken |= (best != best).to(tl.int32)
            best = tl.where(best != best, NEVER, best)
            arriving, source = tl.max(best[:, None] + moves, 0, return_indices=True)
            tl.store(sources + here * size + lanes, source.to(sources.dtype.element_ty), lanes < size)
    score, tag = tl.max(best + ending, 0, return_indices=True)
    tag = tag.to(tl.int32)
    exists = (score > NEVER) & (tl.max(broken, 0) == 0)
    # The walk back reads what other threads of this program stored.
    tl.debug_barrier()
    seen = tl.zeros([], tl.int32)
    for step in range(length):
        here = row * length + length - 1 - step
        answer = tl.full([], MASKED, tl.int32)
        if tl.load(mask + here):
            if exists & (seen > 0):
                tag = tl.load(sources + here * size + tag).to(tl.int32)
            answer = tl.where(exists, tag, NO_PATH)
            seen += 1
        tl.store(paths + here, answer.to(tl.int64))
