"""Cutting and freezing a backbone's layers, and a head whose tags learn from each other."""

import json
from contextlib import ExitStack

import pytest
import torch
from safetensors.torch import load_file
from tiny import LABELS, save_backbone, weights
from torch.testing import assert_close
from transformers import AlbertConfig, AutoModel

from nercrf import CrfForTokenClassification, NercrfError, Tagger, export, train
from nercrf.model.checkpoint import save_checkpoint
from nercrf.model.huggingface import load_tokenizer
from nercrf.model.layers import freeze_layers, keep_layers
from nercrf.model.shared_head import share_rows
from nercrf.trainer.loop import Trainer

IDS = torch.tensor([[0, 11, 12, 13, 2]])


@pytest.mark.parametrize("family", ["roberta", "distilbert", "modernbert", "longformer", "gemma3_text"])
def test_a_cut_backbone_is_saved_and_loaded_as_it_was_trained(tmp_path, family):
    bare = save_backbone(tmp_path / "bare", family)
    model = CrfForTokenClassification.from_backbone(bare, LABELS).eval()
    whole = model(IDS).logits
    keep_layers(model.backbone, 1)
    save_checkpoint(model, load_tokenizer(bare), tmp_path / "cut")
    loaded = CrfForTokenClassification.from_pretrained(tmp_path / "cut")
    assert loaded.backbone.config.num_hidden_layers == 1
    assert_close(loaded(IDS).logits, model(IDS).logits)
    assert not torch.equal(loaded(IDS).logits, whole)


def test_frozen_layers_and_all_below_them_stay_as_they_were(tiny_recipe, backbone, tmp_path):
    result = train("demo", output=tmp_path, overrides=tiny_recipe | {"model.frozen_layers": 1, "training.max_steps": 3})
    before, after = load_file(backbone / "model.safetensors"), weights(result)
    moved = {name for name in before if not torch.equal(before[name], after.get(f"backbone.{name}", before[name]))}
    assert {name.split(".")[2] for name in moved} == {"1"}


@pytest.mark.parametrize("family", ["deberta-v2", "mpnet", "electra", "gpt2", "modernbert", "llama"])
def test_the_backward_pass_ends_above_the_frozen_layers(tiny_recipe, tmp_path, monkeypatch, family):
    monkeypatch.setattr("nercrf.training.setup._is_uncased", lambda _: True)
    is_tracked, take_step = [], Trainer.take_step

    def noting(loop, *arguments):
        (stack,) = (part for part in loop.run.model.backbone.modules() if isinstance(part, torch.nn.ModuleList))
        with ExitStack() as hooks:
            for layer in stack:
                hooks.enter_context(layer.register_forward_pre_hook(note))
            take_step(loop, *arguments)

    def note(_, inputs):
        is_tracked.append(inputs[0].requires_grad)

    monkeypatch.setattr(Trainer, "take_step", noting)
    keys = {"model.backbone": str(save_backbone(tmp_path / "bare", family)), "model.frozen_layers": 1}
    train("demo", output=tmp_path / "run", overrides=tiny_recipe | keys | {"training.max_steps": 1})
    assert is_tracked == [False, False]


def test_layers_that_a_backbone_lacks_are_refused(backbone):
    with pytest.raises(NercrfError, match=r"model\.frozen_layers is 2, which leaves none of the model's 2 layers"):
        freeze_layers(AutoModel.from_pretrained(backbone), 2)
    sizes = {"vocab_size": 9, "hidden_size": 8, "num_attention_heads": 2, "intermediate_size": 8}
    with pytest.raises(NercrfError, match=r"model\.layers needs one stack"):
        keep_layers(AutoModel.from_config(AlbertConfig(**sizes)), 2)


def test_a_tag_learns_from_those_of_its_type_and_its_role(backbone, tmp_path):
    model = CrfForTokenClassification.from_backbone(backbone, LABELS).eval()
    share_rows(model.classifier, model.config.tag_set)
    before = model.classifier.weight.detach()
    model.classifier.weight[LABELS.index("B-PER")].sum().backward()
    torch.optim.SGD(model.classifier.parameters(), 1).step()
    steps = (before - model.classifier.weight).mean(1).round().tolist()
    assert dict(zip(LABELS, steps, strict=True)) == dict.fromkeys(LABELS, 0) | {
        "B-PER": 3,
        "I-PER": 1,
        "B-LOC": 1,
        "B-ORG": 1,
    }
    save_checkpoint(model, load_tokenizer(backbone), tmp_path)
    assert_close(CrfForTokenClassification.from_pretrained(tmp_path)(IDS).logits, model(IDS).logits)


def test_a_cut_model_with_a_shared_head_is_a_plain_one_that_exports(tiny_recipe, tmp_path):
    keys = {"model.layers": 1, "model.shared_head": True, "training.max_steps": 3}
    run = train("demo", output=tmp_path / "run", overrides=tiny_recipe | keys)
    assert json.loads((run.output / "config.json").read_text())["format_version"] == 1
    assert {name for name in weights(run) if "classifier" in name} == {"classifier.weight", "classifier.bias"}
    models = (run.output, export(run.output, tmp_path / "onnx").output)
    assert_close(*(next(Tagger.load(model).lattices(["Ada flew to Oslo."])).emissions for model in models))
