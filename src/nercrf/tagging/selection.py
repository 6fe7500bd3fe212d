"""Choosing the texts that are most worth labelling."""

import heapq
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from nercrf.core.document import Document, beside
from nercrf.core.errors import NercrfError, notices
from nercrf.decoding.decoder import Decoder
from nercrf.decoding.lattices import Lattice, LatticeBatch
from nercrf.tagging.inputs import as_documents
from nercrf.tagging.protocol import AnyTagger
from nercrf.tagging.tagger import Tagger
from nercrf.text.likeness import Lookalikes, vocabulary_of

_LATTICES_AT_ONCE = 64


def with_doubt(decoder: Decoder, lattices: Sequence[Lattice]) -> list[tuple[float, Document]]:
    """One minus the best path's probability for each word, as a geometric mean: or else length alone would win."""
    batch = LatticeBatch(decoder, lattices)
    chains, owners = batch.chains, batch.word_edges.searchsorted(batch.chains.edges[:-1], "right") - 1
    surprise = chains.log_partitions() - chains.path_scores(batch.best_paths()) if len(owners) else ()
    totals = np.bincount(owners, surprise, len(lattices)).clip(min=0)
    doubts = -np.expm1(-totals / np.diff(batch.word_edges).clip(min=1))
    return list(zip(doubts.tolist(), decoder.decode_batch(batch), strict=True))


def _all_with_doubt(tagger: Tagger, pool: Iterable[Document]) -> Iterator[tuple[float, Document]]:
    lattices = tagger.lattices(pool)
    while group := list(islice(lattices, _LATTICES_AT_ONCE)):
        yield from with_doubt(tagger.decoder, group)


def select(
    tagger: AnyTagger, pool: Iterable[str | Document], top: int, *, exclude: Iterable[str | Document] = ()
) -> list[Document]:
    """The `top` texts that the model doubts most, tagged, and with `id` and `doubt` among their fields.

    None is much like another, or like one in `exclude` or a line of that. Memory does not grow with the pool.
    """
    if top < 1:
        raise NercrfError(f"top must be at least 1, not {top}.")
    known = {
        vocabulary_of(line)
        for document in as_documents(exclude)
        for line in (document.text, *document.text.splitlines())
    }
    frequencies = Counter(word for words in known for word in words)
    labelled, kept = Lookalikes[None](frequencies), Lookalikes[tuple[float, int, Document]](frequencies)
    for words in known:
        labelled.add(words, None)

    def unlabelled() -> Iterator[Document]:
        for number, document in enumerate(as_documents(pool), 1):
            if (words := vocabulary_of(document.text)) and not labelled.like(words):
                has_id = document.fields.get("id") not in (None, "")
                yield document if has_id else replace(document, fields=document.fields | {"id": number})

    # One text can displace several that are like it, so more are held than are wanted.
    least = -math.inf
    for order, (doubt, document) in enumerate(_all_with_doubt(tagger.with_probabilities(), unlabelled())):
        if doubt <= least:
            continue
        rivals = kept.like(words := vocabulary_of(document.text))
        if all(doubt > kept[rival][0] for rival in rivals):
            kept.remove(rivals)
            kept.add(words, (doubt, -order, document))
        if len(kept) >= 4 * top:
            kept.remove(heapq.nsmallest(2 * top, kept, key=kept.__getitem__))
            least = min(held[0] for held in kept.values())
    if not kept:
        raise NercrfError("the pool has no text that is not empty or already labelled.")
    if len(kept) < top:
        notices.warning("The pool has only %d texts that are unlike each other and the labelled ones.", len(kept))
    best = heapq.nlargest(top, kept.values())
    return [
        replace(document, fields=beside(document.fields, {"doubt": round(doubt, 6)})) for doubt, _, document in best
    ]
