"""Everything that `evaluate` and `score` find."""

from collections import Counter
from collections.abc import Sequence

from nercrf.core.document import Document
from nercrf.core.notebook import framed
from nercrf.evaluation.analysis import Analysis, Calibration
from nercrf.evaluation.bootstrap import with_intervals
from nercrf.evaluation.mistakes import (
    KINDS,
    confusion,
    mistakes_in,
    recall_by_depth,
    recall_by_novelty,
)
from nercrf.evaluation.reports import evaluation_page
from nercrf.evaluation.scores import Pair, span_scores


class Evaluation(Analysis):
    """In a notebook, it shows as its report."""

    def _repr_html_(self) -> str:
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
