"""From each word's emissions to entities and their probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from nercrf.chain.linear_chain import Posterior
from nercrf.core.document import Document
from nercrf.core.errors import NercrfError
from nercrf.core.tags import WordSpan
from nercrf.decoding.chains import ChainModel
from nercrf.decoding.lattices import Lattice, LatticeBatch, with_matches
from nercrf.decoding.readings import best_readings

MAX_READINGS = 1000
MIN_CANDIDATE_PROBABILITY = 1e-6


class Decoding(TypedDict, total=False):
    """The fields of `DecodeOptions`, as keywords."""

    min_score: float
    candidates: float | None
    n_best: int | None


@dataclass(frozen=True, kw_only=True)
class DecodeOptions:
    """
    Attributes:
        min_score: Leave out entities of a lower probability.
        candidates: Also list the other spans that reach this probability.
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
class Decoder(ChainModel):
    def decode_all(self, lattices: Sequence[Lattice], options: DecodeOptions | None = None) -> list[Document]:
        options, batch = options or DecodeOptions(), LatticeBatch(self, lattices)
        spans = batch.chains.spans(batch.best_paths())
        scores = batch.chains.probabilities(spans)
        is_kept = scores >= options.min_score
        found = map(with_matches, batch.by_document(spans[is_kept], scores[is_kept]), batch.matches)
        tagged = [
            replace(document, entities=entities, unlabelled=[], annotated_types=None, candidates=None, readings=None)
            for document, entities in zip(batch.documents, found, strict=True)
        ]
        if options.candidates is not None:
            likely = batch.by_document(*batch.chains.spans_above(options.candidates))
            for document, likely_spans in zip(tagged, likely, strict=True):
                kept = {span.key for span in document.entities}
                document.candidates = [span for span in likely_spans if span.key not in kept]
        if options.n_best is not None:
            for document, readings in zip(tagged, best_readings(batch, options.n_best), strict=True):
                document.readings = readings
        return tagged

    def decode(self, lattice: Lattice, options: DecodeOptions | None = None) -> Document:
        return self.decode_all([lattice], options)[0]

    # The same questions of one sentence's emissions, for callers that decode in their own way.

    def _sentence(self, emissions: NDArray[np.float32]) -> LatticeBatch:
        return LatticeBatch(self, [Lattice(Document.from_words(["_"] * len(emissions)), emissions)])

    def best_spans(self, emissions: NDArray[np.float32]) -> list[WordSpan]:
        return self.tag_set.decode(self._sentence(emissions).best_paths())

    def probabilities(self, emissions: NDArray[np.float32], spans: list[WordSpan]) -> list[float]:
        wanted = np.array([(first, stop, self.tag_set.types.index(label)) for first, stop, label in spans], np.int64)
        scores: list[float] = self._sentence(emissions).chains.probabilities(wanted.reshape(-1, 3)).tolist()
        return scores

    def posterior(self, emissions: NDArray[np.float32]) -> Posterior:
        return self.tempered.posterior(np.divide(emissions, self.temperature, dtype=np.float64))
