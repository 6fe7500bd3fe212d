"""The threshold at which redaction removes a wanted share of the words of entities."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import numpy as np

from nercrf.chain.rows import Mask
from nercrf.core.document import Document
from nercrf.core.errors import NercrfError, notices
from nercrf.core.settings import Running
from nercrf.core.span import Span
from nercrf.corpus.load import Data
from nercrf.decoding.decoder import MIN_CANDIDATE_PROBABILITY
from nercrf.evaluation.evaluate import as_tagger, read_gold
from nercrf.evaluation.operating_point import lower_bound
from nercrf.files.cells import Cell
from nercrf.files.options import ReadOptions
from nercrf.redaction.columns import Columns
from nercrf.redaction.finder import Finder
from nercrf.tagging.protocol import AnyTagger
from nercrf.tagging.tagger import Tagger

_DEVIATIONS = 1.645  # One side of the normal distribution, at 95%.
_MOST_OTHER_TEXT = 0.5
_THRESHOLDS = [float(f"{threshold:.2g}") for threshold in np.geomspace(0.5, MIN_CANDIDATE_PROBABILITY, 64)]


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
    return lower_bound(share, cases, _DEVIATIONS)


class Trial:
    """Redaction of labelled documents, at any threshold."""

    def __init__(self, tagger: Tagger, documents: Sequence[Document], types: Sequence[str] | str | None) -> None:
        self._finder = redactor = Finder(tagger, types)
        wanted = [[span for span in document.entities if span.label in redactor.types] for document in documents]
        # A name's mentions are found or missed together, so they count as one case.
        self.names = len({span.text.casefold() for spans in wanted for span in spans})
        if not self.names:
            raise NercrfError(f"the data has no entity of the types {', '.join(redactor.types)}. Give other --data.")
        labelled = {span.label for spans in wanted for span in spans}
        if unseen := [label for label in redactor.types if label in tagger.types and label not in labelled]:
            notices.warning("The data has no %s, so the recall says nothing of that.", ", ".join(unseen))
        self._documents = documents
        self._cells = [Cell(document.text) for document in documents]
        self._evidence = redactor.evidence(self._cells)
        self._is_wanted = self._covered(wanted)
        self._is_other = ~self._covered(
            [*document.entities, *(Span(*gap, "") for gap in document.unlabelled)] for document in documents
        )

    def _covered(self, spans: Iterable[Iterable[Span]]) -> Mask:
        """For all words, whether one of their document's spans touches them."""
        masks = [np.zeros(len(document.words), bool) for document in self._documents]
        for mask, document, marked in zip(masks, self._documents, spans, strict=True):
            for span in marked:
                mask[slice(*document.words_between(span.start, span.end))] = True
        return np.concatenate(masks)

    def at(self, min_score: float) -> Threshold:
        sighted = self._finder.sighted(self._cells, self._evidence, min_score, Columns())
        gone = []
        for cell, evidence, seen in zip(self._cells, self._evidence, sighted, strict=True):
            (removals,) = self._finder.removals([cell], [evidence.view.text], [seen])
            gone.append([Span(*evidence.view.in_original(*stretch), "") for stretch, _ in removals])
        is_gone = self._covered(gone)
        recall, other = (
            float((is_gone & is_counted).sum() / max(1, is_counted.sum()))
            for is_counted in (self._is_wanted, self._is_other)
        )
        return Threshold(min_score, recall, _lower_bound(recall, self.names), other, self.names)

    def assuring(self, recall: float) -> Threshold:
        """The highest threshold that does."""
        if (most := _lower_bound(1, self.names)) < recall:
            more = f", which takes {math.ceil(_DEVIATIONS**2 * recall / (1 - recall))}" if recall < 1 else ""
            raise NercrfError(
                f"a recall of {recall} is out of reach: the data's {self.names} distinct names can show at most "
                f"{math.floor(1000 * most) / 1000}. Ask for less, or give data with more names{more}."
            )
        step = bisect_left(_THRESHOLDS[:-1], True, key=lambda threshold: self.at(threshold).assured >= recall)
        if (found := self.at(_THRESHOLDS[step])).assured < recall or found.other_text > _MOST_OTHER_TEXT:
            raise NercrfError(
                f"a recall of {recall} is out of reach: {found}. Ask for less, add --patterns, or train on such text."
            )
        return found


def redaction_threshold(
    model: str | Path | AnyTagger,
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
    return Trial(as_tagger(model, **running).with_probabilities(), corpus.documents, types).assuring(recall)
