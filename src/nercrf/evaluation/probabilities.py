"""How far the scores can be trusted."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nercrf.core.span import Span
from nercrf.decoding.lattices import LatticeBatch
from nercrf.evaluation.scores import Pair

BINS = 10
CANDIDATE_FLOOR = 1e-4
"""Evaluation considers the spans off the best path down to this probability."""


@dataclass(frozen=True)
class Bin:
    confidence: float
    accuracy: float
    count: int


@dataclass(frozen=True)
class CurvePoint:
    """What keeping the `count` spans whose probability reaches `threshold` gives."""

    threshold: float
    precision: float
    recall: float
    count: int


def _outcomes(pairs: Iterable[Pair]) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    scores, right = [], []
    for gold, predicted, _ in pairs:
        wanted = {span.key for span in gold.entities}
        scores += [span.score for span in predicted]
        right += [span.key in wanted for span in predicted]
    return np.array(scores, float), np.array(right, bool)


def reliability(pairs: Iterable[Pair]) -> tuple[float, list[Bin]]:
    scores, right = _outcomes(pairs)
    indices = np.minimum((scores * BINS).astype(int), BINS - 1)
    members = [indices == index for index in np.unique(indices)]
    bins = [
        Bin(float(scores[is_member].mean()), float(right[is_member].mean()), int(is_member.sum()))
        for is_member in members
    ]
    return sum(band.count * abs(band.confidence - band.accuracy) for band in bins) / max(len(scores), 1), bins


def token_softmax_spans(batch: LatticeBatch) -> list[list[Span]]:
    """The best paths' entities, scored as token classifiers score them: by their words' mean softmax.

    A word's share counts every tag of the type, since a CRF leaves the choice of B or I to its transitions.
    """
    emissions, spans = batch.chains.emissions, batch.chains.spans(batch.best_paths())
    weights, tag_set = np.exp(emissions - emissions.max(1, keepdims=True)), batch.chains.model.tag_set
    shares = weights @ tag_set.held_types / weights.sum(1, keepdims=True)
    totals, (firsts, stops, types) = np.pad(shares, ((1, 0), (0, 0))).cumsum(0, dtype=np.float64), spans.T
    return batch.by_document(spans, (totals[stops, types] - totals[firsts, types]) / (stops - firsts))


def operating_points(pairs: Sequence[Pair], support: int) -> list[CurvePoint]:
    """One point for each distinct score, from the highest down. `support` counts the gold entities."""
    scores, right = _outcomes(pairs)
    order = np.argsort(-scores)
    scores = scores[order]
    found = right[order].cumsum().tolist()
    last_of_score = np.flatnonzero(np.diff(scores, append=-1)).tolist()
    return [
        CurvePoint(float(scores[index]), found[index] / (index + 1), found[index] / max(1, support), index + 1)
        for index in last_of_score
    ]
