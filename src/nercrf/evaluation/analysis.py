"""Scores, with the mistakes and probabilities behind them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from nercrf.evaluation.mistakes import Mistake, Recall
from nercrf.evaluation.probabilities import Calibration
from nercrf.evaluation.scores import Scores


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
