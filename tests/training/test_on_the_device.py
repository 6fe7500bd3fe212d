"""Training and tagging on the GPU if there is one. On a CPU, all that does not need one."""

from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from runs import Interrupt, trainer_for
from tiny import keys, lexicon_tagger, weights
from torch.utils._python_dispatch import TorchDispatchMode

from nercrf import NercrfError, Tagger, read_corpus, train
from nercrf.model.attention import without_cudnn_attention
from nercrf.training import setup
from nercrf.training.signals import TrainingInterrupted

HAS_GPU = torch.cuda.is_available()
needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="needs a GPU")
TEXTS = [document.text for document in read_corpus("demo", split="test").documents]


class NoReads(TorchDispatchMode):
    """Refuses the operators whose result the host needs."""

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        assert not {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(function.tags), function
        return function(*arguments, **options or {})


@contextmanager
def without_reads(monkeypatch):
    if HAS_GPU:
        torch.cuda.set_sync_debug_mode("error")
        try:
            yield
        finally:
            torch.cuda.set_sync_debug_mode("default")
        return
    with monkeypatch.context() as patch, NoReads():
        for name in ("tolist", "numpy"):
            patch.setattr(torch.Tensor, name, lambda *_, **__: pytest.fail("a tensor was read"))
        yield


@pytest.mark.parametrize(
    "partial",
    [
        {},
        {
            "partial.types": "per-file",
            "data.train": [{"path": "builtin:demo", "types": ["PER", "LOC", "ORG", "MISC"]}, "people"],
        },
        {"partial.mentions": "some"},
    ],
)
@pytest.mark.parametrize("pack", [False, True])
def test_a_step_reads_no_value(tiny_recipe, monkeypatch, partial, pack, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("people").write_text("".join(f"Ada B-PER\nsaw O\n{number} O\n\n" for number in range(3000)))
    # In bf16 a CPU takes another attention than a GPU does.
    keys = {"training.accumulation": 2, "training.precision": "auto" if HAS_GPU else "fp32"}
    trainer = trainer_for(tiny_recipe | partial | keys | {"training.pack": pack})
    trainer.run.model.crf.backend = "auto" if HAS_GPU else "reference"  # The CPU's kernels take arrays.
    steps = trainer.plan.epoch(0)
    trainer.take_step(next(steps))
    assert trainer.plan.is_partial == bool(partial)
    with without_reads(monkeypatch):
        with pytest.raises((AssertionError, RuntimeError)):  # The guard itself works.
            trainer.run.model.crf.transitions.sum().item()
        trainer.take_step(next(steps))
        trainer.take_step(next(steps))
    trainer.read_results()
    assert [(report.step, report.loss > 0) for report in trainer.run.reports] == [(1, True), (2, True), (3, True)]


@needs_gpu
@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_half_precision_learns(tiny_recipe, tmp_path, precision):
    result = train(
        "demo", output=tmp_path, overrides=tiny_recipe | {"training.precision": precision, "training.epochs": 10}
    )
    assert (result.validation.f1 > 0.1, {tensor.dtype for tensor in weights(result).values()}) == (
        True,
        {torch.float32},
    )


def test_a_run_that_reads_its_results_late_resumes_exactly(tiny_recipe, tmp_path, monkeypatch):
    settings = setup._settings
    monkeypatch.setattr(setup, "_settings", lambda *given, packs: replace(settings(*given, packs=packs), read_every=4))
    overrides = tiny_recipe | {"training.max_steps": 10, "training.precision": "fp32"}
    whole = train("demo", output=tmp_path / "whole", overrides=overrides)
    with pytest.raises(TrainingInterrupted):
        train("demo", output=tmp_path / "broken", overrides=overrides, callbacks=[Interrupt(5)])
    resumed = train("demo", output=tmp_path / "broken", overrides=overrides, resume=True)
    # Some of a GPU's backward kernels add in no fixed order.
    torch.testing.assert_close(weights(resumed), weights(whole), rtol=0, atol=1e-3 if HAS_GPU else 0)
    assert resumed.validation.loss == pytest.approx(whole.validation.loss, rel=1e-4)


@needs_gpu
def test_the_gpu_finds_the_entities_of_the_cpu(trained):
    cpu, gpu = (
        Tagger.load(trained, device=device, precision="fp32").predict(TEXTS * 200) for device in ("cpu", "cuda")
    )
    assert list(map(keys, cpu)) == list(map(keys, gpu))


@pytest.mark.skipif(HAS_GPU, reason="needs a machine with no GPU")
def test_a_missing_gpu_names_the_setting(cli, trained, tmp_path):
    assert "Set training.device" in cli("train", "demo", "--output", tmp_path, "--set", "training.device=cuda").err
    assert "Set --device" in cli("predict", trained, "Ada", "--device", "cuda").err


@pytest.mark.parametrize(
    "failure", [torch.OutOfMemoryError(), RuntimeError("MPS backend out of memory (MPS allocated: 9.01 GB)")]
)
def test_a_batch_that_runs_out_of_memory_is_halved(trained, failure):
    tagger, room = Tagger.load(trained, precision="fp32"), 3
    expected = list(map(keys, tagger.predict(TEXTS)))

    def limited(_, __, inputs):
        if len(inputs["input_ids"]) > room:
            raise failure

    tagger.engine.model.register_forward_pre_hook(limited, with_kwargs=True)
    assert (list(map(keys, tagger.predict(TEXTS))), tagger.engine.batch_pieces < 512) == (expected, True)
    room = 0
    with pytest.raises(NercrfError, match="--window"):
        tagger.predict("Ada")


def test_attention_stays_off_cudnn_and_the_users_setting_returns(tiny_recipe, tmp_path, monkeypatch):
    attention, allowed = torch.nn.functional.scaled_dot_product_attention, set()

    def noting(*arguments, **options):
        allowed.add(torch.backends.cuda.cudnn_sdp_enabled())
        return attention(*arguments, **options)

    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", noting)
    keys = {"training.max_steps": 1, "training.precision": "fp32", "training.gradient_checkpointing": True}
    Tagger.load(train("demo", output=tmp_path, overrides=tiny_recipe | keys)).predict("Ada")
    assert (allowed, torch.backends.cuda.cudnn_sdp_enabled()) == ({False}, True)


def test_the_next_group_is_started_before_the_last_is_awaited():
    tagger, events = lexicon_tagger({"Oslo": "B-LOC"}), []

    def start(batch):
        events.append("started")
        return lambda: events.append("awaited") or tagger.engine.emissions(batch)[batch.is_scored]

    vars(tagger.engine).update(works_ahead=True, start=start, batch_pieces=10**6)
    texts = [f"Oslo{' ' * 600_000}", f"in Oslo{' ' * 600_000}"]
    assert list(map(keys, tagger.predict(texts))) == [[(0, 4, "LOC")], [(3, 7, "LOC")]]
    assert events == ["started", "started", "awaited", "awaited"]


def test_cudnn_stays_off_until_the_last_of_two_overlapping_users_is_done():
    first, second = ExitStack(), ExitStack()
    first.enter_context(without_cudnn_attention)
    second.enter_context(without_cudnn_attention)
    first.close()
    assert not torch.backends.cuda.cudnn_sdp_enabled()
    second.close()
    assert torch.backends.cuda.cudnn_sdp_enabled()


def test_a_loaded_model_casts_its_matrices_once_and_scores_as_under_autocast(trained):
    cast = Tagger.load(trained, precision="bf16")
    assert cast.engine.model.backbone.encoder.layer[0].output.dense.weight.dtype == torch.bfloat16
    plain = Tagger.load(trained, precision="fp32")
    plain.engine.precision = "bf16"
    assert cast.predict(TEXTS) == plain.predict(TEXTS)


def test_only_the_scores_of_first_pieces_leave_the_device(trained):
    tagger = Tagger.load(trained, precision="fp32")
    expected = tagger.predict(TEXTS)
    tagger.engine.works_ahead = True
    assert tagger.predict(TEXTS) == expected
