"""The interface of this package: a chain's parameters, and the questions it answers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nercrf.chain import gold, logspace, nbest, scaled, viterbi
from nercrf.chain.rows import Floats, Integers, Mask
from nercrf.chain.threads import over_rows


class NoPathError(ValueError):
    def __init__(self, row: int) -> None:
        super().__init__(
            f"sequence {row} has no path with a finite score: its emissions hold NaN or +inf, "
            "or the constraints, allowed tags and -inf emissions together forbid every path"
        )


class Chain(NamedTuple):
    """Log scores of starting in a tag, of moving from tag i to tag j, and of ending in a tag; -inf forbids.

    Batched methods take C-contiguous emissions (batch, length, tags) in the parameters' dtype, and a mask
    (batch, length) whose holes one transition bridges. The others take one sequence, (length, tags).
    """

    start: Floats
    transitions: Floats
    end: Floats

    def expectations(
        self, emissions: Floats, mask: Mask, tags: Integers | None = None, threads: int = 1
    ) -> tuple[Floats, Floats, Floats]:
        """Each row's log partition, or with `tags` its negative log-likelihood, and that value's gradients.

        Returns:
            The values (batch,) in float64, their gradients by the emissions (batch, length, tags), and by the
            parameters (batch, tags + 2, tags): the transitions' rows, then start, then end.
        """
        batch, _, size = emissions.shape
        values, marginals = np.empty(batch), np.empty_like(emissions)
        counts = np.empty((batch, size + 2, size), emissions.dtype)
        arguments = (emissions, mask, *self, values, marginals, counts)
        over_rows(scaled.expectations, arguments, batch, emissions.size * (3 * size + 60), threads)
        for row in np.isnan(values).nonzero()[0]:
            posterior = self.posterior(emissions[row, mask[row]])
            values[row], marginals[row, mask[row]] = posterior.log_partition, posterior.marginals()
            counts[row] = posterior.counts()
        if tags is not None:
            gold.subtract_gold(emissions, tags, mask, *self, values, marginals, counts)
        return values, marginals, counts

    def best_paths(self, emissions: Floats, mask: Mask, threads: int = 1) -> Integers:
        """(batch, length) tags, with `viterbi.MASKED` and `viterbi.NO_PATH` where there is none."""
        batch, length, size = emissions.shape
        edges = np.arange(batch + 1) * length
        return self.ragged_paths(emissions.reshape(-1, size), mask.reshape(-1), edges, threads).reshape(batch, length)

    def ragged_paths(self, emissions: Floats, mask: Mask, edges: Integers, threads: int = 1) -> Integers:
        """The same for a ragged batch, as `rows` describes it. Shape: (positions,)."""
        paths, work = np.empty(len(emissions), np.int64), emissions.size * (emissions.shape[1] + 30)
        over_rows(viterbi.best_paths, (emissions, mask, edges, *self, paths), len(edges) - 1, work, threads)
        return paths

    def posterior(self, emissions: Floats) -> "Posterior":
        """The distribution over the paths of a sequence that is not empty."""
        chain = Chain(*(np.asarray(part, np.float64) for part in self))
        emissions = np.ascontiguousarray(emissions, np.float64)
        weights = logspace.weights_of(chain.transitions)
        return Posterior(chain, emissions, *logspace.forward_backward(emissions, *chain, *weights))


@dataclass(frozen=True)
class Posterior:
    chain: Chain
    emissions: Floats
    alphas: Floats
    betas: Floats
    log_partition: float

    def marginals(self) -> Floats:
        with np.errstate(invalid="ignore"):
            return np.exp(self.alphas + self.betas - self.log_partition)

    def counts(self) -> Floats:
        """Expected uses of each transition, then of each start, then of each end."""
        pairs = logspace.pair_counts(
            self.emissions, self.chain.transitions, self.alphas, self.betas, self.log_partition
        )
        return np.vstack([pairs, self.marginals()[[0, -1]]])

    def n_best(self, size: int) -> list[tuple[list[int], float]]:
        """Up to `size` paths with their log probabilities, best first."""
        length, tags = self.emissions.shape
        size = min(size, tags ** min(length, 64))
        paths, scores = nbest.ranked_paths(self.emissions, np.array([0, length]), *self.chain, size)
        return [
            (path, min(score - self.log_partition, 0.0))
            for path, score in zip(paths.tolist(), scores[0].tolist(), strict=True)
            if score > -np.inf
        ]
