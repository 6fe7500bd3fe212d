"""From each word's emissions to entities and their probabilities."""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from nercrf.chain.linear_chain import Chain, NoPathError, Posterior
from nercrf.core.document import Document, Reading, Span
from nercrf.core.errors import NercrfError
from nercrf.core.tags import TagSet, WordSpan

MAX_READINGS = 1000
MIN_CANDIDATE_PROBABILITY = 1e-6


@dataclass(frozen=True)
class Lattice:
    """A document with the model's words, and their emissions joined from all windows: (words, tags)."""

    document: Document
    emissions: NDArray[np.float32]


@dataclass(frozen=True, kw_only=True)
class DecodeOptions:
    """
    Attributes:
        min_score: Leave out entities of a lower probability.
        candidates: Also list the spans off the best path that reach this probability.
        n_best: Also list this many whole readings of the text.
    """

    min_score: float = 0.0
    candidates: float | None = None
    n_best: int | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.min_score <= 1:
            raise NercrfError(f"min_score must be from 0 to 1, not {self.min_score}.")
        if self.candidates is not None and not MIN_CANDIDATE_PROBABILITY <= self.candidates <= 1:
            raise NercrfError(f"candidates must be from {MIN_CANDIDATE_PROBABILITY} to 1, not {self.candidates}.")
        if self.n_best is not None and not 1 <= self.n_best <= MAX_READINGS:
            raise NercrfError(f"n_best must be from 1 to {MAX_READINGS}, not {self.n_best}.")


@dataclass(frozen=True)
class Decoder:
    """Each sentence is one chain."""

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
    ) -> "Decoder":
        learnt = transitions or [np.zeros(legal.shape, np.float32) for legal in tag_set.constraints]
        parts = [
            np.where(legal | (not constrained), scores, -np.inf).astype(np.float64)
            for legal, scores in zip(tag_set.constraints, learnt, strict=True)
        ]
        return cls(tag_set, Chain(*parts), temperature)

    @cached_property
    def _tempered(self) -> Chain:
        return Chain(*(part / self.temperature for part in self.chain))

    def posterior(self, emissions: NDArray[np.float32]) -> Posterior:
        return self._tempered.posterior(np.divide(emissions, self.temperature, dtype=np.float64))

    def best_spans(self, emissions: NDArray[np.float32]) -> list[WordSpan]:
        try:
            return self.tag_set.decode(self.chain.best_path(emissions))
        except NoPathError as error:
            raise NercrfError("the model gives scores that are not finite: its weights are damaged.") from error

    def probabilities(self, emissions: NDArray[np.float32], spans: list[WordSpan]) -> list[float]:
        """For each span, the total probability of the paths that hold exactly that entity."""
        if not spans:
            return []
        tag_set = self.tag_set
        wanted = [(span.first, span.stop, tag_set.types.index(span.label)) for span in spans]
        return self.posterior(emissions).segment_probabilities(tag_set.type_ids, tag_set.continuations, wanted)

    def decode(self, lattice: Lattice, options: DecodeOptions | None = None) -> Document:
        options = options or DecodeOptions()
        document = lattice.document
        entities = [
            span
            for first, emissions in _sentences(lattice)
            for span in self._scored(document, first, emissions, self.best_spans(emissions))
        ]
        return replace(
            document,
            entities=[span for span in entities if span.score >= options.min_score],
            unlabelled=[],
            annotated_types=None,
            candidates=None if options.candidates is None else self._candidates(lattice, options.candidates, entities),
            readings=None if options.n_best is None else self._readings(lattice, options.n_best),
        )

    def _scored(
        self, document: Document, first: int, emissions: NDArray[np.float32], spans: list[WordSpan]
    ) -> list[Span]:
        return [
            document.span_of_words(first + span.first, first + span.stop, span.label, score)
            for span, score in zip(spans, self.probabilities(emissions, spans), strict=True)
        ]

    def _candidates(self, lattice: Lattice, threshold: float, best: list[Span]) -> list[Span]:
        tag_set, on_path = self.tag_set, {span.key for span in best}
        spans = (
            lattice.document.span_of_words(first + begin, first + stop, tag_set.types[group], score)
            for first, emissions in _sentences(lattice)
            for begin, stop, group, score in self.posterior(emissions).segments_above(
                tag_set.type_ids, tag_set.continuations, threshold
            )
        )
        return [span for span in spans if span.key not in on_path]

    def _readings(self, lattice: Lattice, size: int) -> list[Reading]:
        """Sentences are independent, so the document's best readings combine their best paths."""
        # Each holds a log probability, the reading of the earlier sentences, and the last one's entities.
        partial: list[_Partial] = [(0.0, None, [])]
        for first, emissions in _sentences(lattice):
            own = [
                (log_probability, self._scored(lattice.document, first, emissions, self.tag_set.decode(path)))
                for path, log_probability in self.posterior(emissions).n_best(size)
            ]
            # Both lists are sorted, so the pair of ranks i and j loses to i * j - 1 others.
            joined = (
                (earlier[0] + log_probability, earlier, spans)
                for rank, earlier in enumerate(partial, 1)
                for log_probability, spans in own[: size // rank]
            )
            partial = heapq.nlargest(size, joined, key=lambda reading: reading[0])
        return [Reading(_entities_of(reading), math.exp(reading[0])) for reading in partial]


_Partial = tuple[float, "_Partial | None", list[Span]]


def _entities_of(reading: _Partial | None) -> list[Span]:
    backwards: list[Span] = []
    while reading:
        _, reading, spans = reading
        backwards += reversed(spans)
    return backwards[::-1]


def _sentences(lattice: Lattice) -> Iterator[tuple[int, NDArray[np.float32]]]:
    return ((first, lattice.emissions[first:stop]) for first, stop in lattice.document.sentences())
