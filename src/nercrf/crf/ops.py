"""The operators behind the layer, registered with `torch.library` so that `torch.compile` sees each as one node."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from nercrf.chain.viterbi import MASKED
from nercrf.crf import backends, reference

_CHAIN = "Tensor mask, Tensor start, Tensor transitions, Tensor end, str backend"
_library = torch.library.Library("nercrf", "DEF")
for _name in ("expectations", "unchecked_expectations"):
    _library.define(f"{_name}(Tensor emissions, Tensor? tags, {_CHAIN}) -> (Tensor, Tensor, Tensor)")
_library.define(f"best_paths(Tensor emissions, {_CHAIN}) -> Tensor")

expectations: Callable[..., tuple[Tensor, Tensor, Tensor]] = torch.ops.nercrf.expectations.default
"""Each sequence's log partition, or with tags its negative log-likelihood, together with that value's gradients.

Returns the values (batch,), their gradients by the emissions (batch, length, tags), and by the stacked
(transitions, start, end) (batch, tags + 2, tags). Without tags, those are the marginals and expected counts.
"""
unchecked_expectations: Callable[..., tuple[Tensor, Tensor, Tensor]] = torch.ops.nercrf.unchecked_expectations.default
"""The same without reading a value, which would make the host wait. Bad tags give a value that is not finite."""
best_paths: Callable[..., Tensor] = torch.ops.nercrf.best_paths.default
"""(batch, length) tags of the best paths: -100 under the mask, and -1 in a sequence that has no path."""


def explain_bad_path(tags: Tensor, mask: Tensor, start: Tensor, transitions: Tensor, end: Tensor) -> None:
    """Raise an error that says where a path has a tag out of range or a forbidden step, if it does."""
    size = len(start)
    forbidden = (reference.stacked(start, transitions, end) == -math.inf).tolist()
    for row, (path, active) in enumerate(zip(tags.tolist(), mask.tolist(), strict=True)):
        previous, where = size, ""
        for position in (position for position, flag in enumerate(active) if flag):
            tag, where = path[position], f"sequence {row}, position {position}"
            if not 0 <= tag < size:
                hint = f"; to skip it, pass mask & (tags != {MASKED})" if tag == MASKED else ""
                raise ValueError(f"{where}: tag {tag} is out of range for {size} tags{hint}")
            if forbidden[previous][tag]:
                step = f"starting with tag {tag}" if previous == size else f"going from tag {previous} to tag {tag}"
                raise ValueError(f"{where}: the constraints forbid {step}")
            previous = tag
        if where and forbidden[size + 1][previous]:
            raise ValueError(f"{where}: the constraints forbid ending with tag {previous}")


def _unchecked_expectations(
    emissions: Tensor, tags: Tensor | None, mask: Tensor, start: Tensor, transitions: Tensor, end: Tensor, backend: str
) -> tuple[Tensor, Tensor, Tensor]:
    return backends.choose(backend, emissions).expectations(emissions, tags, mask, start, transitions, end)


def _expectations(emissions: Tensor, tags: Tensor | None, *chain: Any) -> tuple[Tensor, Tensor, Tensor]:
    outputs = _unchecked_expectations(emissions, tags, *chain)
    # Bad tags show as a loss that is not finite, so good ones cost a single check.
    if tags is not None and not math.isfinite(sum(outputs[0].tolist())):
        explain_bad_path(tags, *chain[:-1])
    return outputs


def _best_paths(
    emissions: Tensor, mask: Tensor, start: Tensor, transitions: Tensor, end: Tensor, backend: str
) -> Tensor:
    return backends.choose(backend, emissions).best_paths(emissions, mask, start, transitions, end)


def _expectations_shapes(emissions: Tensor, *_: Any) -> tuple[Tensor, Tensor, Tensor]:
    batch, _length, size = emissions.shape
    return (
        emissions.new_empty(batch),
        emissions.new_empty(emissions.shape),
        emissions.new_empty(batch, size + 2, size),
    )


def _best_paths_shape(emissions: Tensor, *_: Any) -> Tensor:
    return emissions.new_empty(emissions.shape[:2], dtype=torch.long)


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor, Tensor]) -> None:
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(*inputs[:-1], *output[1:])


def _backward(
    ctx: Any, by_value: Tensor | None, by_marginals: Tensor | None, by_counts: Tensor | None
) -> tuple[Any, ...]:
    emissions, tags, mask, start, transitions, end, marginals, counts = ctx.saved_tensors
    size = len(start)
    gradients: list[Any] = [None] * 4
    if by_value is not None:
        weights = by_value.view(-1, 1, 1)
        total = (counts * weights).sum(0)
        gradients = [marginals * weights, total[size], total[:size], total[size + 1]]
    if by_marginals is not None or by_counts is not None:
        # Gradients of gradients: the kernels have none, so autograd takes them from the reference.
        def first_derivatives(emissions: Tensor, *chain: Tensor) -> tuple[Tensor, Tensor]:
            return reference.expectations(emissions, tags, mask, *chain)[1:]

        pull_back = torch.func.vjp(first_derivatives, emissions, start, transitions, end)[1]
        second = pull_back(
            (
                torch.zeros_like(marginals) if by_marginals is None else by_marginals,
                torch.zeros_like(counts) if by_counts is None else by_counts,
            )
        )
        gradients = [more if some is None else some + more for some, more in zip(gradients, second, strict=True)]
    return gradients[0], None, None, *gradients[1:], None


for _name, _function in (("expectations", _expectations), ("unchecked_expectations", _unchecked_expectations)):
    _library.impl(_name, _function, "CompositeExplicitAutograd")
    torch.library.register_fake(f"nercrf::{_name}", _expectations_shapes, lib=_library)
    torch.library.register_autograd(f"nercrf::{_name}", _backward, setup_context=_save, lib=_library)
_library.impl("best_paths", _best_paths, "CompositeExplicitAutograd")
torch.library.register_fake("nercrf::best_paths", _best_paths_shape, lib=_library)
