"""Keeping a model near the one that it started from, so that it forgets less."""

import torch
from torch import Tensor, nn

from nercrf.trainer.callbacks import Callback, Run


class Blending(Callback):
    """What is validated and kept is a mix of the backbone's first weights and its trained ones. Training is as usual.

    It must be made before training begins or resumes, and be called before the validation.
    """

    def __init__(self, backbone: nn.Module, share_of_old: float) -> None:
        self._share_of_old = share_of_old
        self._old = {weight: weight.detach().cpu().clone() for weight in backbone.parameters() if weight.requires_grad}
        self._trained: dict[nn.Parameter, Tensor] = {}

    @torch.no_grad()
    def after_epoch(self, run: Run) -> None:
        for weight, old in self._old.items():
            self._trained[weight] = weight.detach().cpu().clone()
            weight.lerp_(old.to(weight.device), self._share_of_old)

    @torch.no_grad()
    def between_steps(self, run: Run) -> None:
        while self._trained:
            weight, trained = self._trained.popitem()
            weight.copy_(trained)
