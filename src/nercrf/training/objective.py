"""The loss of one batch, and the optimiser that lowers it."""

import torch
from torch import Tensor, nn

from nercrf.core.tags import IGNORE, OUTSIDE
from nercrf.model.engine import model_inputs
from nercrf.model.network import CrfForTokenClassification
from nercrf.text.batches import Batch
from nercrf.training.examples import Targets
from nercrf.training.recipe import PartialSection, TrainingSection


class Objective(nn.Module):
    """A module, so that distributed training sees all parameters used within one `forward`."""

    def __init__(self, model: CrfForTokenClassification, partial: PartialSection) -> None:
        super().__init__()
        self.model, self.partial = model, partial

    def forward(self, batch: Batch, targets: Targets) -> Tensor:
        """The loss summed over the batch's words. Each sentence is its own chain, as it is in decoding."""
        crf, device = self.model.crf, self.model.device
        labels = torch.from_numpy(targets.labels).to(device)
        mask = labels != IGNORE
        logits = self.model(**model_inputs(self.model, batch)).logits
        # Unlike indexing, index_select has a backward pass that gives the same bits each time on a CPU.
        positions = torch.from_numpy(targets.positions).to(device)
        emissions = logits.flatten(0, 1).index_select(0, positions.flatten()).unflatten(0, positions.shape)
        if targets.allowed is None:
            loss: Tensor = crf(emissions, labels, mask, reduction="sum")
        else:
            loss = crf.marginal_loss(
                emissions, torch.from_numpy(targets.allowed).to(device), mask, reduction="sum"
            )
        if self.partial.mentions == "some":
            loss = loss + mask.sum() * self._ratio_penalty(emissions, mask)
        return loss

    def _ratio_penalty(self, emissions: Tensor, mask: Tensor) -> Tensor:
        """With no word known to be O, the likelihood alone would call everything an entity (Effland and Collins, 2021)."""
        outside = self.model.config.tag_set.tags.index(OUTSIDE)
        share = 1 - self.model.crf.marginals(emissions, mask)[..., outside].sum() / mask.sum()
        excess = (share - self.partial.entity_ratio).abs() - self.partial.ratio_margin
        return self.partial.ratio_weight * excess.clamp(min=0)


def build_optimizer(model: CrfForTokenClassification, training: TrainingSection) -> torch.optim.Optimizer:
    rates = {"backbone": training.backbone_rate, "crf": training.crf_rate}
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            part = name.partition(".")[0]
            decay = training.weight_decay if parameter.dim() > 1 and part != "crf" else 0.0
            groups.setdefault((rates.get(part, training.head_rate), decay), []).append(parameter)
    return torch.optim.AdamW(
        [
            {"params": own, "lr": rate, "peak_rate": rate, "weight_decay": decay}
            for (rate, decay), own in groups.items()
        ],
        fused=True,
    )


def set_rates(optimizer: torch.optim.Optimizer, step: int, total: int, warmup: float) -> None:
    """Linear warm-up, then linear decay. A function of the step alone needs no state to resume."""
    rising = round(warmup * total)
    factor = (step + 1) / rising if step < rising else (total - step) / (total - rising)
    for group in optimizer.param_groups:
        group["lr"] = group["peak_rate"] * factor
