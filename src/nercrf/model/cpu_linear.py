"""Faster float32 inference with AVX-512, which torch's default matrix library leaves unused on AMD's CPUs."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

# For smaller products, oneDNN's set-up takes more than it saves.
_FEWEST_ROWS, _FEWEST_WEIGHTS = 64, 1 << 16


def is_faster() -> bool:
    return torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"


def _pays(inputs: Tensor, weight: Tensor, *_: Any) -> bool:
    is_large = inputs.numel() >= _FEWEST_ROWS * inputs.shape[-1] and weight.numel() >= _FEWEST_WEIGHTS
    return is_large and inputs.dtype == weight.dtype == torch.float32


class OneDnnLinear(TorchFunctionMode):
    """While it is entered, this thread's linear layers run on oneDNN. The model stays as it is, so it still exports."""

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is nn.functional.linear and not kwargs and _pays(*args):
            return func(args[0].contiguous().to_mkldnn(), *args[1:]).to_dense()
        return func(*args, **(kwargs or {}))
