"""How a training run went."""

from collections.abc import Sequence
from dataclasses import dataclass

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

    @property
    def kept(self) -> Epoch:
        return best_epoch(self.epochs)

    @property
    def story(self) -> str:
        ending = f" The run stopped because {self.ending}." if self.ending else ""
        caveat = f" The validation F1 is {self.caveat}." if self.caveat else ""
        return f"Epoch {self.kept.epoch} of {len(self.epochs)} was kept, for the best validation F1.{ending}{caveat}"
