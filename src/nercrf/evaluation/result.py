"""Everything that `evaluate` and `score` find."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from nercrf.core.document import Document
from nercrf.core.notebook import framed
from nercrf.evaluation.bootstrap import with_intervals
from nercrf.evaluation.mistakes import (
    KINDS,
    Mistake,
    Recall,
    confusion,
    mistakes_in,
    recall_by_depth,
    recall_by_novelty,
)
from nercrf.evaluation.probabilities import Calibration
from nercrf.evaluation.scores import Pair, Scores, span_scores


@dataclass(frozen=True, kw_only=True)
class Evaluation(Scores):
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

    def _repr_html_(self) -> str:
        from nercrf.evaluation.reports import evaluation_page  # It imports this module.

        return framed(evaluation_page(self))


def analyse(
    pairs: Sequence[Pair],
    *,
    mode: str = "conlleval",
    training: Sequence[Document] | None = None,
    calibration: Calibration | None = None,
    model_types: Sequence[str] = (),
) -> Evaluation:
    scores = with_intervals(span_scores(pairs), pairs)
    mistakes = [mistake for pair in pairs for mistake in mistakes_in(pair)]
    kinds = Counter(mistake.kind for mistake in mistakes)
    return Evaluation(
        **vars(scores),
        mode=mode,
        errors={kind: kinds[kind] for kind in KINDS},
        confusion=confusion(pairs, mistakes, list(scores.per_type)),
        unjudged=sum(len(pair.unjudged) for pair in pairs),
        novelty=None if training is None else recall_by_novelty(pairs, training),
        by_depth=recall_by_depth(pairs),
        calibration=calibration,
        mistakes=mistakes,
        model_types=model_types,
    )
