"""Each weight's learning rate, and how the rates change over a run."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import get_scheduler

from nercrf.model.layers import layers_above
from nercrf.model.network import CrfForTokenClassification
from nercrf.trainer.settings import TrainerSettings

_USUAL = TrainerSettings()
_SCHEDULERS = {"linear": "linear", "cosine": "cosine", "constant": "constant_with_warmup"}


def parameter_groups(
    model: CrfForTokenClassification,
    *,
    backbone_rate: float = _USUAL.backbone_rate,
    head_rate: float = _USUAL.head_rate,
    crf_rate: float = _USUAL.crf_rate,
    layer_decay: float = _USUAL.layer_decay,
    weight_decay: float = _USUAL.weight_decay,
) -> list[dict[str, Any]]:
    """For a torch optimizer. At the backbone's rate, the CRF's transitions would hardly move."""
    rates = {"backbone": backbone_rate, "transform": backbone_rate, "crf": crf_rate}
    depths = layers_above(model.backbone) if layer_decay != 1 else {}
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, parameter in model.named_parameters():
        if not parameter.requires_grad:
            continue
        part = name.partition(".")[0]
        rate = rates.get(part, head_rate) * layer_decay ** depths.get(parameter, 0)
        decay = weight_decay if parameter.dim() > 1 and part != "crf" else 0.0
        groups.setdefault((rate, decay), []).append(parameter)
    return [{"params": parameters, "lr": rate, "weight_decay": decay} for (rate, decay), parameters in groups.items()]


def build_optimizer(model: CrfForTokenClassification, settings: TrainerSettings) -> torch.optim.Optimizer:
    groups = parameter_groups(
        model,
        backbone_rate=settings.backbone_rate,
        head_rate=settings.head_rate,
        crf_rate=settings.crf_rate,
        layer_decay=settings.layer_decay,
        weight_decay=settings.weight_decay,
    )
    return torch.optim.AdamW(groups, fused=True)


class RateSchedule:
    """A function of the step alone, so it has no state to resume."""

    def __init__(self, optimizer: torch.optim.Optimizer, settings: TrainerSettings, steps: int) -> None:
        self._optimizer = optimizer
        rising = round(settings.warmup * steps)
        scheduler: Any = get_scheduler(_SCHEDULERS[settings.schedule], optimizer, rising, max(steps, rising + 1))
        self._curve = scheduler.lr_lambdas[0]

    def factor(self, step: int) -> float:
        """The curve is zero at both ends, so a step takes the higher of its two sides, and none is wasted."""
        return float(max(self._curve(step), self._curve(step + 1)))

    def set_rates(self, step: int) -> None:
        factor = self.factor(step)
        for group in self._optimizer.param_groups:
            rate = group["initial_lr"] * factor
            if isinstance(group["lr"], Tensor):  # A graph reads it at a fixed address.
                group["lr"].fill_(rate)
            else:
                group["lr"] = rate
