"""The loss of one batch."""

import math

import torch
from torch import Tensor, nn

from nercrf.core.tags import IGNORE, OUTSIDE
from nercrf.crf import CRF, reference
from nercrf.model.engine import model_inputs
from nercrf.model.network import CrfForTokenClassification
from nercrf.model.transfer import sent
from nercrf.text.batches import Batch
from nercrf.training.examples import Targets
from nercrf.training.recipe import PartialSection

_HIGHEST_MARKING_RATE = 0.95


def cross_entropy(crf: CRF, emissions: Tensor, mask: Tensor, marginals: Tensor, counts: Tensor) -> Tensor:
    """Between a teacher's distribution over whole paths and the layer's, summed over the chains.

    A path's score is a sum over its tags and steps, so the teacher's expectation of it needs only theirs.
    """
    steps = reference.stacked(crf.start_transitions, crf.transitions, crf.end_transitions)
    return crf.log_partition(emissions, mask).sum() - (marginals * emissions).sum() - (counts * steps).sum()


class Objective(nn.Module):
    """A module, so that distributed training sees all parameters used within one `forward`."""

    def __init__(
        self,
        model: CrfForTokenClassification,
        partial: PartialSection,
        marked_share: float,
        teacher_weight: float = 0.0,
    ) -> None:
        """`marked_share` is the share of the training words that lie in marked entities."""
        super().__init__()
        model.crf.checks_labels = False  # `TrainingSet` gives only labels that have a path.
        self.model, self.partial, self._teacher_weight = model, partial, teacher_weight
        self._tag_set = model.config.tag_set
        self._marking_rate = min(marked_share / partial.entity_ratio, _HIGHEST_MARKING_RATE)

    def forward(self, batch: Batch, targets: Targets, recent_share: float) -> Tensor:
        """The loss summed over the batch's words, and how many of them the model expects in entities. Shape: (2,).

        Each sentence is its own chain, as it is in decoding. `recent_share` is the expected share of entity words
        over the last steps; it and the second result matter only when some mentions are unmarked.
        """
        crf, device = self.model.crf, self.model.device
        labels, positions = (sent(part, device) for part in (targets.labels, targets.positions))
        mask = labels != IGNORE
        logits = self.model(**model_inputs(self.model, batch)).logits
        # Unlike indexing, index_select has a backward pass that gives the same bits each time on a CPU.
        emissions = logits.flatten(0, 1).index_select(0, positions.flatten()).unflatten(0, positions.shape)
        allowed = None if targets.allowed is None else sent(targets.allowed, device)
        if allowed is None:
            loss = crf(emissions, labels, mask, reduction="sum")
        elif self.partial.mentions == "some":
            return self._with_unmarked_mentions(emissions, allowed, mask, recent_share)
        else:
            loss = crf.marginal_loss(emissions, allowed, mask, reduction="sum")
        if targets.marginals is not None and targets.counts is not None:
            marginals, counts = (sent(part, device) for part in (targets.marginals, targets.counts))
            weight = self._teacher_weight
            loss = (1 - weight) * loss + weight * cross_entropy(crf, emissions, mask, marginals, counts)
        return torch.stack([loss, loss.new_zeros(())])

    def _excess(self, share: Tensor) -> Tensor:
        return ((share - self.partial.entity_ratio).abs() - self.partial.ratio_margin).clamp(min=0)

    def _with_unmarked_mentions(self, emissions: Tensor, allowed: Tensor, mask: Tensor, recent_share: float) -> Tensor:
        """With no word known to be O, the plain marginal likelihood would call everything an entity.

        So a path pays, for each entity that is not marked, the probability that the annotator passed it over.
        The expected-entity-ratio term (Effland and Collins, 2021) then holds the overall share in its band.
        """
        crf, tags = self.model.crf, self._tag_set.tags
        outside = tags.index(OUTSIDE)
        charged = emissions
        for type_ids, continuations in self._tag_set.layers:
            is_empty, opens = (
                sent(flags, allowed.device) for flags in (type_ids < 0, (type_ids >= 0) & ~continuations.any(0))
            )
            is_unmarked = (allowed & is_empty).any(2, keepdim=True)
            charged = charged + math.log1p(-self._marking_rate) * (is_unmarked & opens)
        loss = (crf.log_partition(emissions, mask) - crf.log_partition(charged, mask, allowed=allowed)).sum()
        entity_words = mask.sum() - crf.marginals(emissions, mask)[..., outside].sum()
        # One batch may rightly be far from the corpus's ratio, as a table of results is.
        if abs(recent_share - self.partial.entity_ratio) > self.partial.ratio_margin:
            loss = loss + len(mask) * self.partial.ratio_weight * self._excess(entity_words / mask.sum())
        return torch.stack([loss, entity_words.detach()])
