"""The threshold at which redaction removes a wanted share of the words of entities."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError, notices
from nercrf.core.settings import Running
from nercrf.corpus.load import Data
from nercrf.corpus.options import ReadOptions
from nercrf.decoding.decoder import MIN_CANDIDATE_PROBABILITY
from nercrf.evaluation.evaluate import as_tagger, lattices_with_progress, read_gold
from nercrf.tagging.redaction import Suspects
from nercrf.tagging.tagger import Tagger

_DEVIATIONS = 1.645  # One side of the normal distribution, at 95%.
_MOST_OTHER_TEXT = 0.5
_THRESHOLDS = [float(f"{own:.2g}") for own in np.geomspace(0.5, MIN_CANDIDATE_PROBABILITY, 64)]
_LATTICES_AT_ONCE = 64


@dataclass(frozen=True)
class Threshold:
    """
    Attributes:
        recall: The share of the words in wanted entities that are removed.
        assured: Wilson's 95% lower bound on that, for as many cases as there are distinct `names`.
        other_text: The share of the words outside any entity that go with them.
    """

    min_score: float
    recall: float
    assured: float
    other_text: float
    names: int

    def __str__(self) -> str:
        return (
            f"--min-score {self.min_score:g} removes {self.recall:.2%} of the entities' words (at least "
            f"{self.assured:.2%}, with a margin for {self.names} distinct names) "
            f"and {self.other_text:.2%} of other words"
        )


def _lower_bound(share: float, cases: int) -> float:
    pull = _DEVIATIONS**2 / cases
    return (share + pull / 2 - math.sqrt(pull * share * (1 - share) + pull**2 / 4)) / (1 + pull)


def _covered(document: Document, ranges: Sequence[tuple[int, int]]) -> NDArray[np.bool_]:
    is_covered = np.zeros(len(document.words), bool)
    for start, end in ranges:
        is_covered[slice(*document.words_between(start, end))] = True
    return is_covered


def threshold_for(
    documents: Sequence[Document], suspects: Sequence[Suspects], types: Sequence[str], recall: float
) -> Threshold:
    """The highest that assures `recall`. A name's mentions are found or missed together, so they count as one case."""
    wanted = [[span for span in document.entities if span.label in types] for document in documents]
    names = len({span.text.casefold() for own in wanted for span in own})
    if not names:
        raise NercrfError(f"the data has no entity of the types {', '.join(types)}, so it cannot set their threshold.")
    is_wanted = np.concatenate(
        [_covered(own, [span.key[:2] for span in spans]) for own, spans in zip(documents, wanted, strict=True)]
    )
    is_other = ~np.concatenate(
        [_covered(own, [*(span.key[:2] for span in own.entities), *own.unlabelled]) for own in documents]
    )

    def at(min_score: float) -> Threshold:
        gone = np.concatenate(
            [_covered(own.document, [span.key[:2] for span, _ in own.removed(min_score)]) for own in suspects]
        )
        found, other = float(gone[is_wanted].mean()), float(gone[is_other].sum() / max(1, is_other.sum()))
        return Threshold(min_score, found, _lower_bound(found, names), other, names)

    if (most := _lower_bound(1, names)) < recall:
        more = f", which takes {math.ceil(_DEVIATIONS**2 * recall / (1 - recall))}" if recall < 1 else ""
        raise NercrfError(
            f"a recall of {recall} is out of reach: the data's {names} distinct names can show at most "
            f"{math.floor(1000 * most) / 1000}. Ask for less, or give data with more names{more}."
        )
    found = at(
        _THRESHOLDS[bisect_left(_THRESHOLDS, True, hi=len(_THRESHOLDS) - 1, key=lambda own: at(own).assured >= recall)]
    )
    if found.assured < recall or found.other_text > _MOST_OTHER_TEXT:
        raise NercrfError(
            f"a recall of {recall} is out of reach: {found}. Ask for less, add --patterns, or train on such text."
        )
    return found


def redaction_threshold(
    model: str | Path | Tagger,
    data: Data,
    recall: float,
    *,
    types: Sequence[str] | str | None = None,
    reading: ReadOptions | None = None,
    **running: Unpack[Running],
) -> Threshold:
    """The `min_score` for `Tagger.redact`, set on labelled data; of a folder, on its validation split."""
    if not 0 < recall <= 1:
        raise NercrfError("a wanted recall is a share from 0 to 1, such as 0.99.")
    corpus = read_gold(data, reading, "validation", model)
    corpus.require_labels()
    tagger = as_tagger(model, **running)
    redactor, lattices = tagger.redactor(types=types), lattices_with_progress(tagger, corpus.documents)
    labelled = {span.label for document in corpus.documents for span in document.entities}
    if unseen := [label for label in redactor.types if label in tagger.types and label not in labelled]:
        notices.warning("The data has no %s, so the recall says nothing of that.", ", ".join(unseen))
    groups = (lattices[first : first + _LATTICES_AT_ONCE] for first in range(0, len(lattices), _LATTICES_AT_ONCE))
    suspects = [own for group in groups for own in redactor.suspects(group)]
    return threshold_for([own.document for own in lattices], suspects, redactor.types, recall)
