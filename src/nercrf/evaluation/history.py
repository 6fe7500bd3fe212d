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

    @property
    def kept(self) -> Epoch:
        return self.epochs[self.kept_epoch - 1] if self.kept_epoch else best_epoch(self.epochs)

    @property
    def story(self) -> str:
        reason = "" if self.kept_epoch else ", for the best validation F1"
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
