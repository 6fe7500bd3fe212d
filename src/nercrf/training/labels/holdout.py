"""Holding out validation data. Each text's side depends on that text alone, so that runs on growing data compare."""

import hashlib
import random
from collections.abc import Sequence

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError, notices
from nercrf.corpus.checks import spelling_of
from nercrf.text.segment import sentence_documents
from nercrf.training.recipe import Recipe

_FEWEST_DOCUMENTS = 20


def lot_of(text: str) -> float:
    """A number from 0 to 1 that a text always draws. It is held out if that is under the wanted share."""
    digest = hashlib.sha256(spelling_of(text).encode(errors="replace")).digest()
    return int.from_bytes(digest[:6]) / 2**48


def _chosen_by_text(documents: Sequence[Document], share: float) -> set[int]:
    lots = [lot_of(document.text) for document in documents]
    held = {index for index, lot in enumerate(lots) if lot < share}
    # Only in very little data does a side draw no entity. It then gets the text that came nearest.
    needed = [index for index, document in enumerate(documents) if document.entities]
    if len(needed) < 2:
        held -= set(needed)
        needed = [index for index in range(len(documents)) if index not in needed]
    needed.sort(key=lots.__getitem__)
    held.add(needed[0])
    if len(needed) > 1 and held.issuperset(needed):
        held.remove(needed[-1])
    return held


def _chosen_by_seed(documents: Sequence[Document], share: float, seed: int) -> set[int]:
    generator, held = random.Random(seed), set[int]()
    # Drawing from those with and without entities alike keeps both sides from having none.
    for has_entities in (True, False):
        group = [index for index, document in enumerate(documents) if bool(document.entities) == has_entities]
        wanted = max(int(has_entities), round(share * len(group)))
        held.update(generator.sample(group, max(0, min(len(group) - 1, wanted))))
    return held or {len(documents) - 1}


def hold_out(documents: list[Document], recipe: Recipe) -> tuple[list[Document], list[Document]]:
    """Those to train on, and those to validate on. A document stays whole, unless there are very few."""
    unit = "documents"
    if len(documents) < _FEWEST_DOCUMENTS:
        unit = "sentences"
        documents = [part for document in documents for part in sentence_documents(document)]
    if len(documents) < 2:
        raise NercrfError("one sentence is too little to train and validate on. Add data, or pass --validation FILE.")
    if recipe.data.holdout_by == "text":
        held = _chosen_by_text(documents, recipe.data.holdout)
    else:
        held = _chosen_by_seed(documents, recipe.data.holdout, recipe.seed)
    message = "There is no validation data, so %d of the %d training %s are held out."
    notices.warning(message, len(held), len(documents), unit)
    train = [document for index, document in enumerate(documents) if index not in held]
    return train, [documents[index] for index in sorted(held)]
