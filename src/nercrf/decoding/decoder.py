"""From each word's emissions to entities and their probabilities."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypedDict

from nercrf.core.coverage import WHOLE
from nercrf.core.document import Document
from nercrf.core.errors import NercrfError
from nercrf.core.memory import collection_paused
from nercrf.core.span import Span
from nercrf.decoding.chains import ChainModel
from nercrf.decoding.lattices import Lattice, LatticeBatch, with_matches
from nercrf.decoding.readings import best_readings
from nercrf.decoding.thresholds import LEAST_THRESHOLD, MinScore, Thresholds, at_thresholds, require_probabilities

MAX_READINGS = 1000
MIN_CANDIDATE_PROBABILITY = LEAST_THRESHOLD


class Decoding(TypedDict, total=False):
    """The fields of `DecodeOptions`, as keywords."""

    min_score: MinScore
    candidates: float | None
    n_best: int | None


@dataclass(frozen=True, kw_only=True)
class DecodeOptions:
    """
    Attributes:
        min_score: Leave out entities of a lower probability. A mapping has a threshold for each type instead.
        candidates: Also list the other spans that reach this probability.
        n_best: Also list this many whole readings of the text.
    """

    min_score: MinScore = 0.0
    candidates: float | None = None
    n_best: int | None = None

    def __post_init__(self) -> None:
        require_probabilities(self.min_score)
        if self.candidates is not None and not MIN_CANDIDATE_PROBABILITY <= self.candidates <= 1:
            raise NercrfError(f"candidates must be from {MIN_CANDIDATE_PROBABILITY} to 1, not {self.candidates}.")
        if self.n_best is not None and not 1 <= self.n_best <= MAX_READINGS:
            raise NercrfError(f"n_best must be from 1 to {MAX_READINGS}, not {self.n_best}.")


@dataclass(frozen=True)
class Decoder(ChainModel):
    """An entity reaches its type's threshold, and is no less likely than `floor`."""

    thresholds: Thresholds = field(default_factory=dict)
    floor: float = 0.0

    @property
    def unfiltered(self) -> "Decoder":
        """It gives the best path, whatever the model's operating point."""
        return replace(self, thresholds={}, floor=0.0)

    def at(self, min_score: MinScore) -> "Decoder":
        """A number is a floor for all types. A mapping replaces the thresholds of those that it names."""
        require_probabilities(min_score)
        if isinstance(min_score, Mapping):
            return replace(self, thresholds={**self.thresholds, **min_score})
        return replace(self, floor=min_score) if min_score else self

    def _entities(self, batch: LatticeBatch) -> Iterator[list[Span]]:
        spans = batch.chains.spans(batch.best_paths())
        scores = batch.chains.probabilities(spans)
        is_kept = scores >= self.floor
        best = map(with_matches, batch.by_document(spans[is_kept], scores[is_kept]), batch.matches)
        if not any(self.thresholds.values()):
            return best
        least = max(min(filter(None, self.thresholds.values())), self.floor, LEAST_THRESHOLD)
        likely = batch.by_document(*batch.chains.spans_above(least))
        return map(partial(at_thresholds, thresholds=self.thresholds), best, likely)

    @collection_paused()
    def decode_all(self, lattices: Sequence[Lattice], options: DecodeOptions | None = None) -> list[Document]:
        return self.decode_batch(LatticeBatch(self, lattices), options)

    def decode_batch(self, batch: LatticeBatch, options: DecodeOptions | None = None) -> list[Document]:
        options = options or DecodeOptions()
        found = self.at(options.min_score)._entities(batch)
        tagged = [document.copy() for document in batch.documents]
        for document, entities in zip(tagged, found, strict=True):
            document.entities, document.coverage, document.candidates, document.readings = entities, WHOLE, None, None
        if options.candidates is not None:
            likely = batch.by_document(*batch.chains.spans_above(options.candidates))
            for document, likely_spans in zip(tagged, likely, strict=True):
                kept = {span.key for span in document.entities}
                document.candidates = [span for span in likely_spans if span.key not in kept]
        if options.n_best is not None:
            for document, readings in zip(tagged, best_readings(batch, options.n_best), strict=True):
                document.readings = readings
        return tagged
