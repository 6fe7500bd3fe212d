"""Adapters, decoder backbones, compiling, trackers and several seeds."""

import json
import statistics

import pytest
import torch
from safetensors.torch import load_file
from tiny import LABELS, flags, save_backbone, weights
from torch._dynamo.utils import counters
from torch.testing import assert_close
from transformers.models.bert.modeling_bert import BertOutput

from nercrf import CrfForTokenClassification, NercrfError, Tagger, export, train
from nercrf.model.lora import add_adapters, merged_weights

TEXT = "Ada flew from London to Oslo."


def emissions(model):
    return next(Tagger.load(model).lattices([TEXT])).emissions


def test_merged_adapters_give_the_adapted_scores(backbone):
    adapted, plain = (CrfForTokenClassification.from_backbone(backbone, LABELS) for _ in range(2))
    add_adapters(adapted.backbone, rank=2, alpha=8, dropout=0, targets=None)
    ids = torch.tensor([[0, 11, 12, 13, 2]])
    before = adapted.eval()(ids).logits
    for name, parameter in adapted.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(parameter)
    plain.load_state_dict(merged_weights(adapted))
    assert_close(plain.eval()(ids).logits, adapted(ids).logits)
    assert not torch.allclose(before, adapted(ids).logits, atol=1e-3)


@pytest.mark.slow
def test_the_gemma3_recipe_trains_adapters_head_and_crf_and_exports(tmp_path):
    bare = save_backbone(tmp_path / "bare", "gemma3_text")
    overrides = {"model.backbone": str(bare), "training.max_steps": 3, "training.batch_pieces": 128}
    result = train("conll2003-gemma3", data="demo", output=tmp_path / "run", overrides=overrides)
    before, after = load_file(bare / "model.safetensors"), weights(result)
    moved = {name for name in before if not torch.equal(before[name], after[f"backbone.{name}"])}
    assert moved == {name for name in before if name.endswith("_proj.weight")} != set()
    assert after["classifier.bias"].any()
    assert_close(emissions(export(result.output, tmp_path / "onnx").output), emissions(result.output))


def test_adapter_targets_that_match_nothing_are_refused(tiny_recipe, tmp_path):
    with pytest.raises(NercrfError, match=r"model\.lora\.targets"):
        train("demo", output=tmp_path, overrides=tiny_recipe | {"model.lora": {"rank": 2, "targets": ["nothing"]}})


@pytest.mark.parametrize(
    "option",
    [{"training.compile": "aot_eager", "training.backward_variance": 0.5}, {"training.gradient_checkpointing": True}],
)
@pytest.mark.slow
def test_options_for_speed_and_memory_leave_what_is_learnt_alone(tiny_recipe, tmp_path, option, monkeypatch):
    graphs, passes, forward = counters["stats"]["unique_graphs"], [], BertOutput.forward
    if "training.gradient_checkpointing" in option:
        monkeypatch.setattr(
            BertOutput, "forward", lambda self, *inputs: passes.append(self.training) or forward(self, *inputs)
        )
    still = save_backbone(tmp_path / "bare", "bert", hidden_dropout_prob=0.0)
    overrides = tiny_recipe | {"model.backbone": str(still), "model.dropout": 0, "training.max_steps": 3}
    plain, changed = (
        train("demo", output=tmp_path / name, overrides=overrides | keys) for name, keys in (("a", {}), ("b", option))
    )
    # Each run has three steps and two layers. Checkpointing runs a layer again in the backward pass.
    assert sum(passes) == 6 + 12 if passes else counters["stats"]["unique_graphs"] > graphs
    assert changed.validation.loss == pytest.approx(plain.validation.loss, rel=1e-4)
    assert_close(emissions(changed.output), emissions(plain.output), atol=1e-3, rtol=0)


def test_a_tracker_gets_the_curves(tiny_recipe, tmp_path):
    train("demo", output=tmp_path, overrides=tiny_recipe | {"training.max_steps": 2, "training.tracker": "tensorboard"})
    logged = b"".join(path.read_bytes() for path in (tmp_path / "logs").iterdir())
    assert (b"train/loss" in logged, b"validation/f1" in logged) == (True, True)


def test_seeds_report_mean_and_spread(trained, tmp_path, cli):
    overrides = flags({"model.backbone": str(trained), "training.max_steps": 8, "training.backbone_rate": 5e-3})
    result = cli("train", "demo", "--seeds", "4,7", "--output", tmp_path, *overrides)
    scores = [json.loads((tmp_path / f"seed-{seed}/results.json").read_text())["test"]["f1"] for seed in (4, 7)]
    assert f"test F1 {100 * statistics.mean(scores):.2f} ± {100 * statistics.stdev(scores):.2f}" in result.out
    assert json.loads((tmp_path / "seeds.json").read_text())["test"]["each"] == scores != scores[::-1]
    assert "two or more" in cli("train", "demo", "--seeds", "1").err
    assert "a count such as 3" in cli("train", "demo", "--seeds", "1-3").err
