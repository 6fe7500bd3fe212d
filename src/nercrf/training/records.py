"""Callbacks that tell how a run goes: the progress bar, metrics.jsonl and the trackers."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

from accelerate import Accelerator

from nercrf.core.progress import Advance
from nercrf.evaluation.history import Epoch
from nercrf.evaluation.scores import RATES, Scores
from nercrf.trainer.callbacks import Callback, Run
from nercrf.training.folder import explaining_writes, write_metrics

_CURVE_POINTS = 200


@dataclass
class Record:
    """What a stage has noted so far. It is saved with the state to resume from.

    Attributes:
        norms: The sum and the number of this epoch's gradient norms.
        logged: The last of each value that callbacks have logged in this epoch.
    """

    epochs: list[Epoch] = field(default_factory=list)
    loss_curve: list[tuple[int, float]] = field(default_factory=list)
    norms: list[float] = field(default_factory=lambda: [0.0, 0])
    logged: dict[str, float] = field(default_factory=dict)


@dataclass
class ProgressBar(Callback):
    advance: Advance

    def after_steps(self, run: Run) -> None:
        for report in run.reports:
            self.advance(f"loss {report.loss:.4f}")


def _tracked(scores: Scores) -> dict[str, float]:
    named = {"": scores, "macro/": scores.macro} | {f"{label}/": row for label, row in scores.per_type.items()}
    return {f"validation/{name}{rate}": getattr(row, rate) for name, row in named.items() for rate in RATES}


class Recording(Callback):
    """It comes after a user's callbacks, so that it has what they log."""

    def __init__(self, record: Record, folder: Path, accelerator: Accelerator) -> None:
        self._record = record
        self._folder = folder
        self._accelerator = accelerator
        self._recent: list[float] = []

    def _take_logged(self, run: Run) -> None:
        if run.logged:
            self._accelerator.log(run.logged, run.step)
        self._record.logged |= run.logged
        run.logged = {}

    def after_steps(self, run: Run) -> None:
        for report in run.reports:
            self._recent.append(report.loss)
            if math.isfinite(report.gradient_norm):
                self._record.norms[0] += report.gradient_norm
                self._record.norms[1] += 1
            if report.step % math.ceil(run.steps / _CURVE_POINTS) == 0:
                loss = fmean(self._recent)
                self._recent.clear()
                self._record.loss_curve.append((report.step, loss))
                values = {"train/loss": loss, "train/rate": report.rate, "train/gradient_norm": report.gradient_norm}
                self._accelerator.log(values, report.step)
        self._take_logged(run)

    def after_epoch(self, run: Run) -> None:
        record = self._record
        scores = run.validation
        assert scores is not None
        self._take_logged(run)
        total, count = record.norms
        epoch = Epoch.of(
            scores,
            epoch=run.epoch,
            step=run.step,
            loss=run.progress.epoch_loss / run.progress.epoch_words,
            seconds=round(run.progress.seconds, 1),
            rate=run.rate,
            gradient_norm=total / max(1, count),
            logged=record.logged,
        )
        record.epochs.append(epoch)
        record.norms = [0.0, 0]
        record.logged = {}
        self._accelerator.log(_tracked(scores), run.step)
        if run.is_main_process:
            with explaining_writes(self._folder):
                write_metrics(self._folder, record.epochs)

    def after_training(self, run: Run) -> None:
        self._take_logged(run)
