"""A ragged batch of sentences, each of them one chain. Every question is one compiled call on the whole batch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nercrf.chain import logspace, nbest, segments
from nercrf.chain.linear_chain import Chain
from nercrf.chain.rows import Floats, Integers, Mask
from nercrf.core.tags import TagSet

Spans = Integers
"""A row for each entity: its first word and its stop, counted through the batch, and the index of its type."""


@dataclass(frozen=True)
class ChainModel:
    """What all chains of one model share. The temperature divides every score, and so never moves the best path."""

    tag_set: TagSet
    chain: Chain
    temperature: float = 1.0

    @classmethod
    def build(
        cls,
        tag_set: TagSet,
        transitions: Sequence[NDArray[np.float32]] | None,
        *,
        constrained: bool,
        temperature: float,
    ) -> Self:
        learnt = transitions or [np.zeros(legal.shape, np.float32) for legal in tag_set.constraints]
        parts = [
            np.where(legal | (not constrained), scores, -np.inf).astype(np.float64)
            for legal, scores in zip(tag_set.constraints, learnt, strict=True)
        ]
        return cls(tag_set, Chain(*parts), temperature)

    @cached_property
    def tempered(self) -> Chain:
        return Chain(*(part / self.temperature for part in self.chain))

    @cached_property
    def layer_tables(self) -> tuple[Integers, Mask]:
        type_ids, continuations = map(np.stack, zip(*self.tag_set.layers, strict=True))
        return type_ids, continuations & (self.chain.transitions > -np.inf)

    @cached_property
    def kernel_arguments(self) -> tuple[float, Floats, Floats, Floats, Floats, Floats, float]:
        return float(self.temperature), *self.tempered, *logspace.weights_of(self.tempered.transitions)


@dataclass(frozen=True)
class Chains:
    """
    Attributes:
        edges: Chain i holds the words from `edges[i]` to `edges[i + 1]`, and at least one.
        emissions: Shape: (words, tags).
        allowed: The tags that each word may take; `None` for all. Shape: (words, tags).
    """

    model: ChainModel
    edges: Integers
    emissions: NDArray[np.float32]
    allowed: Mask | None = None

    def held_to(self, allowed: Mask) -> "Chains":
        return replace(self, allowed=allowed)

    @cached_property
    def _scores(self) -> NDArray[np.float32]:
        scores = self.emissions if self.allowed is None else np.where(self.allowed, self.emissions, np.float32(-np.inf))
        return np.ascontiguousarray(scores)

    def sums(self, values: NDArray[np.generic]) -> Floats:
        """Each chain's total of one value for each word."""
        totals: Floats = np.add.reduceat(values, self.edges[:-1], dtype=np.float64)
        return totals

    def best_paths(self) -> Integers:
        """Each word's tag; -1 throughout a chain that has no path."""
        return self.model.chain.ragged_paths(self._scores, np.ones(len(self._scores), bool), self.edges)

    def path_scores(self, paths: Integers) -> Floats:
        """For each chain, the log probability of its part of `paths`, plus its log partition."""
        start, transitions, end = self.model.chain
        steps = transitions[np.roll(paths, 1), paths]
        steps[self.edges[:-1]] = start[paths[self.edges[:-1]]]
        totals = self.sums(steps + self._scores[np.arange(len(paths)), paths]) + end[paths[self.edges[1:] - 1]]
        return totals / self.model.temperature

    def log_partitions(self) -> Floats:
        return logspace.log_partitions(self._scores, self.edges, *self.model.kernel_arguments)

    def marginals(self) -> Floats:
        """Each word's probability of each tag. Shape: (words, tags)."""
        return logspace.marginals(self._scores, self.edges, *self.model.kernel_arguments)

    def ranked_paths(self, size: int) -> tuple[NDArray[np.int32], Floats]:
        """Each chain's best paths, (size, words), and their log probabilities, (chains, size); -inf where it lacks."""
        paths, scores = nbest.ranked_paths(self._scores, self.edges, *self.model.chain, size)
        return paths, np.minimum(scores / self.model.temperature - self.log_partitions()[:, None], 0)

    def spans(self, paths: NDArray[np.integer]) -> Spans:
        """The entities on `paths`, by conlleval's rule: in order, and each before those inside it."""
        found = []
        for type_ids, continuations in self.model.tag_set.layers:
            types, goes_on = type_ids[paths], continuations[np.roll(paths, 1), paths]
            goes_on[self.edges[:-1]] = False
            firsts, lasts = (np.flatnonzero((types >= 0) & ~joined) for joined in (goes_on, np.roll(goes_on, -1)))
            found.append(np.stack([firsts, lasts + 1, types[firsts]], axis=1))
        spans = np.concatenate(found)
        return spans[np.argsort(spans[:, 0], kind="stable")]

    def _segments(self, wanted: Spans, threshold: float) -> Floats:
        arguments = (self._scores, self.edges, *self.model.kernel_arguments, *self.model.layer_tables)
        return np.array(segments.likely_segments(*arguments, wanted, threshold), np.float64).reshape(-1, 4)

    def probabilities(self, spans: Spans) -> Floats:
        """For each span, the total probability of the paths that hold exactly that entity, which none does twice."""
        order, scores = np.argsort(spans[:, 0], kind="stable"), np.empty(len(spans))
        by_depth = self._segments(spans[order], 0.0)[:, 3].reshape(-1, len(self.model.tag_set.layers))
        scores[order] = by_depth.sum(1).clip(max=1)
        return scores

    def spans_above(self, threshold: float) -> tuple[Spans, Floats]:
        """Every span whose probability reaches `threshold`, which is above zero, by its first word."""
        depth = len(self.model.tag_set.layers)
        found = self._segments(np.empty((0, 3), np.int64), float(threshold) / depth)
        if depth == 1:
            return found[:, :3].astype(np.int64), found[:, 3]
        # A span that reaches the threshold has its share of that at some depth.
        spans = np.unique(found[:, :3].astype(np.int64), axis=0)
        scores = self.probabilities(spans)
        return spans[scores >= threshold], scores[scores >= threshold]
