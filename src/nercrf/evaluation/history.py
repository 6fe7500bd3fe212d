"""How a training run went."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from nercrf.core.result import Result


@dataclass(frozen=True, kw_only=True)
class Epoch(Result):
    """A line of metrics.jsonl. The scores are those on the validation data."""

    epoch: int
    step: int
    loss: float
    precision: float
    recall: float
    f1: float
    support: int
    seconds: float


def best_epoch(epochs: Sequence[Epoch]) -> Epoch:
    """A tie goes to the later one, which has trained longer."""
    return max(reversed(epochs), key=lambda epoch: epoch.f1)


@dataclass(frozen=True, kw_only=True)
class Standing(Result):
    """A teacher's or a student's."""

    f1: float
    megabytes: float


@dataclass(frozen=True)
class History:
    """
    Attributes:
        ending: Why the run stopped.
        caveat: What the validation F1 is, if it is no plain count against a person's labels.
    """

    epochs: Sequence[Epoch]
    loss_curve: Sequence[tuple[int, float]]
    ending: str
    caveat: str = ""
    first_round: int = 0
    """How many of the epochs were a first round."""

    @property
    def kept(self) -> Epoch:
        return best_epoch(self.epochs)

    @property
    def story(self) -> str:
        ending = f" The run stopped because {self.ending}." if self.ending else ""
        caveat = f" The validation F1 is {self.caveat}." if self.caveat else ""
        rounds = f" A second round began after epoch {self.first_round}." if self.first_round else ""
        reason = "" if self.first_round else ", for the best validation F1"
        kept = f"Epoch {self.kept.epoch} of {len(self.epochs)} was kept{reason}."
        return kept + rounds + ending + caveat

    def after(self, earlier: "History") -> "History":
        """Both rounds as one."""
        last = earlier.epochs[-1]
        epochs = [
            replace(
                epoch,
                epoch=epoch.epoch + last.epoch,
                step=epoch.step + last.step,
                seconds=round(epoch.seconds + last.seconds, 1),
            )
            for epoch in self.epochs
        ]
        curve = [*earlier.loss_curve, *((step + last.step, loss) for step, loss in self.loss_curve)]
        return replace(self, epochs=[*earlier.epochs, *epochs], loss_curve=curve, first_round=last.epoch)
