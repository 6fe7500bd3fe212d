"""How far the scores can be trusted, and which threshold gives a wanted recall or precision."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from nercrf.core.span import Span
from nercrf.decoding.lattices import LatticeBatch
from nercrf.evaluation.scores import Pair

BINS = 10
CANDIDATE_FLOOR = 1e-4
"""Evaluation considers the spans off the best path down to this probability."""
_CURVE_POINTS = 200


@dataclass(frozen=True)
class Bin:
    confidence: float
    accuracy: float
    count: int


@dataclass(frozen=True)
class OperatingPoint:
    """What keeping every span whose probability reaches `threshold` gives."""

    threshold: float
    precision: float
    recall: float

    @property
    def flags(self) -> str:
        return f"--min-score {self.threshold:.6f} --candidates {self.threshold:.6f}"


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """`ece` is the expected calibration error: the mean gap between confidence and accuracy over ten equal bins."""

    temperature: float
    ece: float
    bins: list[Bin]
    token_softmax_ece: float
    token_softmax_bins: list[Bin]
    candidate_recall: float
    curve: list[OperatingPoint]
    wanted: dict[str, OperatingPoint | None]
    """Under keys such as `recall 0.99`; `None` if no threshold gives that."""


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


def operating_points(pairs: Sequence[Pair]) -> list[OperatingPoint]:
    """One point for each distinct score, from the highest down."""
    scores, right = _outcomes(pairs)
    order, support = np.argsort(-scores), max(1, sum(len(gold.entities) for gold, *_ in pairs))
    scores, found = scores[order], right[order].cumsum()
    last_of_score = np.flatnonzero(np.diff(scores, append=-1))
    return [
        OperatingPoint(float(scores[index]), float(found[index] / (index + 1)), float(found[index] / support))
        for index in last_of_score
    ]


def _rounded_down(point: OperatingPoint | None) -> OperatingPoint | None:
    """Typing the printed threshold must not lose the span that set it."""
    return point and replace(point, threshold=int(point.threshold * 1e6) / 1e6)


def calibration_of(
    best: Sequence[Pair],
    with_candidates: Sequence[Pair],
    by_softmax: Sequence[Pair],
    temperature: float,
    *,
    want_recall: float | None = None,
    want_precision: float | None = None,
) -> Calibration:
    (ece, bins), (softmax_ece, softmax_bins) = reliability(best), reliability(by_softmax)
    points, wanted = operating_points(with_candidates), {}
    if want_recall is not None:
        wanted[f"recall {want_recall}"] = next((point for point in points if point.recall >= want_recall), None)
    if want_precision is not None:
        precise = (point for point in points if point.precision >= want_precision)
        wanted[f"precision {want_precision}"] = max(precise, key=lambda point: point.recall, default=None)
    return Calibration(
        temperature=temperature,
        ece=ece,
        bins=bins,
        token_softmax_ece=softmax_ece,
        token_softmax_bins=softmax_bins,
        candidate_recall=points[-1].recall if points else 0.0,
        curve=points[: -1 : max(1, len(points) // _CURVE_POINTS)] + points[-1:],
        wanted={name: _rounded_down(point) for name, point in wanted.items()},
    )
