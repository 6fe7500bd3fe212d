"""Making entity scores mean what they say."""

import math
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from nercrf.core.document import Document
from nercrf.core.tags import WordSpan
from nercrf.evaluation.mistakes import mention, mentions_in
from nercrf.tagging.decoder import Decoder, Lattice

_TEMPERATURES = (0.5, 5.0)
# Fewer right or wrong answers than this say too little about how sure a model should be.
_FEWEST_OF_EACH = 5

_Sentence = tuple[NDArray[np.float32], dict[WordSpan, bool]]
"""Emissions, and whether each predicted entity is right."""


def _judged(decoder: Decoder, lattices: Sequence[Lattice], left_out: Container[str]) -> Iterator[_Sentence]:
    for lattice in lattices:
        document, gold = lattice.document, {span.key for span in lattice.document.entities}
        for first, stop in document.sentences():
            emissions, outcomes = lattice.emissions[first:stop], {}
            for span in decoder.best_spans(emissions):
                entity = document.span_of_words(first + span.first, first + span.stop, span.label)
                if document.can_judge(entity) and mention(entity) not in left_out:
                    outcomes[span] = entity.key in gold
            if outcomes:
                yield emissions, outcomes


def _best_temperature(decoder: Decoder, sentences: Sequence[_Sentence]) -> float | None:
    from scipy.optimize import minimize_scalar

    outcomes = [is_right for _, own in sentences for is_right in own.values()]
    if min(sum(outcomes), len(outcomes) - sum(outcomes)) < _FEWEST_OF_EACH:
        return None

    def log_loss(log_temperature: float) -> float:
        trial = replace(decoder, temperature=math.exp(log_temperature))
        scores = np.concatenate([trial.probabilities(emissions, list(own)) for emissions, own in sentences])
        return float(-np.log(np.where(outcomes, scores, 1 - scores).clip(1e-9)).mean())

    best = minimize_scalar(log_loss, bounds=np.log(_TEMPERATURES), method="bounded", options={"xatol": 0.01})
    return round(math.exp(best.x), 3)


def fit_temperature(decoder: Decoder, lattices: Sequence[Lattice], training: Sequence[Document] = ()) -> float:
    """The temperature at which the predicted entities' scores best foretell which are right, by log loss.

    The lattices hold their gold entities. Validation data shares more names with the training data than later text
    does, and a model is surest of those, so the fit leaves them out if enough others remain.
    """
    for left_out in (mentions_in(training), set()):
        if temperature := _best_temperature(decoder, list(_judged(decoder, lattices, left_out))):
            return temperature
    return 1.0
