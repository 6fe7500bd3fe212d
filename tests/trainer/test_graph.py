"""The replayed step. Without a GPU, the graph is a list of torch's operators, run again on the same tensors."""

from contextlib import contextmanager, nullcontext
from itertools import islice

import pytest
import torch
from runs import trainer_for
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from nercrf import NercrfError, train
from nercrf.trainer import graph

HAS_GPU = torch.cuda.is_available()
READS = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        if READS & set(function.tags):
            raise RuntimeError("called a synchronizing operation")
        results = function(*arguments, **options or {})
        if function.namespace != "profiler":
            self.calls.append((function, arguments, options or {}, results))
        return results

    def replay(self):
        with torch.no_grad():
            for function, arguments, options, results in self.calls:
                again = function(*arguments, **options)
                for kept, new in zip(tree_leaves(results), tree_leaves(again), strict=True):
                    if isinstance(kept, torch.Tensor) and kept.data_ptr() != new.data_ptr():
                        kept.copy_(new)


def recorded(work):
    with Recorder() as recorder:
        result = work()
    return recorder.replay, result


@contextmanager
def refusing_reads():
    with Recorder():
        yield


@pytest.fixture
def keys(tiny_recipe, monkeypatch):
    if not HAS_GPU:
        monkeypatch.setattr(graph, "obstacle", lambda *_: "")
        monkeypatch.setattr(graph, "_on_side_stream", nullcontext)
        monkeypatch.setattr(graph, "_refusing_reads", refusing_reads)
        monkeypatch.setattr(graph, "_capture", recorded)
    return tiny_recipe | {"training.pack": True, "training.precision": "auto" if HAS_GPU else "fp32"}


def after_six_steps(keys, loss=None):
    trainer = trainer_for(keys, loss)
    for planned in islice(trainer.plan.epoch(0), 6):
        trainer.take_step(planned)
    trainer.read_results()
    return [report.loss for report in trainer.run.reports], dict(trainer.run.model.named_parameters())


def assert_learns_as_the_plain_step(keys, loss=None):
    replayed = after_six_steps(keys | {"training.compile": "graph"}, loss)
    tolerance = 2e-2 if HAS_GPU else 1e-4
    torch.testing.assert_close(replayed, after_six_steps(keys, loss), atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("more", [{}, {"partial.mentions": "some"}, {"model.shared_head": True}])
def test_replays_learn_what_plain_steps_do(keys, notices, more):
    calls = []

    def counted(batch):
        calls.append(None)
        return batch.losses

    assert_learns_as_the_plain_step(keys | more, counted)
    assert "without a CUDA graph" not in notices.text
    assert len(calls) == 3 + 6  # Two trials and the capture; then the plain steps.


def test_a_last_step_with_fewer_batches_is_replayed_too(keys, notices):
    trainer = trainer_for(keys | {"training.compile": "graph", "training.accumulation": 3})
    first = next(trainer.plan.epoch(0))
    trainer.take_step(first)
    trainer.take_step(first._replace(batches=first.batches[:1]))
    trainer.read_results()
    whole, part = trainer.run.reports
    assert part.loss == pytest.approx(whole.loss, rel=0.3)
    assert "without a CUDA graph" not in notices.text


def test_a_loss_that_reads_a_value_takes_the_plain_step(keys, notices):
    assert_learns_as_the_plain_step(keys, lambda batch: batch.losses * (batch.mask.sum().item() > 0))
    assert "without a CUDA graph, since the graph failed its check (called a synchronizing" in notices.text


def test_a_replay_that_goes_wrong_leaves_no_trace(keys, notices, monkeypatch):
    capture = graph._capture

    def replaying_twice(work):
        replay, result = capture(work)
        return lambda: (replay(), replay()), result

    monkeypatch.setattr(graph, "_capture", replaying_twice)
    assert_learns_as_the_plain_step(keys)
    assert "its first replay differs from the plain step" in notices.text


def test_where_there_can_be_no_graph(tiny_recipe, tmp_path, notices):
    keys = tiny_recipe | {"training.compile": "graph", "training.device": "cpu", "training.max_steps": 1}
    train("demo", output=tmp_path / "cpu", overrides=keys)
    assert "without a CUDA graph, since the device is no CUDA GPU" in notices.text
    with pytest.raises(NercrfError, match=r"training\.pack cannot be false"):
        train("demo", output=tmp_path / "unpacked", overrides=keys | {"training.pack": False})
