"""Everything that `evaluate` and `score` find."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from nercrf.core.document import Document
from nercrf.evaluation.bootstrap import with_intervals
from nercrf.evaluation.mistakes import KINDS, Mistake, confusion, mistakes_in, recall_by_depth, recall_by_novelty
from nercrf.evaluation.probabilities import Calibration
from nercrf.evaluation.scores import Pair, Scores, span_scores


@dataclass(frozen=True, kw_only=True)
class Evaluation(Scores):
    """
    Attributes:
        mode: `conlleval`, or `strict`, in which entities with ill-formed tags do not count.
        errors: The number of mistakes of each kind.
        confusion: Gold type to predicted type to count.
        novelty: Recall on entities `seen` and `unseen` in training, if the training data was given.
        by_depth: Recall at each depth of nesting, from 1, if the labels nest.
        calibration: Present when a model was run.
    """

    mode: str
    errors: dict[str, int]
    confusion: dict[str, dict[str, int]]
    novelty: dict[str, dict[str, float]] | None = None
    by_depth: dict[str, dict[str, float]] | None = None
    calibration: Calibration | None = None
    mistakes: list[Mistake] = field(default_factory=list, repr=False)
    model_types: Sequence[str] = field(default=(), repr=False)

    def to_dict(self) -> dict[str, Any]:
        figures = asdict(replace(self, mistakes=[]))
        del figures["mistakes"], figures["model_types"]
        return figures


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
        novelty=None if training is None else recall_by_novelty(pairs, training),
        by_depth=recall_by_depth(pairs),
        calibration=calibration,
        mistakes=mistakes,
        model_types=model_types,
    )


@dataclass(frozen=True, kw_only=True)
class Standing:
    """A teacher's or a student's."""

    f1: float
    megabytes: float
    words_a_second: float


@dataclass(frozen=True)
class History:
    """How a training run went.

    Attributes:
        epochs: Each epoch's line of the metrics log.
        kept: That of the epoch whose model was saved.
        ending: Why the run stopped.
        agreement: What labelled the validation data, if no person did.
    """

    epochs: Sequence[Mapping[str, Any]]
    kept: Mapping[str, Any]
    loss_curve: Sequence[tuple[int, float]]
    ending: str
    agreement: str = ""

    @property
    def story(self) -> str:
        ending = f" The run stopped because {self.ending}." if self.ending else ""
        if self.agreement:
            ending += f" Nobody labelled the validation data, so its F1 is only agreement with {self.agreement}."
        return f"Epoch {self.kept['epoch']} of {len(self.epochs)} was kept, for the best validation F1.{ending}"
