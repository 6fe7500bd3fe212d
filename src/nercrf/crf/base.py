"""The layer's state: parameters that stay in float32, constraints, and the checks on its inputs."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn

from nercrf.chain.viterbi import MASKED
from nercrf.crf import backends

_HALF_PRECISION = (torch.float16, torch.bfloat16)


class Inputs(NamedTuple):
    """A call's tensors as the operators take them: batch first, in one dtype, with constraints as -inf."""

    emissions: Tensor
    mask: Tensor
    start: Tensor
    transitions: Tensor
    end: Tensor


class ChainModule(nn.Module):
    allowed_steps: Tensor | None

    def __init__(
        self,
        num_tags: int,
        batch_first: bool = True,
        *,
        constraints: Sequence[Any] | None = None,
        backend: str = "auto",
    ) -> None:
        if num_tags <= 0:
            raise ValueError(f"num_tags must be positive, got {num_tags}")
        if backend not in backends.NAMES:
            raise ValueError(f"backend must be one of {backends.NAMES}, got {backend!r}")
        super().__init__()
        self.num_tags, self.batch_first, self.backend = num_tags, batch_first, backend
        dtype = torch.promote_types(torch.get_default_dtype(), torch.float32)
        self.start_transitions = nn.Parameter(torch.empty(num_tags, dtype=dtype))
        self.end_transitions = nn.Parameter(torch.empty(num_tags, dtype=dtype))
        self.transitions = nn.Parameter(torch.empty(num_tags, num_tags, dtype=dtype))
        # Left out of the state dict, so that it holds the same keys as those of other CRF packages.
        self.register_buffer("allowed_steps", None, persistent=False)
        self.constrain(constraints)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for parameter in (self.start_transitions, self.end_transitions, self.transitions):
            nn.init.uniform_(parameter, -0.1, 0.1)

    def constrain(self, constraints: Sequence[Any] | None) -> None:
        """Set what is legal: bool arrays for start (tags,), transitions (tags, tags) and end (tags,), or `None`."""
        if constraints is None:
            self.allowed_steps = None
            return
        parts = [torch.as_tensor(part, dtype=torch.bool, device=self.transitions.device) for part in constraints]
        shapes, size = [tuple(part.shape) for part in parts], self.num_tags
        if shapes != [(size,), (size, size), (size,)]:
            raise ValueError(f"constraints must be (start, transitions, end) for {size} tags, got shapes {shapes}")
        self.allowed_steps = torch.cat([parts[1], parts[0][None], parts[2][None]])

    def constrained_parameters(self) -> tuple[Tensor, Tensor, Tensor]:
        """Start, transition and end scores, with -inf for what the constraints forbid."""
        if self.allowed_steps is None:
            return self.start_transitions, self.transitions, self.end_transitions
        allowed, size = self.allowed_steps, self.num_tags
        return (
            self.start_transitions.where(allowed[size], -math.inf),
            self.transitions.where(allowed[:size], -math.inf),
            self.end_transitions.where(allowed[size + 1], -math.inf),
        )

    def extra_repr(self) -> str:
        constrained = "" if self.allowed_steps is None else ", constrained"
        return f"num_tags={self.num_tags}, batch_first={self.batch_first}{constrained}"

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """Follow `.to()`, `.half()` and their kin to another device, but not to half precision."""

        def keeping_precision(tensor: Tensor) -> Tensor:
            converted = fn(tensor)
            return tensor.to(converted.device, torch.float32) if converted.dtype in _HALF_PRECISION else converted

        super()._apply(keeping_precision, recurse)  # type: ignore[no-untyped-call]
        return self

    def _layout(self, tensor: Tensor) -> Tensor:
        """From the caller's layout to batch first, or back."""
        return tensor if self.batch_first else tensor.transpose(0, 1)

    def _per_position(self, name: str, tensor: Tensor, emissions: Tensor, dtype: torch.dtype) -> Tensor:
        if tensor.shape != emissions.shape[:2]:
            raise ValueError(
                f"{name} shape {tuple(tensor.shape)} does not match emissions batch/sequence dims "
                f"{tuple(emissions.shape[:2])}"
            )
        return self._layout(tensor if tensor.dtype == dtype else tensor.to(dtype))

    def _inputs(
        self, emissions: Tensor, mask: Tensor | None, allowed: Tensor | None = None, *, wide: bool = False
    ) -> Inputs:
        """`wide` asks for float64, for results that are a small difference of two large sums."""
        if emissions.dim() != 3:
            raise ValueError(f"emissions must be 3-dimensional, got {emissions.dim()}")
        if emissions.shape[2] != self.num_tags:
            raise ValueError(
                f"expected {self.num_tags} tags in the last dimension of emissions, got {emissions.shape[2]}"
            )
        if mask is None:
            mask = emissions.new_ones(emissions.shape[:2], dtype=torch.bool)
        mask = self._per_position("mask", mask, emissions, torch.bool)
        chain = self.constrained_parameters()
        if chain[0].device != emissions.device:
            raise ValueError(f"emissions are on {emissions.device}, but the CRF is on {chain[0].device}")
        double = emissions.dtype == torch.float64 or (wide and emissions.device.type != "mps")
        dtype = torch.float64 if double else torch.float32
        scores, *parameters = [part if part.dtype == dtype else part.to(dtype) for part in (emissions, *chain)]
        if allowed is not None:
            if allowed.shape != emissions.shape:
                raise ValueError(
                    f"allowed shape {tuple(allowed.shape)} does not match emissions {tuple(emissions.shape)}"
                )
            scores = scores.where(allowed.bool(), -math.inf)
        return Inputs(self._layout(scores), mask, *parameters)

    def _gold_inputs(self, emissions: Tensor, tags: Tensor, mask: Tensor | None) -> tuple[Inputs, Tensor]:
        if tags.is_floating_point():
            raise ValueError(f"tags must be integers, got {tags.dtype}")
        if mask is None and tags.shape == emissions.shape[:2]:
            mask = tags.long() != MASKED
        return self._inputs(emissions, mask), self._per_position("tags", tags, emissions, torch.long)
