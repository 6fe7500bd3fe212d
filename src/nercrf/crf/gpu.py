"""The Triton back end: allocates the outputs and launches the kernels."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
import triton
from torch import Tensor

from nercrf.crf import triton_kernels


def launch_options(size: int) -> dict[str, int]:
    width = max(2, triton.next_power_of_2(size))
    # Up to 32 tags fit one warp, which needs no barrier between positions.
    return {"WIDTH": width, "num_warps": max(1, width * width // 1024)}


def _on_device_of(tensor: Tensor) -> AbstractContextManager[Any]:
    return torch.cuda.device(tensor.device) if tensor.is_cuda else nullcontext()


def expectations(
    emissions: Tensor, tags: Tensor | None, mask: Tensor, start: Tensor, transitions: Tensor, end: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    batch, length, size = emissions.shape
    emissions = emissions.contiguous()
    shared = [part.contiguous() for part in (mask if tags is None else tags, mask, start, transitions, end)]
    values, counts = emissions.new_empty(batch), emissions.new_empty(batch, size + 2, size)
    alphas, marginals = torch.empty_like(emissions), torch.empty_like(emissions)
    options = {**launch_options(size), "GOLD": tags is not None}
    with _on_device_of(emissions):
        triton_kernels.forward[(batch,)](emissions, *shared, alphas, values, length, size, **options)
        triton_kernels.backward[(batch,)](*shared, alphas, marginals, counts, length, size, **options)
    return values, marginals, counts


def best_paths(emissions: Tensor, mask: Tensor, start: Tensor, transitions: Tensor, end: Tensor) -> Tensor:
    batch, length, size = emissions.shape
    inputs = [part.contiguous() for part in (emissions, mask, start, transitions, end)]
    sources = emissions.new_empty((batch, length, size), dtype=torch.uint8)
    paths = emissions.new_empty((batch, length), dtype=torch.long)
    with _on_device_of(emissions):
        triton_kernels.best_paths[(batch,)](*inputs, sources, paths, length, size, **launch_options(size))
    return paths
