"""Making entity scores mean what they say."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nercrf.tagging.decoder import Decoder, Lattice

_TEMPERATURES = (0.5, 5.0)
# Fewer right or wrong answers than this say too little about how sure a model should be.
_FEWEST_OF_EACH = 5


def fit_temperature(decoder: Decoder, lattices: Sequence[Lattice]) -> float:
    """The temperature at which the predicted entities' scores best foretell which are right, by log loss.

    The lattices hold their gold entities.
    """
    from scipy.optimize import minimize_scalar

    sentences, outcomes = [], []
    for lattice in lattices:
        document, gold = lattice.document, {span.key for span in lattice.document.entities}
        for first, stop in document.sentences():
            found = {
                span: document.span_of_words(first + span.first, first + span.stop, span.label)
                for span in decoder.best_spans(lattice.emissions[first:stop])
            }
            judged = {span: entity for span, entity in found.items() if document.can_judge(entity)}
            sentences.append((lattice.emissions[first:stop], list(judged)))
            outcomes += [entity.key in gold for entity in judged.values()]
    if min(sum(outcomes), len(outcomes) - sum(outcomes)) < _FEWEST_OF_EACH:
        return 1.0

    def log_loss(log_temperature: float) -> float:
        trial = replace(decoder, temperature=math.exp(log_temperature))
        scores = np.array([score for sentence in sentences for score in trial.probabilities(*sentence)])
        return float(-np.log(np.where(outcomes, scores, 1 - scores).clip(1e-9)).mean())

    best = minimize_scalar(log_loss, bounds=np.log(_TEMPERATURES), method="bounded", options={"xatol": 0.01})
    return round(math.exp(best.x), 3)
