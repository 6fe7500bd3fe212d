"""Scores, with the mistakes and probabilities behind them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from nercrf.evaluation.mistakes import Mistake, Recall
from nercrf.evaluation.operating_point import OperatingPoint
from nercrf.evaluation.probabilities import Bin, CurvePoint, operating_points, reliability
from nercrf.evaluation.scores import Pair, Scores

_CURVE_POINTS = 200


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """`ece` is the expected calibration error: the mean gap between confidence and accuracy over ten equal bins."""

    temperature: float
    ece: float
    bins: list[Bin]
    token_softmax_ece: float
    token_softmax_bins: list[Bin]
    candidate_recall: float
    curve: list[CurvePoint]
    wanted: dict[str, OperatingPoint]
    """Under keys such as `recall 0.99`."""


def calibration_of(
    best: Sequence[Pair],
    with_candidates: Sequence[Pair],
    by_softmax: Sequence[Pair],
    temperature: float,
    wanted: dict[str, OperatingPoint],
) -> Calibration:
    ece, bins = reliability(best)
    softmax_ece, softmax_bins = reliability(by_softmax)
    points = operating_points(with_candidates, sum(len(pair.gold.entities) for pair in with_candidates))
    return Calibration(
        temperature=temperature,
        ece=ece,
        bins=bins,
        token_softmax_ece=softmax_ece,
        token_softmax_bins=softmax_bins,
        candidate_recall=points[-1].recall if points else 0.0,
        curve=points[: -1 : max(1, len(points) // _CURVE_POINTS)] + points[-1:],
        wanted=wanted,
    )


@dataclass(frozen=True, kw_only=True)
class Analysis(Scores):
    """
    Attributes:
        mode: `conlleval`, or `strict`, in which entities with ill-formed tags do not count.
        errors: The number of mistakes of each kind.
        confusion: Gold type to predicted type to count.
        unjudged: The predictions on which the labels are silent. They count as neither right nor wrong.
        novelty: Recall on entities `seen` and `unseen` in training, if the training data was given.
        by_depth: Recall at each depth of nesting, from 1, if the labels nest.
        calibration: Present when a model was run.
    """

    mode: str
    errors: dict[str, int]
    confusion: dict[str, dict[str, int]]
    unjudged: int = 0
    novelty: dict[str, Recall] | None = None
    by_depth: dict[str, Recall] | None = None
    calibration: Calibration | None = None
    mistakes: list[Mistake] = field(default_factory=list, repr=False)
    model_types: Sequence[str] = field(default=(), repr=False)
