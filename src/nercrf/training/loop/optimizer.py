"""The optimiser and its schedule."""

import torch
from torch import nn

from nercrf.model.network import CrfForTokenClassification
from nercrf.training.recipe import TrainingSection


def build_optimizer(model: CrfForTokenClassification, training: TrainingSection) -> torch.optim.Optimizer:
    rates = {"backbone": training.backbone_rate, "transform": training.backbone_rate, "crf": training.crf_rate}
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            part = name.partition(".")[0]
            decay = training.weight_decay if parameter.dim() > 1 and part != "crf" else 0.0
            groups.setdefault((rates.get(part, training.head_rate), decay), []).append(parameter)
    return torch.optim.AdamW(
        [
            {"params": parameters, "lr": rate, "peak_rate": rate, "weight_decay": decay}
            for (rate, decay), parameters in groups.items()
        ],
        fused=True,
    )


def set_rates(optimizer: torch.optim.Optimizer, step: int, total: int, warmup: float) -> None:
    """Linear warm-up, then linear decay. A function of the step alone needs no state to resume."""
    rising = round(warmup * total)
    factor = (step + 1) / rising if step < rising else (total - step) / (total - rising)
    for group in optimizer.param_groups:
        group["lr"] = group["peak_rate"] * factor
