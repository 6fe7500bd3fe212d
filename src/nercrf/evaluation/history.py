"""How a training run went."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from nercrf.core.result import Result
from nercrf.evaluation.scores import RATES, Scores


@dataclass(frozen=True, kw_only=True, repr=False)
class Epoch(Scores):
    """A line of metrics.jsonl. The scores are those on the validation data.

    Attributes:
        rate: The backbone's, at the epoch's end.
        gradient_norm: The mean over the epoch, before clipping.
        logged: The last of each value that callbacks logged in the epoch.
    """

    epoch: int
    step: int
    loss: float
    seconds: float
    rate: float | None = None
    gradient_norm: float | None = None
    logged: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, scores: Scores, **others: Any) -> "Epoch":
        return cls(**{name: getattr(scores, name) for name in vars(Scores())}, **others)

    @classmethod
    def stored(cls, line: Mapping[str, Any]) -> "Epoch":
        """Earlier releases stored no scores by type."""
        scores = Scores.from_dict(Scores().to_dict() | dict(line))
        return cls(**dict(line) | vars(scores))

    def __repr__(self) -> str:
        rates = ", ".join(f"{rate}={getattr(self, rate):.4f}" for rate in RATES)
        return f"Epoch(epoch={self.epoch}, step={self.step}, loss={self.loss:.4f}, {rates}, support={self.support})"


def best_epoch(epochs: Sequence[Epoch], keep_by: str) -> Epoch:
    """A tie goes to the later one, which has trained longer."""
    return max(reversed(epochs), key=lambda epoch: epoch.figure(keep_by))


def name_of_figure(keep_by: str) -> str:
    return "F1" if keep_by == "f1" else keep_by


@dataclass(frozen=True, kw_only=True)
class Standing(Result):
    """A teacher's or a student's."""

    f1: float
    megabytes: float | None = None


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
    kept_epoch: int = 0
    """By default, the one that validated best."""
    stages: Sequence[tuple[str, int]] = ()
    """What each learnt, and its last epoch, if there were several."""
    keep_by: str = "f1"

    @property
    def kept(self) -> Epoch:
        return self.epochs[self.kept_epoch - 1] if self.kept_epoch else best_epoch(self.epochs, self.keep_by)

    @property
    def story(self) -> str:
        reason = "" if self.kept_epoch else f", for the best validation {name_of_figure(self.keep_by)}"
        sentences = [f"Epoch {self.kept.epoch} of {len(self.epochs)} was kept{reason}."]
        if self.stages:
            listed = "; ".join(f"{title}, to epoch {last}" for title, last in self.stages)
            sentences.append(f"The stages learnt {listed}.")
        if self.ending:
            sentences.append(f"The run stopped because {self.ending}.")
        if self.caveat:
            sentences.append(f"The validation F1 is {self.caveat}.")
        return " ".join(sentences)


def joined(parts: Sequence[History], titles: Sequence[str], kept_part: int) -> History:
    """The stages of a run, as one history."""
    epochs, curve, stages = list[Epoch](), list[tuple[int, float]](), list[tuple[str, int]]()
    for part, title in zip(parts, titles, strict=True):
        count, steps, seconds = (epochs[-1].epoch, epochs[-1].step, epochs[-1].seconds) if epochs else (0, 0, 0.0)
        epochs += [
            replace(
                epoch, epoch=count + epoch.epoch, step=steps + epoch.step, seconds=round(seconds + epoch.seconds, 1)
            )
            for epoch in part.epochs
        ]
        curve += [(steps + step, loss) for step, loss in part.loss_curve]
        stages.append((title, len(epochs)))
    kept_epoch = sum(len(part.epochs) for part in parts[:kept_part]) + parts[kept_part].kept.epoch
    return replace(parts[-1], epochs=epochs, loss_curve=curve, kept_epoch=kept_epoch, stages=stages)
