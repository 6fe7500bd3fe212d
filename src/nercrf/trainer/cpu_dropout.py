"""A faster dropout for CPUs, where torch draws one random number for each element and that takes a tenth of a step."""

import torch
from torch import Tensor, nn

_LEVELS = 1 << 16


class CpuDropout(nn.Dropout):
    """Each 64-bit draw decides four elements, so the rate is met to within 1 in 65,536."""

    def forward(self, input: Tensor) -> Tensor:
        dropped = round(self.p * _LEVELS)
        if not (self.training and input.is_cpu and 0 < dropped < _LEVELS):
            return super().forward(input)
        draws = torch.empty((input.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
        levels = draws.view(torch.int16)[: input.numel()].view(input.shape)
        # 0 under the threshold and 1 from it on; comparing and converting a bool tensor is slower.
        kept = levels.float().sub_(dropped - _LEVELS // 2 - 1).clamp_(0, 1)
        return input * kept.mul_(_LEVELS / (_LEVELS - dropped)).to(input.dtype)


def use_cpu_dropout(model: nn.Module) -> None:
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if type(child) is nn.Dropout:
                setattr(parent, name, CpuDropout(child.p))
