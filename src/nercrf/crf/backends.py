"""Choosing a back end. One that is asked for by name works or fails; only `auto` falls back."""

import math
import os
import warnings
from functools import cache
from importlib import import_module
from typing import Protocol, cast

import torch
from torch import Tensor

from nercrf.crf import cpu, reference

NAMES = ("auto", "reference", "cpu", "triton")
TRITON_MAX_TAGS = 128
"""Beyond this a transition matrix and its gradient no longer fit one program's registers."""


class Backend(Protocol):
    def expectations(
        self,
        emissions: Tensor,
        tags: Tensor | None,
        mask: Tensor,
        start: Tensor,
        transitions: Tensor,
        end: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]: ...

    def best_paths(
        self, emissions: Tensor, mask: Tensor, start: Tensor, transitions: Tensor, end: Tensor
    ) -> Tensor: ...


def choose(name: str, emissions: Tensor) -> Backend:
    if name == "reference":
        return reference
    if name == "triton":
        return _triton(emissions.device, emissions.shape[2])
    if emissions.is_cpu:
        return cpu
    if name == "cpu":
        raise ValueError(f"the cpu back end needs tensors on the CPU, got {emissions.device}")
    if emissions.is_cuda and emissions.shape[2] <= TRITON_MAX_TAGS:
        return checked_triton(emissions.device, emissions.dtype, emissions.shape[2])
    return reference


def _triton(device: torch.device, size: int) -> Backend:
    if device.type != "cuda" and os.environ.get("TRITON_INTERPRET") != "1":
        raise ValueError(f"the triton back end needs CUDA tensors, or TRITON_INTERPRET=1; got {device}")
    if size > TRITON_MAX_TAGS:
        raise ValueError(f"the triton back end takes at most {TRITON_MAX_TAGS} tags, got {size}")
    return cast(Backend, import_module("nercrf.crf.gpu"))


@cache
def checked_triton(device: torch.device, dtype: torch.dtype, size: int) -> Backend:
    """The Triton kernels if they agree with the reference on this device, or else the reference."""
    generator = torch.Generator().manual_seed(0)

    def random(*shape: int) -> Tensor:
        return torch.randn(shape, generator=generator, dtype=dtype, device="cpu").to(device)

    emissions, mask, transitions = 3 * random(4, 19, size), random(4, 19) > -0.7, random(size, size)
    tags = random(4, 19, size).argmax(2).clamp(max=max(size - 2, 0))
    transitions[: size - 1, -1] = -math.inf
    mask[-1] = False
    inputs = (mask, random(size), transitions, random(size))
    try:
        kernels = _triton(device, size)
        for gold in (tags, None):
            expected = reference.expectations(emissions, gold, *inputs)
            torch.testing.assert_close(kernels.expectations(emissions, gold, *inputs), expected, atol=1e-3, rtol=1e-3)
        torch.testing.assert_close(kernels.best_paths(emissions, *inputs), reference.best_paths(emissions, *inputs))
    except Exception as error:  # A missing package, a compiler error and a wrong result all have one remedy.
        warnings.warn(
            f"nercrf's Triton kernels failed their check on {device}, so the CRF uses its slower torch "
            f"implementation: {type(error).__name__}: {error}",
            stacklevel=2,
        )
        return reference
    return kernels
