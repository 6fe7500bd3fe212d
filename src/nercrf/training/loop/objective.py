"""The loss of one batch."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from nercrf.core.tags import IGNORE, OUTSIDE
from nercrf.model.engine import model_inputs
from nercrf.model.network import CrfForTokenClassification
from nercrf.model.transfer import sent
from nercrf.text.batches import Batch
from nercrf.training.labels.examples import Targets
from nercrf.training.recipe import PartialSection


class Objective(nn.Module):
    """A module, so that distributed training sees all parameters used within one `forward`."""

    def __init__(
        self, model: CrfForTokenClassification, partial: PartialSection, entity_ratio: float, marking_rate: float
    ) -> None:
        super().__init__()
        model.crf.checks_labels = False  # `TrainingSet` gives only labels that have a path.
        self.model, self._partial = model, partial
        self._entity_ratio, self._marking_rate, self._tag_set = entity_ratio, marking_rate, model.config.tag_set

    def forward(self, batch: Batch, targets: Targets, recent_share: float) -> Tensor:
        """The loss summed over the batch's words; and where only some mentions are marked, how many words the model
        expects in entities, and how many there are. Shape: (3,).

        Each sentence is its own chain, as it is in decoding. `recent_share` is the quotient of those two over the
        last steps.
        """
        crf, device = self.model.crf, self.model.device
        labels, positions = (sent(part, device) for part in (targets.labels, targets.positions))
        mask = labels != IGNORE
        logits = self.model(**model_inputs(self.model, batch)).logits
        # Unlike indexing, index_select has a backward pass that gives the same bits each time on a CPU.
        emissions = logits.flatten(0, 1).index_select(0, positions.flatten()).unflatten(0, positions.shape)
        if targets.allowed is None:
            losses = crf(emissions, labels, mask, reduction="none")
        else:
            losses = self._partial_losses(emissions, mask, sent(targets.allowed, device), targets)
        loss = losses.sum() if targets.weights is None else losses @ sent(targets.weights, device)
        if targets.openings is None or not self._partial.ratio_weight:
            return torch.cat([loss[None], loss.new_zeros(2)])
        rows = sent(np.flatnonzero(targets.openings.any(1)), device)
        return self._with_ratio_term(loss, emissions.index_select(0, rows), mask.index_select(0, rows), recent_share)

    def _partial_losses(self, emissions: Tensor, mask: Tensor, allowed: Tensor, targets: Targets) -> Tensor:
        """With no word known to be O, the plain marginal likelihood would call everything an entity.

        So a path pays, for each entity that is not marked, the probability that the annotator passed it over.
        A rejected span must be absent as well, which costs the probability that it is there.
        """
        crf, charged = self.model.crf, emissions
        if targets.openings is not None:
            openings = sent(targets.openings, emissions.device)[:, None]
            marked = openings.expand_as(emissions).masked_fill(~allowed, math.inf).amin(2, keepdim=True)
            charged = emissions + math.log1p(-self._marking_rate) * (openings - marked)
        permitted = crf.log_partition(charged, mask, allowed=allowed)
        losses = crf.log_partition(emissions, mask) - permitted
        if targets.rejections is None:
            return losses
        rows, holding = (sent(part, emissions.device) for part in targets.rejections)
        held = crf.log_partition(charged.index_select(0, rows), mask.index_select(0, rows), allowed=holding)
        absent = (-torch.expm1(held - permitted.index_select(0, rows))).clamp(min=1e-6)
        return losses.index_add(0, rows, -absent.log())

    def _with_ratio_term(self, loss: Tensor, emissions: Tensor, mask: Tensor, recent_share: float) -> Tensor:
        """The expected-entity-ratio term (Effland and Collins, 2021) holds the share of entity words in its band."""
        words, margin = mask.sum(), self._partial.ratio_margin
        outside = self._tag_set.tags.index(OUTSIDE)
        entity_words = words - self.model.crf.marginals(emissions, mask)[..., outside].sum()
        # One batch may rightly be far from the corpus's ratio, as a table of results is.
        if abs(recent_share - self._entity_ratio) > margin:
            excess = ((entity_words / words - self._entity_ratio).abs() - margin).clamp(min=0)
            loss = loss + len(mask) * self._partial.ratio_weight * excess
        return torch.stack([loss, entity_words.detach(), words])
