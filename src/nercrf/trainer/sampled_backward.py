"""A cheaper backward pass for linear layers.

Most words are easy, so nearly all of a gradient comes from a few pieces. Each layer keeps those, and a random sample of
the others, scaled up so that the gradient stays unbiased.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn

# A bf16 product compiles a kernel for each new shape and keeps it, so samples come in few sizes.
_SAMPLE_MULTIPLE = 16


def keep_probabilities(norms: Tensor, variance: float) -> Tensor:
    """The least probabilities for which sampling adds at most `variance` times the sum of the squared `norms`.

    They are proportional to the norm up to a threshold, and a row under it adds norm * (threshold - norm).
    """
    rising = norms.double().sort().values
    squares = rising.square().cumsum(0)
    added = rising * rising.cumsum(0) - squares
    threshold = rising[(added <= variance * squares[-1]).sum() - 1]
    # A norm that is not finite must reach the weights, where the loop looks for it.
    return (norms / threshold).nan_to_num(1.0).clamp(max=1).masked_fill(norms == 0, 0)


class _SampledLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None, variance: float) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        ctx.variance = variance
        return nn.functional.linear(inputs, weight, bias)

    @staticmethod
    def backward(ctx: Any, rows: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight = ctx.saved_tensors
        chances = keep_probabilities(torch.linalg.vector_norm(rows, dim=1).float(), ctx.variance)
        is_drawn = torch.rand_like(chances) < chances
        size = math.ceil(int(is_drawn.sum()) / _SAMPLE_MULTIPLE) * _SAMPLE_MULTIPLE
        kept = is_drawn.argsort(descending=True, stable=True)[:size]
        sample = rows.index_select(0, kept).div_(chances.where(is_drawn, math.inf)[kept, None])
        # Under autocast, the gradient has the dtype in which the forward product ran.
        for_inputs = for_weight = for_bias = None
        if ctx.needs_input_grad[0]:
            for_inputs = rows.new_zeros(len(rows), inputs.shape[-1])
            for_inputs = for_inputs.index_copy_(0, kept, sample @ weight.to(rows.dtype))
        if ctx.needs_input_grad[1]:
            for_weight = sample.T @ inputs.index_select(0, kept).to(rows.dtype)
        if ctx.needs_input_grad[2]:
            for_bias = sample.sum(0)
        return for_inputs, for_weight, for_bias, None


class SampledLinear(nn.Linear):
    variance: float

    def forward(self, input: Tensor) -> Tensor:
        if not self.training:
            return super().forward(input)
        # Reshaped out here, since a view made inside a `Function` may not be changed in place, as some backbones do.
        rows = input.reshape(-1, self.in_features)
        output: Tensor = _SampledLinear.apply(rows, self.weight, self.bias, self.variance)  # type: ignore[no-untyped-call]
        return output.view(*input.shape[:-1], self.out_features)


def use_sampled_backward(model: nn.Module, variance: float) -> None:
    for module in model.modules():
        if type(module) is nn.Linear:
            module.__class__ = SampledLinear  # In place, so that adapters and tied weights keep their references.
            vars(module)["variance"] = variance
