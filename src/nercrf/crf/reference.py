"""The algorithms in plain torch: the oracle for the kernels, and the back end for every other device.

All functions take emissions (batch, length, tags), a bool mask (batch, length) and the three parameters, with
-inf for what is forbidden. A masked position hands the state on unchanged, so one transition bridges a hole.
"""

import math

import torch
from torch import Tensor

from nercrf.chain.viterbi import MASKED, NO_PATH


def _log_sum_exp(scores: Tensor, dim: int) -> Tensor:
    """Like `torch.logsumexp`, whose gradient is NaN where all scores are -inf."""
    unreachable = (scores == -math.inf).all(dim, keepdim=True)
    total = scores.masked_fill(unreachable, 0).logsumexp(dim, keepdim=True)
    return total.masked_fill(unreachable, -math.inf).squeeze(dim)


def _is_first(mask: Tensor) -> Tensor:
    return mask & (mask.cumsum(1) == 1)


def forward_scores(
    emissions: Tensor, mask: Tensor, start: Tensor, transitions: Tensor, end: Tensor
) -> tuple[list[Tensor], Tensor]:
    """Log alphas for each position, normalised to keep their precision, and the log partition."""
    batch, _, size = emissions.shape
    alpha, alphas = emissions.new_zeros(batch, size), []
    normalisers = [emissions.new_zeros(batch)]
    emissions = emissions.masked_fill(~mask[..., None], 0)
    for emission, active, first in zip(emissions.unbind(1), mask.unbind(1), _is_first(mask).unbind(1), strict=True):
        arriving = torch.where(first[:, None], start, _log_sum_exp(alpha[:, :, None] + transitions, 1))
        normaliser = _log_sum_exp(arriving + emission, 1)
        shift = normaliser.masked_fill(normaliser == -math.inf, 0)
        alpha = torch.where(active[:, None], arriving + (emission - shift[:, None]), alpha)
        alphas.append(alpha)
        normalisers.append(normaliser.masked_fill(~active, 0))
    normalisers.append(_log_sum_exp(alpha + end, 1).masked_fill(~mask.any(1), 0))
    return alphas, torch.stack(normalisers).sum(0)


def _normalised(scores: Tensor, dim: int) -> Tensor:
    """Softmax, with zeros where all scores are -inf."""
    total = _log_sum_exp(scores, dim).unsqueeze(dim)
    return (scores - total.masked_fill(total == -math.inf, 0)).exp()


def _gold_steps(tags: Tensor, mask: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Flat indices into the stacked (transitions, start, end) of every step of the paths, and which ones count."""
    batch, length = tags.shape
    seen = torch.where(mask, torch.arange(1, length + 1, device=tags.device), 0)
    latest = torch.cat([seen.new_zeros(batch, 1), seen], 1).cummax(1).values
    previous = torch.cat([tags.new_full((batch, 1), size), tags], 1).gather(1, latest)
    steps = torch.cat([previous[:, :-1] * size + tags, (size + 1) * size + previous[:, -1:] % size], 1)
    return steps, torch.cat([mask, mask.any(1, keepdim=True)], 1)


def stacked(start: Tensor, transitions: Tensor, end: Tensor) -> Tensor:
    """The parameters in the layout of expected counts: (tags + 2, tags)."""
    return torch.cat([transitions, start[None], end[None]])


def path_score(
    emissions: Tensor, tags: Tensor, mask: Tensor, start: Tensor, transitions: Tensor, end: Tensor
) -> Tensor:
    """The unnormalised log score of each path; NaN for a path with a tag out of range."""
    size = len(start)
    invalid = mask & ((tags < 0) | (tags >= size))
    tags = tags.masked_fill(~mask | invalid, 0)
    steps, counted = _gold_steps(tags, mask, size)
    moved = stacked(start, transitions, end).flatten()[steps].masked_fill(~counted, 0)
    emitted = emissions.gather(2, tags[..., None])[..., 0].masked_fill(~mask, 0)
    return (emitted.sum(1) + moved.sum(1)).masked_fill(invalid.any(1), math.nan)


def expectations(
    emissions: Tensor, tags: Tensor | None, mask: Tensor, start: Tensor, transitions: Tensor, end: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """See `ops.expectations`. The backward pass smooths: p(i here) = sum over j of p(i | j next) p(j next)."""
    batch, length, size = emissions.shape
    alphas, log_partition = forward_scores(emissions, mask, start, transitions, end)
    first = _is_first(mask)
    last_alpha = alphas[-1] if length else emissions.new_zeros(batch, size)
    marginal = ending = _normalised(last_alpha + end, 1) * mask.any(1, keepdim=True)
    marginals, pairs = [], emissions.new_zeros(batch, size, size)
    for position in reversed(range(length)):
        marginals.append(marginal * mask[:, position, None])
        if position:
            moves = (mask[:, position] & ~first[:, position])[:, None]
            pair = _normalised(alphas[position - 1][:, :, None] + transitions, 1) * marginal[:, None, :]
            pairs = pairs + pair * moves[..., None]
            marginal = torch.where(moves, pair.sum(2), marginal)
    by_position = torch.stack(marginals[::-1], 1) if length else torch.zeros_like(emissions)
    counts = torch.cat([pairs, marginal[:, None], ending[:, None]], 1)
    if tags is None:
        return log_partition, by_position, counts

    loss = log_partition - path_score(emissions, tags, mask, start, transitions, end)
    tags = tags.clamp(0, size - 1)
    steps, counted = _gold_steps(tags, mask, size)
    by_position = by_position.scatter_add(2, tags[..., None], -mask[..., None].to(emissions.dtype))
    counts = counts.flatten(1).scatter_add(1, steps, -counted.to(emissions.dtype)).view_as(counts)
    return loss.clamp(min=0), by_position, counts


def best_paths(emissions: Tensor, mask: Tensor, start: Tensor, transitions: Tensor, end: Tensor) -> Tensor:
    """See `ops.best_paths`."""
    batch, length, size = emissions.shape
    best, sources = emissions.new_zeros(batch, size), []
    unmoved = torch.arange(size, device=emissions.device)
    for emission, active, first in zip(emissions.unbind(1), mask.unbind(1), _is_first(mask).unbind(1), strict=True):
        arriving, source = (best[:, :, None] + transitions).max(1)
        scores = torch.where(first[:, None], start, arriving) + emission
        best = torch.where(active[:, None], scores - scores.amax(1, keepdim=True), best)
        sources.append(torch.where(active[:, None], source, unmoved))
    score, tag = (best + end).max(1)
    paths = torch.empty((batch, length), dtype=torch.long, device=emissions.device)
    for position in reversed(range(length)):
        paths[:, position] = tag
        tag = sources[position].gather(1, tag[:, None])[:, 0]
    return paths.masked_fill(~score.isfinite()[:, None], NO_PATH).masked_fill(~mask, MASKED)


def sample(
    emissions: Tensor,
    mask: Tensor,
    start: Tensor,
    transitions: Tensor,
    end: Tensor,
    count: int,
    generator: torch.Generator | None,
) -> tuple[Tensor, Tensor]:
    """(count, batch, length) paths, each tag drawn given the one after it; and the log partition."""
    batch, length, size = emissions.shape
    alphas, log_partition = forward_scores(emissions, mask, start, transitions, end)
    paths = torch.empty((count, batch, length), dtype=torch.long, device=emissions.device)
    onward = end.expand(count, batch, size)
    for position in reversed(range(length)):
        # The argmax of scores plus Gumbel noise is a draw from their softmax.
        noise = emissions.new_empty(count, batch, size).exponential_(generator=generator)
        gumbel = -noise.clamp(min=torch.finfo(noise.dtype).tiny).log()
        paths[:, :, position] = tag = (alphas[position] + onward + gumbel).argmax(2)
        onward = torch.where(mask[:, position, None], transitions.T[tag], onward)
    return paths.masked_fill(~mask, MASKED), log_partition
