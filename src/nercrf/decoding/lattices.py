"""Documents with their emissions, and the way from them to one batch of chains and back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import filterfalse, pairwise

import numpy as np
from numpy.typing import NDArray

from nercrf.chain.rows import Floats, Integers
from nercrf.core.document import Document
from nercrf.core.errors import NercrfError
from nercrf.core.span import Span, SpanIndex
from nercrf.decoding.allowed import around_matches
from nercrf.decoding.chains import ChainModel, Chains, Spans


@dataclass(frozen=True)
class Lattice:
    """A document with the model's words, and their emissions joined from all windows: (words, tags)."""

    document: Document
    emissions: NDArray[np.float32]
    matches: Sequence[Span] = ()
    """What patterns found, in order. Every path is held to them."""


class LatticeBatch:
    """The sentences of several lattices as `chains`."""

    def __init__(self, model: ChainModel, lattices: Sequence[Lattice]) -> None:
        self.documents = [lattice.document for lattice in lattices]
        self.word_edges = np.cumsum([0, *(len(document.words) for document in self.documents)])
        starts = [
            origin + start
            for origin, document in zip(self.word_edges.tolist(), self.documents, strict=False)
            for start in document.sentence_starts
        ]
        nothing = np.empty((0, len(model.tag_set)), np.float32)
        emissions = np.concatenate([nothing, *(lattice.emissions for lattice in lattices)], dtype=np.float32)
        self.matches = [lattice.matches for lattice in lattices]
        allowed = np.ones(emissions.shape, bool) if any(self.matches) else None
        for lattice, (first, stop) in zip(lattices, pairwise(self.word_edges), strict=True):
            if allowed is not None and lattice.matches:
                allowed[first:stop] = around_matches(lattice.document, lattice.matches, model.tag_set)
        self.chains = Chains(model, np.unique([*starts, len(emissions)]), emissions, allowed)

    def best_paths(self) -> Integers:
        paths = self.chains.best_paths()
        if (paths < 0).any():
            raise NercrfError("the model gives scores that are not finite: its weights are damaged.")
        return paths

    def entities(self, spans: Spans, scores: Floats) -> Iterator[tuple[int, Span]]:
        """Each span as the index of its document, and an entity in that."""
        types, owners = self.chains.model.tag_set.types, self.word_edges.searchsorted(spans[:, 0], "right") - 1
        words = (spans[:, :2] - self.word_edges[owners, None]).tolist()
        rows = zip(owners.tolist(), words, spans[:, 2].tolist(), scores.tolist(), strict=True)
        for owner, (first, stop), kind, score in rows:
            yield owner, self.documents[owner].span_of_words(first, stop, types[kind], score)

    def by_document(self, spans: Spans, scores: Floats) -> list[list[Span]]:
        found: list[list[Span]] = [[] for _ in self.documents]
        for owner, entity in self.entities(spans, scores):
            found[owner].append(entity)
        return found


def with_matches(entities: list[Span], matches: Sequence[Span]) -> list[Span]:
    """The entities, with each match in place of its equal. A match that is part of a longer name is not repeated."""
    if not matches:
        return entities
    keys = {span.key for span in matches}
    others = [span for span in entities if span.key not in keys]
    index = SpanIndex(others)

    def is_part(match: Span) -> bool:
        holders = (span for span in index.overlapping(match.start, match.end) if span.label == match.label)
        return any(span.start < match.start or match.end < span.end for span in holders)

    return sorted([*filterfalse(is_part, matches), *others], key=lambda span: (span.start, -span.end))
