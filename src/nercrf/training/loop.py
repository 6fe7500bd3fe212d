"""The training loop."""

import json
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import gather_object

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError, notices
from nercrf.core.files import write_text
from nercrf.core.progress import progress_bar
from nercrf.evaluation.calibration import fit_temperature
from nercrf.evaluation.scores import paired, span_scores
from nercrf.model.checkpoint import save_checkpoint
from nercrf.model.engine import TorchEngine
from nercrf.model.network import CrfForTokenClassification
from nercrf.tagging.decoder import Lattice
from nercrf.tagging.tagger import Tagger
from nercrf.training.data import Splits
from nercrf.training.objective import Objective
from nercrf.training.optimizer import build_optimizer, set_rates
from nercrf.training.plan import Plan, Step, word_count
from nercrf.training.resume import Progress, load_state, save_state

METRICS_FILE = "metrics.jsonl"
_CURVE_POINTS = 200
_SHARE_MEMORY_STEPS = 20


class TrainingInterrupted(KeyboardInterrupt):
    """A signal ended the run, after its state was saved."""

    def __init__(self, signal_number: int) -> None:
        super().__init__()
        self.signal_number = signal_number


@contextmanager
def _deferred_signals() -> Iterator[list[int]]:
    """Note Ctrl-C and SIGTERM instead of dying of them. A second one acts at once."""
    received: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()

    def note(number: int, _frame: Any) -> None:
        received.append(number)
        signal.signal(number, earlier[signal.Signals(number)])

    earlier = {number: signal.getsignal(number) or signal.SIG_DFL for number in numbers}
    for number in numbers:
        signal.signal(number, note)
    try:
        yield received
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def shared_lattices(tagger: Tagger, documents: list[Document], accelerator: Accelerator) -> list[Lattice]:
    """Each process runs the backbone on its share, and all get every document exactly once."""
    shares = range(accelerator.process_index, len(documents), accelerator.num_processes)
    own = list(zip(shares, tagger.lattices(documents[index] for index in shares), strict=True))
    return [lattice for _, lattice in sorted(gather_object(own), key=lambda pair: pair[0])]


@dataclass
class Loop:
    accelerator: Accelerator
    model: CrfForTokenClassification
    tokenizer: Any
    precision: str
    plan: Plan
    splits: Splits
    output: Path
    identity: dict[str, Any]
    progress: Progress = field(default_factory=Progress)

    def __post_init__(self) -> None:
        self.recipe = self.plan.recipe
        self.model.to(self.accelerator.device)
        self.objective, self.optimizer = self.accelerator.prepare(
            Objective(self.model, self.recipe.partial, self.plan.examples.marked_share),
            build_optimizer(self.model, self.recipe.training),
        )

    @property
    def _entity_share(self) -> float:
        share = self.progress.entity_share
        return self.recipe.partial.entity_ratio if share is None else share

    def resume(self) -> None:
        self.progress = load_state(self.output, self.model, self.optimizer, self.identity)
        if self.accelerator.scaler:
            self.accelerator.scaler.load_state_dict(self.progress.scaler)
        notices.info("Resuming after step %d.", self.progress.step)

    def accumulate_gradients(self, step: Step) -> torch.Tensor:
        """Add the gradients of the step's loss per word, over all processes.

        Returns the sum of this process's results.
        """
        accelerator, words = self.accelerator, word_count(step)
        rounds = math.ceil(len(step) / accelerator.num_processes)
        total = torch.zeros(2, device=accelerator.device)
        for turn in range(rounds):
            index = turn * accelerator.num_processes + accelerator.process_index
            # Dropout is seeded for each batch, so neither resuming nor the number of processes changes it.
            torch.manual_seed(
                int(np.random.SeedSequence([self.recipe.seed, self.progress.step, index]).generate_state(1)[0])
            )
            # A process with no batch left must still take part in the exchange of gradients.
            windows, weight = (step[index], 1.0) if index < len(step) else (step[0][:1], 0.0)
            with nullcontext() if turn == rounds - 1 else accelerator.no_sync(self.objective):
                results = weight * self.objective(*self.plan.examples.batch(windows), self._entity_share)
                accelerator.backward(results[0] * accelerator.num_processes / words)  # The exchange takes a mean.
            total += results.detach()
        return total

    def take_step(self, step: Step, signals: list[int]) -> tuple[float, int]:
        """One update. Returns its loss per word, and the signal that any process has received."""
        training, progress = self.recipe.training, self.progress
        self.objective.train()
        results = self.accumulate_gradients(step)
        shared = torch.cat([results, results.new_tensor([max(signals, default=0)])])
        losses, entity_words, received = self.accelerator.gather(shared[None]).T.tolist()
        norm = cast(torch.Tensor, self.accelerator.clip_grad_norm_(self.model.parameters(), training.clip or math.inf))
        # fp16's scaler expects gradients to overflow now and then, and skips those steps.
        if not math.isfinite(sum(losses)) or not (self.accelerator.scaler or math.isfinite(norm)):
            raise NercrfError(
                f"the loss or its gradient is not finite at step {progress.step + 1}, so training stopped. Lower "
                "training.backbone_rate and training.head_rate, or set training.precision=fp32. "
                "The best model so far, if an epoch had ended, is kept."
            )
        set_rates(self.optimizer, progress.step, self.plan.epoch_ends[-1], training.warmup)
        self.optimizer.step()
        self.optimizer.zero_grad()
        progress.step += 1
        progress.entity_share = (
            self._entity_share + (sum(entity_words) / word_count(step) - self._entity_share) / _SHARE_MEMORY_STEPS
        )
        progress.epoch_loss += sum(losses)
        progress.epoch_words += word_count(step)
        return sum(losses) / word_count(step), int(max(received))

    def _end_epoch(self, seconds: Callable[[], float]) -> None:
        progress = self.progress
        tagger = Tagger(TorchEngine(self.model.train(False), self.tokenizer, self.precision))
        lattices = shared_lattices(tagger, self.splits.validation, self.accelerator)
        scores = span_scores(paired(lattice.document, tagger.decoder.decode(lattice).entities) for lattice in lattices)
        metrics = {
            "epoch": len(progress.epochs) + 1,
            "step": progress.step,
            "loss": progress.epoch_loss / progress.epoch_words,
        }
        progress.epochs.append(
            metrics
            | {key: getattr(scores, key) for key in ("precision", "recall", "f1", "support")}
            | {"seconds": round(seconds(), 1)}
        )
        progress.epoch_loss, progress.epoch_words = 0.0, 0
        if not self.accelerator.is_main_process:
            return
        is_best = progress.best is progress.epochs[-1]
        notices.info(
            "Epoch %d: loss %.4f, validation F1 %.2f%s",
            metrics["epoch"],
            metrics["loss"],
            100 * scores.f1,
            ", saved" * is_best,
        )
        if is_best:
            temperature = fit_temperature(tagger.decoder, lattices, self.splits.train)
            self.model.config.tagging = asdict(replace(self.model.config.settings, temperature=temperature))
            save_checkpoint(self.model, self.tokenizer, self.output)
        write_text(self.output / METRICS_FILE, "".join(f"{json.dumps(epoch)}\n" for epoch in progress.epochs))
        self.accelerator.log(
            {f"validation/{key}": getattr(scores, key) for key in ("precision", "recall", "f1")},
            progress.step,
        )

    def _remaining_steps(self) -> Iterator[Step]:
        patience = self.recipe.training.patience or math.inf
        for epoch in range(len(self.progress.epochs), len(self.plan.epoch_ends)):
            if self.progress.epochs_without_gain >= patience:
                notices.info("Stopping early: validation F1 has not risen for %d epochs.", patience)
                return
            begin = self.plan.epoch_ends[epoch - 1] if epoch else 0
            yield from self.plan.epoch(epoch)[self.progress.step - begin : self.plan.epoch_ends[epoch] - begin]

    def run(self) -> Progress:
        progress, total, save_every = self.progress, self.plan.epoch_ends[-1], self.recipe.training.save_every
        began, is_writer = time.monotonic() - progress.seconds, self.accelerator.is_main_process
        recent: list[float] = []
        with (
            _deferred_signals() as signals,
            progress_bar("Training", total, done=progress.step, visible=is_writer) as advance,
        ):
            for step in self._remaining_steps():
                loss, received = self.take_step(step, signals)
                recent.append(loss)
                advance(f"loss {np.mean(recent):.4f}")
                if progress.step % math.ceil(total / _CURVE_POINTS) == 0:
                    progress.loss_curve.append((progress.step, float(np.mean(recent))))
                    self.accelerator.log({"train/loss": progress.loss_curve[-1][1]}, progress.step)
                    recent.clear()
                if progress.step in self.plan.epoch_ends:
                    self._end_epoch(lambda: time.monotonic() - began)
                progress.seconds = time.monotonic() - began
                if is_writer and (received or (save_every and progress.step % save_every == 0)):
                    progress.scaler = self.accelerator.scaler.state_dict() if self.accelerator.scaler else {}
                    save_state(self.output, self.model, self.optimizer, progress, self.identity)
                if received:
                    self.accelerator.wait_for_everyone()
                    notices.warning(
                        "Stopped after step %d and saved. To go on, repeat the command with --resume.",
                        progress.step,
                    )
                    raise TrainingInterrupted(received)
        return progress
