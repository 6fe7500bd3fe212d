"""One update of the weights: forward, loss, backward, clipping and AdamW. It reads nothing from the device."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from typing import NamedTuple, cast

import torch
from accelerate import Accelerator
from torch import Tensor, nn

from nercrf.model import masks
from nercrf.model.attention import without_cudnn_attention
from nercrf.model.network import CrfForTokenClassification
from nercrf.trainer.inputs import Block, StepInputs
from nercrf.trainer.losses import UsualLoss
from nercrf.trainer.settings import TrainerSettings


class StepResult(NamedTuple):
    """`loss` is summed over this process's words, and `gradient_norm` is taken before clipping."""

    loss: Tensor
    gradient_norm: Tensor


class Objective(nn.Module):
    """A module, so that distributed training sees all parameters used within one `forward`."""

    def __init__(self, model: CrfForTokenClassification, loss: UsualLoss, *, is_packed: bool) -> None:
        super().__init__()
        model.crf.checks_labels = False  # `TrainingSet` gives only labels that have a path.
        self.model = model
        self._loss = loss
        self._is_packed = is_packed

    def forward(self, inputs: StepInputs) -> Tensor:
        """The loss, summed over the batch. Each sentence is its own chain, as it is in decoding."""
        if self._is_packed:
            layout = masks.for_packed_rows(self.model.backbone, inputs.windows, inputs.position_ids)
        else:
            layout = masks.for_padded_rows(self.model.backbone, inputs.windows > 0)
        logits = self.model(input_ids=inputs.input_ids, shape_ids=inputs.shape_ids, **layout).logits
        # Unlike indexing, index_select has a backward pass that gives the same bits each time on a CPU.
        emissions = logits.flatten(0, 1).index_select(0, inputs.first_pieces.flatten())
        emissions = emissions.unflatten(0, inputs.first_pieces.shape)
        with torch.autocast(logits.device.type, enabled=False):
            losses = self._loss(self.model.crf, emissions, inputs)
            return (losses * inputs.weights).sum()


class Step:
    def __init__(
        self,
        objective: Objective,
        optimizer: torch.optim.Optimizer,
        settings: TrainerSettings,
        accelerator: Accelerator,
    ) -> None:
        self.accelerator = accelerator
        self.objective, self.optimizer = accelerator.prepare(objective, optimizer)
        self._parameters = list(objective.parameters())
        self._clip = settings.clip or math.inf

    def accumulate(self, inputs: StepInputs, *, is_last: bool) -> Tensor:
        """Add one batch's share of the gradient of the step's loss per word. Returns the batch's loss."""
        exchange = nullcontext() if is_last else self.accelerator.no_sync(self.objective)
        with exchange, without_cudnn_attention:  # With checkpointing, the backward pass runs attention again.
            loss: Tensor = self.objective(inputs)
            # The exchange between processes takes a mean.
            self.accelerator.backward(loss * self.accelerator.num_processes / inputs.step_words)
        return loss.detach()

    def update(self, losses: list[Tensor]) -> StepResult:
        norm = cast(Tensor, self.accelerator.clip_grad_norm_(self._parameters, self._clip))
        self.optimizer.step()
        self.optimizer.zero_grad()
        return StepResult(torch.stack(losses).sum(), norm)

    def __call__(self, blocks: Sequence[Block], seeds: Sequence[int]) -> StepResult:
        """`seeds` has each batch's, for dropout."""
        losses = []
        for block, seed in zip(blocks, seeds, strict=True):
            torch.manual_seed(seed)
            inputs = block.to(self.accelerator.device).inputs()
            losses.append(self.accumulate(inputs, is_last=block is blocks[-1]))
        return self.update(losses)
