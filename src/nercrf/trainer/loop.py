"""The training loop: it takes the plan's steps, and calls the callbacks."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import cast

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import gather_object

from nercrf.core.errors import NercrfError
from nercrf.model.network import CrfForTokenClassification
from nercrf.trainer import graph
from nercrf.trainer.callbacks import Callback, Progress, Run, StepReport
from nercrf.trainer.examples import Examples
from nercrf.trainer.inputs import Block, Loader
from nercrf.trainer.losses import Loss, OwnLoss, PartialLabels, UsualLoss, whole_labels
from nercrf.trainer.optimizer import RateSchedule, build_optimizer
from nercrf.trainer.plan import Plan, PlannedStep
from nercrf.trainer.settings import TrainerSettings
from nercrf.trainer.step import Objective, Step, StepResult


class Trainer:
    def __init__(
        self,
        model: CrfForTokenClassification,
        examples: Examples,
        settings: TrainerSettings,
        accelerator: Accelerator,
        loss: Loss | None = None,
    ) -> None:
        self.settings = settings
        self.accelerator = accelerator
        self.plan = Plan(examples.parts, settings, accelerator.num_processes)
        self.run = Run(model=model, steps=self.plan.steps, is_main_process=accelerator.is_main_process)
        self._loader = Loader(self.plan.shape, self.plan.is_partial, pinned=accelerator.device.type == "cuda")
        self._has_own_loss = loss is not None
        self._unread: list[tuple[StepResult, int]] = []

        chosen: UsualLoss = PartialLabels(examples.marking_rate) if self.plan.is_partial else whole_labels
        if loss is not None:
            chosen = OwnLoss(loss, chosen, list(model.config.tag_set.names))
        model.to(accelerator.device)
        self.optimizer = build_optimizer(model, settings)
        self._schedule = RateSchedule(self.optimizer, settings, self.plan.steps)
        step = Step(Objective(model, chosen, is_packed=settings.packs), self.optimizer, settings, accelerator)
        self._step: Callable[[Sequence[Block], Sequence[int]], StepResult] = step
        if settings.replays and (reason := graph.obstacle(settings, accelerator)):
            graph.notice_of_no_graph(reason)
        elif settings.replays:
            self._step = graph.ReplayedStep(step)

    def resume(self, progress: Progress) -> None:
        # If the data is now read differently, the epochs end at other steps.
        ends = [0, *self.plan.epoch_ends][progress.epoch :]
        if not progress.ending:
            progress.step = min(max(progress.step, ends[0]), ends[1] - 1) if ends[1:] else self.plan.steps
        self.run.progress = progress

    def _own_blocks(self, planned: PlannedStep) -> Iterator[tuple[Block, int]]:
        """This process's batches, each with a seed that neither resuming nor the number of processes changes."""
        processes = self.accelerator.num_processes
        rounds = math.ceil(len(planned.batches) / processes)
        if isinstance(self._step, graph.ReplayedStep):
            rounds = self.settings.accumulation
        for index in range(self.accelerator.process_index, rounds * processes, processes):
            seed = int(np.random.SeedSequence([self.settings.seed, self.run.step, index]).generate_state(1)[0])
            if index < len(planned.batches):
                yield self._loader.load(planned.examples, planned.batches[index], planned.words), seed
            else:  # A process with no batch left must still take part in the exchange of gradients.
                yield self._loader.load(planned.examples, planned.batches[0][:1], planned.words, weight=0.0), seed

    def take_step(self, planned: PlannedStep) -> None:
        """It waits for nothing, so the host goes on to the next batch. See `read_results`."""
        blocks, seeds = zip(*self._own_blocks(planned), strict=True)
        self.run.model.train()
        self._schedule.set_rates(self.run.step)
        self._unread.append((self._step(blocks, seeds), planned.words))
        self.run.progress.step += 1

    def read_results(self) -> None:
        """Wait for the steps since the last call. Nothing may be saved before this has found them finite."""
        progress = self.run.progress
        own = torch.stack([torch.stack(result) for result, _ in self._unread])
        by_process = cast(torch.Tensor, self.accelerator.gather(own[None]))
        by_step = by_process.permute(1, 2, 0).tolist()
        self.run.reports = []
        step = progress.step - len(self._unread)
        for (losses, norms), (_, words) in zip(by_step, self._unread, strict=True):
            rate = self.settings.backbone_rate * self._schedule.factor(step)
            step += 1
            # fp16's scaler expects gradients to overflow now and then, and skips those steps.
            if not (math.isfinite(sum(losses)) and (self.accelerator.scaler or math.isfinite(norms[0]))):
                raise self._not_finite(step)
            progress.epoch_loss += sum(losses)
            progress.epoch_words += words
            self.run.reports.append(StepReport(step, sum(losses) / words, rate, norms[0]))
        self._unread.clear()

    def _not_finite(self, step: int) -> NercrfError:
        remedy = "Lower training.backbone_rate and training.head_rate, or set training.precision=fp32."
        if self._has_own_loss:
            remedy += " Your own loss must also be finite for a sentence with no labelled word."
        return NercrfError(
            f"the loss or its gradient is not finite at step {step}, so training stopped. {remedy} "
            "The best model so far, if an epoch had ended, is kept."
        )

    def _remaining_steps(self) -> Iterator[PlannedStep]:
        starts = [0, *self.plan.epoch_ends]
        for epoch in range(self.run.epoch, len(self.plan.epoch_ends)):
            start = starts[epoch]
            yield from islice(self.plan.epoch(epoch), self.run.step - start, starts[epoch + 1] - start)

    def _call(self, callbacks: Sequence[Callback], method: str) -> None:
        for callback in callbacks:
            self.run.progress.seconds = time.monotonic() - self._began
            getattr(callback, method)(self.run)
        # If one process is stopped, all are.
        self.run.progress.ending = max(gather_object([self.run.progress.ending]))

    def fit(self, callbacks: Sequence[Callback] = ()) -> None:
        progress = self.run.progress
        self._began = time.monotonic() - progress.seconds
        self._call(callbacks, "before_training")
        is_over = bool(progress.ending and progress.epoch)
        for planned in () if is_over else self._remaining_steps():
            self.take_step(planned)
            ends_epoch = progress.step in self.plan.epoch_ends
            if progress.step % self.settings.read_every and not ends_epoch:
                continue
            self.read_results()
            self._call(callbacks, "after_steps")
            is_ended = ends_epoch or bool(progress.ending)
            if is_ended:
                progress.epoch += 1
                self._call(callbacks, "after_epoch")
                progress.epoch_loss = 0.0
                progress.epoch_words = 0
            self._call(callbacks, "between_steps")
            if is_ended and progress.ending:
                break
        self._call(callbacks, "after_training")
