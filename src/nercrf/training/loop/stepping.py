"""The training loop, which only takes steps."""

import math
import time
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import islice
from typing import cast

import numpy as np
import torch
from accelerate import Accelerator

from nercrf.core.errors import NercrfError, notices
from nercrf.model.attention import without_cudnn_attention
from nercrf.model.huggingface import FastTokenizer
from nercrf.model.network import CrfForTokenClassification
from nercrf.training.loop.objective import Objective
from nercrf.training.loop.optimizer import build_optimizer, set_rates
from nercrf.training.loop.plan import Plan, Step
from nercrf.training.loop.resume import Progress

_SHARE_MEMORY_STEPS = _STEPS_BETWEEN_READS = 20


@dataclass
class Loop:
    accelerator: Accelerator
    model: CrfForTokenClassification
    tokenizer: FastTokenizer
    precision: str
    plan: Plan
    entity_ratio: float
    marking_rate: float
    progress: Progress = field(default_factory=Progress)

    def __post_init__(self) -> None:
        self.recipe, self._began = self.plan.recipe, time.monotonic()
        self._unread: list[tuple[torch.Tensor, int]] = []
        self.model.to(self.accelerator.device)
        self.objective, self.optimizer = self.accelerator.prepare(
            Objective(self.model, self.recipe.partial, self.entity_ratio, self.marking_rate),
            build_optimizer(self.model, self.recipe.training),
        )

    @property
    def _entity_share(self) -> float:
        share = self.progress.entity_share
        return self.entity_ratio if share is None else share

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def resume(self, progress: Progress) -> None:
        self.progress, self._began = progress, time.monotonic() - progress.seconds
        # If the data is now read differently, the epochs end at other steps.
        ends = [0, *self.plan.epoch_ends][len(progress.epochs) :]
        progress.step = min(max(progress.step, ends[0]), ends[1] - 1) if ends[1:] else self.plan.epoch_ends[-1]
        if self.accelerator.scaler:
            self.accelerator.scaler.load_state_dict(self.progress.scaler)
        notices.info("Resuming after step %d.", self.progress.step)

    def accumulate_gradients(self, step: Step) -> torch.Tensor:
        """Add the gradients of the step's loss per word, over all processes.

        Returns the sum of this process's results.
        """
        accelerator, words = self.accelerator, step.words
        rounds = math.ceil(len(step.batches) / accelerator.num_processes)
        total = torch.zeros(3, device=accelerator.device)
        for turn in range(rounds):
            index = turn * accelerator.num_processes + accelerator.process_index
            # Dropout is seeded for each batch, so neither resuming nor the number of processes changes it.
            torch.manual_seed(
                int(np.random.SeedSequence([self.recipe.seed, self.progress.step, index]).generate_state(1)[0])
            )
            # A process with no batch left must still take part in the exchange of gradients.
            windows, weight = (step.batches[index], 1.0) if index < len(step.batches) else (step.batches[0][:1], 0.0)
            exchange = nullcontext() if turn == rounds - 1 else accelerator.no_sync(self.objective)
            with exchange, without_cudnn_attention:  # With checkpointing, the backward pass runs attention again.
                results = weight * self.objective(*step.examples.batch(windows), self._entity_share)
                accelerator.backward(results[0] * accelerator.num_processes / words)  # The exchange takes a mean.
            total += results.detach()
        return total

    def take_step(self, step: Step, signals: list[int]) -> None:
        """One update. It reads nothing from the device, so the host goes on to the next batch. See `settle`."""
        training, progress = self.recipe.training, self.progress
        self.objective.train()
        results = self.accumulate_gradients(step)
        norm = cast(torch.Tensor, self.accelerator.clip_grad_norm_(self.model.parameters(), training.clip or math.inf))
        set_rates(self.optimizer, progress.step, self.plan.epoch_ends[-1], training.warmup)
        self.optimizer.step()
        self.optimizer.zero_grad()
        progress.step += 1
        self._unread.append(
            (torch.cat([results, norm[None], results.new_full((1,), max(signals, default=0))]), step.words)
        )

    @property
    def is_due(self) -> bool:
        """Whether to `settle` now. On a CPU that costs nothing."""
        return self.accelerator.device.type == "cpu" or self.progress.step % _STEPS_BETWEEN_READS == 0

    def settle(self) -> tuple[list[float], int]:
        """Wait for the steps taken since the last call. Returns each one's loss per word, and any process's signal.

        Nothing may be saved before this has found their results finite.
        """
        progress, (results, words) = self.progress, zip(*self._unread, strict=True)
        shared, losses, signal = (
            cast(torch.Tensor, self.accelerator.gather(torch.stack(results)[None])),
            list[float](),
            0,
        )
        self._unread.clear()
        for (loss_sums, entity_words, sampled_words, norms, received), size in zip(
            shared.permute(1, 2, 0).tolist(), words, strict=True
        ):
            # fp16's scaler expects gradients to overflow now and then, and skips those steps.
            if not math.isfinite(sum(loss_sums)) or not (self.accelerator.scaler or math.isfinite(sum(norms))):
                raise NercrfError(
                    f"the loss or its gradient is not finite at step {progress.step - len(words) + len(losses) + 1}, "
                    "so training stopped. Lower training.backbone_rate and training.head_rate, or set "
                    "training.precision=fp32. The best model so far, if an epoch had ended, is kept."
                )
            if sum(sampled_words):
                change = sum(entity_words) / sum(sampled_words) - self._entity_share
                progress.entity_share = self._entity_share + change / _SHARE_MEMORY_STEPS
            progress.epoch_loss += sum(loss_sums)
            progress.epoch_words += size
            losses.append(sum(loss_sums) / size)
            signal = max(signal, int(max(received)))
        return losses, signal

    def remaining_steps(self) -> Iterator[Step]:
        patience = self.recipe.training.patience or math.inf
        for epoch in range(len(self.progress.epochs), len(self.plan.epoch_ends)):
            if self.progress.epochs_without_gain >= patience:
                return
            begin = self.plan.epoch_ends[epoch - 1] if epoch else 0
            yield from islice(self.plan.epoch(epoch), self.progress.step - begin, self.plan.epoch_ends[epoch] - begin)
