"""The CPU back end: tensors handed to the compiled kernels of `nercrf.chain` without a copy."""

from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from nercrf.chain.linear_chain import Chain


def _array(tensor: Tensor) -> NDArray[Any]:
    return tensor.contiguous().numpy(force=True)


def expectations(
    emissions: Tensor, tags: Tensor | None, mask: Tensor, start: Tensor, transitions: Tensor, end: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    chain = Chain(_array(start), _array(transitions), _array(end))
    gold = None if tags is None else _array(tags)
    values, marginals, counts = chain.expectations(_array(emissions), _array(mask), gold, torch.get_num_threads())
    return (
        torch.from_numpy(values.astype(counts.dtype)),
        torch.from_numpy(marginals),
        torch.from_numpy(counts),
    )


def best_paths(emissions: Tensor, mask: Tensor, start: Tensor, transitions: Tensor, end: Tensor) -> Tensor:
    chain = Chain(_array(start), _array(transitions), _array(end))
    return torch.from_numpy(chain.best_paths(_array(emissions), _array(mask), torch.get_num_threads()))
