"""How far the figures would move on another sample of the same kind of text."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from nercrf.evaluation.scores import RATES, Figures, Pair, Scores

RESAMPLES = 1000
# Errors cluster in documents, so those are what is resampled; but a handful of them gives no usable interval.
_FEWEST_DOCUMENTS = 30
Counts = NDArray[np.float64]
"""The last axis holds the numbers of right, predicted and gold spans."""
AnyFigures = TypeVar("AnyFigures", bound=Figures)


def unit_counts(pairs: Sequence[Pair], types: Sequence[str], fewest_documents: int = _FEWEST_DOCUMENTS) -> Counts:
    """Counts for each document, or each sentence, and type. Shape: (units, types, 3)."""
    by_sentence, columns = len(pairs) < fewest_documents, {label: index for index, label in enumerate(types)}
    sizes = [max(1, len(gold.sentence_starts)) if by_sentence else 1 for gold, *_ in pairs]
    counts, origin = np.zeros((sum(sizes), len(types), 3)), 0
    for (gold, predicted, _), size in zip(pairs, sizes, strict=True):
        wanted = {span.key for span in gold.entities}
        for kind, spans in enumerate(([span for span in predicted if span.key in wanted], predicted, gold.entities)):
            for span in spans:
                counts[origin + (gold.sentence_at(span.start) if by_sentence else 0), columns[span.label], kind] += 1
        origin += size
    return counts


def rates(counts: Counts) -> NDArray[np.float64]:
    """Precision, recall and F1 on the last axis; zero where there is nothing to count."""
    right, predicted, gold = np.moveaxis(counts, -1, 0)
    return np.stack([right / predicted.clip(1), right / gold.clip(1), 2 * right / (predicted + gold).clip(1)], -1)


def resampled(counts: Counts) -> Counts:
    """Totals of units drawn with replacement. The draws are the same in each call, which is what pairs two systems."""
    generator, units = np.random.default_rng(0), len(counts)
    flat = counts.reshape(units, -1)
    totals = [np.bincount(generator.integers(units, size=units), minlength=units) @ flat for _ in range(RESAMPLES)]
    return np.reshape(totals, (RESAMPLES, *counts.shape[1:]))


def interval(samples: NDArray[np.float64]) -> tuple[float, float]:
    low, high = np.percentile(samples, [2.5, 97.5])
    return float(low), float(high)


def with_intervals(scores: Scores, pairs: Sequence[Pair]) -> Scores:
    def bounded(figures: AnyFigures, samples: NDArray[np.float64]) -> AnyFigures:
        return replace(figures, intervals={name: interval(samples[:, index]) for index, name in enumerate(RATES)})

    if not scores.per_type:
        return scores
    totals = resampled(unit_counts(pairs, list(scores.per_type)))
    by_type, is_drawn = rates(totals), totals.sum(2) > 0
    # A type that a resample happens to lack has no figures in it, rather than zeros.
    per_type = {
        label: bounded(figures, by_type[is_drawn[:, index], index])
        for index, (label, figures) in enumerate(scores.per_type.items())
    }
    macro = bounded(scores.macro, by_type.sum(1) / is_drawn.sum(1, keepdims=True).clip(1))
    return replace(bounded(scores, rates(totals.sum(1))), per_type=per_type, macro=macro)
