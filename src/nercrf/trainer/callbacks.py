"""What a callback is given, and when it is called."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, SupportsFloat

if TYPE_CHECKING:
    from nercrf.evaluation.scores import Scores
    from nercrf.model.network import CrfForTokenClassification


class StepReport(NamedTuple):
    """`loss` is for one word, `rate` is the backbone's, and `gradient_norm` is taken before clipping."""

    step: int
    loss: float
    rate: float
    gradient_norm: float


@dataclass(kw_only=True)
class Progress:
    """What the trainer needs to go on, beside the weights and the optimizer's state.

    Attributes:
        epoch: The epochs that have ended.
        ending: Why a callback stopped the run, if one has.
    """

    step: int = 0
    epoch: int = 0
    seconds: float = 0.0
    epoch_loss: float = 0.0
    epoch_words: int = 0
    ending: str = ""


@dataclass(kw_only=True, repr=False)
class Run:
    """A model in training.

    Attributes:
        steps: All that are planned.
        stage: What it learns now, if the run has several stages. Each of those counts its steps from 1.
        reports: The steps since the last call of `after_steps`.
        validation: The scores at the end of the last epoch.
        logged: What callbacks have logged since the trackers were last told.
    """

    model: "CrfForTokenClassification"
    steps: int
    is_main_process: bool
    stage: str = ""
    progress: Progress = field(default_factory=Progress)
    reports: list[StepReport] = field(default_factory=list)
    validation: "Scores | None" = None
    logged: dict[str, float] = field(default_factory=dict)

    @property
    def step(self) -> int:
        """The steps taken so far."""
        return self.progress.step

    @property
    def epoch(self) -> int:
        """The epochs that have ended."""
        return self.progress.epoch

    @property
    def _last_report(self) -> StepReport:
        return self.reports[-1] if self.reports else StepReport(self.step, math.nan, math.nan, math.nan)

    @property
    def loss(self) -> float:
        """Of the last step, for one word. Until a step is taken it is NaN, as the next two are."""
        return self._last_report.loss

    @property
    def rate(self) -> float:
        return self._last_report.rate

    @property
    def gradient_norm(self) -> float:
        return self._last_report.gradient_norm

    def log(self, values: Mapping[str, SupportsFloat]) -> None:
        """Send numbers to the tracker. The last of each in an epoch also goes into metrics.jsonl."""
        self.logged |= {name: float(value) for name, value in values.items()}

    def stop(self, reason: str = "a callback asked it to") -> None:
        """End the epoch here, and train no further. The model is still validated, and the best one kept."""
        self.progress.ending = self.progress.ending or reason


class Callback:
    """Override what you need. Every process calls each method, in the order in which the callbacks were given."""

    def before_training(self, run: Run) -> None:
        """Also when a run is resumed."""

    def after_steps(self, run: Run) -> None:
        """Whenever losses are read: after each step on a CPU, and about every 20 on a GPU."""

    def after_epoch(self, run: Run) -> None:
        """`run.validation` has the epoch's scores."""

    def between_steps(self, run: Run) -> None:
        """After the two above have been called for all callbacks, when the run could be saved and resumed."""

    def after_training(self, run: Run) -> None:
        """Unless it was interrupted."""
