"""Replaying the step as one CUDA graph, so that the host no longer launches each of its small kernels.

A graph repeats the same work at the same addresses, and runs no Python. So each batch is copied into the same memory,
and the rates are tensors.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import torch
from accelerate import Accelerator
from torch import Tensor

from nercrf.core.errors import NercrfError, first_line, notices
from nercrf.trainer.inputs import Block
from nercrf.trainer.settings import TrainerSettings
from nercrf.trainer.step import Step, StepResult

# Some of a GPU's kernels add in no fixed order, and Adam gives the smallest gradient a full step.
_RESULT_TOLERANCE, _UPDATE_TOLERANCE = 0.02, 0.2


def obstacle(settings: TrainerSettings, accelerator: Accelerator) -> str:
    """Why the step cannot be captured, as far as that is known before it has run."""
    if accelerator.device.type != "cuda":
        return "the device is no CUDA GPU"
    if not settings.packs:
        return "the steps are not packed"
    if accelerator.num_processes > 1:
        return "there are several processes"
    if accelerator.scaler:
        return "fp16 decides on the host which steps to skip"
    return ""


def notice_of_no_graph(reason: str) -> None:
    notices.warning("The steps run without a CUDA graph, since %s.", reason)


@contextmanager
def _on_side_stream() -> Iterator[None]:
    """Libraries set up their workspaces in the first call on a stream, and a capture cannot use the default one."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        yield
    torch.cuda.current_stream().wait_stream(side)


@contextmanager
def _refusing_reads() -> Iterator[None]:
    """A read would break a capture halfway. Here it is a plain error."""
    before = torch.cuda.get_sync_debug_mode()
    torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode(before)


def _capture(work: Callable[[], StepResult]) -> tuple[Callable[[], None], StepResult]:
    """The function that replays the work, and the tensors in which each replay leaves its result."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = work()
    return graph.replay, result


class _Snapshot:
    """The weights and the optimizer's state, so that a trial leaves no trace."""

    def __init__(self, step: Step) -> None:
        self._optimizer = step.optimizer
        self._weights = [weight for group in step.optimizer.param_groups for weight in group["params"]]
        self._saved = {tensor: tensor.detach().clone() for tensor in self._tensors()}

    def _tensors(self) -> list[Tensor]:
        return [*self._weights, *(tensor for state in self._optimizer.state.values() for tensor in state.values())]

    @torch.no_grad()
    def restore(self) -> None:
        """In place. The state that the first step of a run makes starts at zero."""
        for tensor in self._tensors():
            if tensor in self._saved:
                tensor.copy_(self._saved[tensor])
            else:
                tensor.zero_()

    @torch.no_grad()
    def change(self) -> Tensor:
        return torch.cat([(weight - self._saved[weight]).flatten() for weight in self._weights])


class ReplayedStep:
    """Called as the `Step` is. If the first replay fails, or differs from the plain step, that takes over."""

    def __init__(self, step: Step) -> None:
        self._step = step
        self._blocks: list[Block] = []
        self._take = self._take_first

    def __call__(self, blocks: Sequence[Block], seeds: Sequence[int]) -> StepResult:
        return self._take(blocks, seeds)

    def _work(self) -> StepResult:
        return self._step.update([self._step.accumulate(block.inputs(), is_last=True) for block in self._blocks])

    def _take_first(self, blocks: Sequence[Block], seeds: Sequence[int]) -> StepResult:
        start = _Snapshot(self._step)
        try:
            result = self._checked_replay(blocks, seeds, start)
        except NercrfError:
            raise
        except (RuntimeError, AssertionError) as error:  # A read, too little memory and a wrong result have one remedy.
            notice_of_no_graph(f"the graph failed its check ({first_line(error)})")
        else:
            self._take = self._take_replayed
            return result
        vars(self).pop("_replay", None)  # It holds the graph's memory.
        start.restore()
        self._step.optimizer.zero_grad()
        self._take = self._step.__call__
        return self._take(blocks, seeds)

    def _checked_replay(self, blocks: Sequence[Block], seeds: Sequence[int], start: _Snapshot) -> StepResult:
        device = self._step.accelerator.device
        self._blocks = [block._replace(memory=block.memory.to(device, copy=True)) for block in blocks]
        for group in self._step.optimizer.param_groups:
            group["lr"] = torch.tensor(group["lr"], device=device)
            group["capturable"] = device.type == "cuda"
        with _on_side_stream():
            self._work()  # The Triton kernels are checked here, which reads values.
            start.restore()
            torch.manual_seed(seeds[0])
            with _refusing_reads():
                expected = self._work()
            expected_change = start.change()
        self._replay, self._result = _capture(self._work)
        start.restore()
        result = self._take_replayed(blocks, seeds)
        is_same = torch.allclose(torch.stack(result), torch.stack(expected), rtol=_RESULT_TOLERANCE)
        if not (is_same and torch.dist(start.change(), expected_change) <= _UPDATE_TOLERANCE * expected_change.norm()):
            raise AssertionError("its first replay differs from the plain step")
        return result

    def _take_replayed(self, blocks: Sequence[Block], seeds: Sequence[int]) -> StepResult:
        for fixed, block in zip(self._blocks, blocks, strict=True):
            fixed.memory.copy_(block.memory, non_blocking=True)
        torch.manual_seed(seeds[0])
        self._replay()
        return StepResult(self._result.loss.clone(), self._result.gradient_norm.clone())
