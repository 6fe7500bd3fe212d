"""What training minimises. A loss gives one value for each sentence, and never branches on the data."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from nercrf.core.errors import NercrfError
from nercrf.core.tags import IGNORE
from nercrf.crf import CRF
from nercrf.trainer.inputs import StepInputs

UsualLoss = Callable[[CRF, Tensor, StepInputs], Tensor]


@dataclass(frozen=True, kw_only=True)
class LossBatch:
    """What a loss of your own is given. Packed steps have one shape, so the last sentences may have no words.

    Attributes:
        emissions: Each word's score for each tag, in float32. Shape: (sentences, words, tags).
        labels: Each word's tag; -100 for padding, and where the labels leave it open. Shape: (sentences, words).
        mask: True where `labels` has a tag.
        tags: The name of each tag, such as `B-PER`.
        losses: The usual loss of each sentence, summed over its words. Shape: (sentences,).
    """

    emissions: Tensor
    labels: Tensor
    mask: Tensor
    crf: CRF
    tags: list[str]
    losses: Tensor


Loss = Callable[[LossBatch], Tensor]


def whole_labels(crf: CRF, emissions: Tensor, inputs: StepInputs) -> Tensor:
    """The negative log-likelihood of each sentence's tags."""
    losses: Tensor = crf(emissions, inputs.labels, inputs.mask & ~inputs.is_partial, reduction="none")
    return losses


@dataclass(frozen=True)
class PartialLabels:
    """The negative log-probability of all tag sequences that the labels allow.

    With no word known to be O, that alone would call everything an entity. So a path pays, for each entity that is
    not marked, the probability that it was passed over: one less the `marking_rate`.
    """

    marking_rate: float

    def __call__(self, crf: CRF, emissions: Tensor, inputs: StepInputs) -> Tensor:
        mask = inputs.mask & inputs.is_partial
        openings = inputs.openings[:, None]
        marked = openings.expand_as(emissions).masked_fill(~inputs.allowed, math.inf).amin(2, keepdim=True)
        charged = emissions + math.log1p(-self.marking_rate) * (openings - marked)
        permitted = crf.log_partition(charged, mask, allowed=inputs.allowed)
        losses = crf.log_partition(emissions, mask) - permitted
        if len(inputs.rejected_in):
            losses = losses.index_add(0, inputs.rejected_in, _rejections(crf, charged, permitted, inputs))
        # A batch in which every tag is known is masked above, since one path's own score is more precise.
        return losses + whole_labels(crf, emissions, inputs)


def _rejections(crf: CRF, charged: Tensor, permitted: Tensor, inputs: StepInputs) -> Tensor:
    """A span that a person rejected must be absent, which costs the probability that it is there."""
    rows = inputs.rejected_in
    held = crf.log_partition(charged.index_select(0, rows), inputs.rejected_mask, allowed=inputs.rejected_tags)
    is_real = inputs.rejected_mask[:, 0] & inputs.is_partial
    log_present = (held - permitted.index_select(0, rows)).where(is_real, -math.inf)
    return -(-torch.expm1(log_present)).clamp(min=1e-6).log()


@dataclass(frozen=True)
class OwnLoss:
    """A user's function, which is given the usual losses."""

    function: Loss
    usual: UsualLoss
    tags: list[str]

    def __call__(self, crf: CRF, emissions: Tensor, inputs: StepInputs) -> Tensor:
        # Each `where` keeps out what the function makes of padding, such as a division by no words.
        is_sentence = inputs.mask[:, 0]
        batch = LossBatch(
            emissions=emissions.where(inputs.mask[..., None], 0),
            labels=inputs.labels,
            mask=inputs.labels != IGNORE,
            crf=crf,
            tags=self.tags,
            losses=self.usual(crf, emissions, inputs).where(is_sentence, 0),
        )
        losses = self.function(batch)
        if not isinstance(losses, Tensor) or losses.shape != is_sentence.shape:
            given = f"the shape {tuple(losses.shape)}" if isinstance(losses, Tensor) else type(losses).__name__
            raise NercrfError(f"a loss returns one value for each sentence, as batch.losses has; not {given}.")
        if not losses.requires_grad:
            raise NercrfError("the loss has no gradient. Compute it from batch.emissions or batch.losses, with torch.")
        return losses.where(is_sentence, 0)
