"""What `auto` chooses, and that a run keeps it."""

import pytest
import torch
from runs import Interrupt
from tiny import weights

from nercrf import train
from nercrf.model.precision import choose_precision
from nercrf.training.signals import TrainingInterrupted

ZEN_3 = {"sse4a": True}
ZEN_4 = {"sse4a": True, "avx512_bf16": True}
XEON = {"avx512_bf16": True}
XEON_WITH_AMX = {"avx512_bf16": True, "amx_bf16": True}
ARM = {"neon": True}


@pytest.fixture
def move_to(monkeypatch):
    return lambda cpu: monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: cpu)


@pytest.mark.parametrize(
    ("cpu", "expected"), [(ZEN_3, "fp32"), (ZEN_4, "bf16"), (XEON, "fp32"), (XEON_WITH_AMX, "bf16"), (ARM, "fp32")]
)
def test_auto_is_bf16_only_where_that_is_faster(cpu, expected, move_to):
    move_to(cpu)
    assert choose_precision("auto", torch.device("cpu")) == expected


@pytest.mark.parametrize(("first", "second"), [(ZEN_4, XEON), (XEON, ZEN_4)])
def test_a_resumed_run_keeps_its_precision(first, second, move_to, tiny_recipe, tmp_path):
    overrides = tiny_recipe | {"training.device": "cpu", "training.max_steps": 4, "training.save_every": 2}
    move_to(first)
    unbroken = train("demo", output=tmp_path / "whole", overrides=overrides)
    with pytest.raises(TrainingInterrupted):
        train("demo", output=tmp_path / "broken", overrides=overrides, callbacks=[Interrupt(2)])
    move_to(second)
    resumed = train("demo", output=tmp_path / "broken", overrides=overrides, resume=True)
    torch.testing.assert_close(weights(resumed), weights(unbroken), atol=0, rtol=0)
