"""A model that is made from an NER model starts with that model's answers."""

import json

import pytest
import torch
from runs import Interrupt
from tiny import FAMILIES, LABELS, keys, save_backbone, weights
from torch.testing import assert_close
from transformers import AutoModelForTokenClassification

from nercrf import CrfForTokenClassification, Tagger, export, train
from nercrf.model import huggingface
from nercrf.model.checkpoint import save_checkpoint
from nercrf.training.signals import TrainingInterrupted

TEXT = "Ada Lovelace flew from Oslo to the old town of Bergen."


def save_ner_model(folder, family):
    return save_backbone(folder, family, AutoModelForTokenClassification, id2label=dict(enumerate(LABELS)))


def emissions(model):
    return next(Tagger.load(model).lattices([TEXT])).emissions


@pytest.mark.parametrize(
    "family", [*FAMILIES, "deberta-v2", "mpnet", "electra", "longformer", "gpt2", "llama", "qwen3"]
)
def test_each_family_keeps_its_answers(tmp_path, family):
    theirs, ours = save_ner_model(tmp_path / "theirs", family), tmp_path / "ours"
    save_checkpoint(CrfForTokenClassification.from_backbone(theirs, LABELS), huggingface.load_tokenizer(theirs), ours)
    assert_close(emissions(ours), emissions(theirs))
    before, after = (Tagger.load(model).predict(TEXT) for model in (theirs, ours))
    assert keys(after) == keys(before) != []
    assert [span.score for span in after.entities] == pytest.approx([span.score for span in before.entities], abs=1e-5)


@pytest.mark.slow
def test_modernberts_head_is_trained_saved_exported_and_handed_on(tiny_recipe, tmp_path):
    theirs = save_ner_model(tmp_path / "theirs", "modernbert")
    overrides = tiny_recipe | {"model.backbone": str(theirs), "training.max_steps": 2}
    run = train("demo", output=tmp_path / "run", overrides=overrides).output
    assert not torch.equal(weights(run)["transform.dense.weight"], weights(theirs)["head.dense.weight"])
    assert json.loads((run / "config.json").read_text())["format_version"] == 3
    assert_close(emissions(export(run, tmp_path / "onnx").output), emissions(run), atol=1e-4, rtol=0)
    heir = CrfForTokenClassification.from_backbone(run, LABELS)
    assert torch.equal(heir.transform.dense.weight, weights(run)["transform.dense.weight"])


def test_a_run_that_began_with_other_weights_to_train_goes_on_with_those(tiny_recipe, tmp_path, monkeypatch):
    keys = {"model.backbone": str(save_ner_model(tmp_path / "theirs", "modernbert")), "model.frozen_layers": 1}
    overrides = tiny_recipe | keys | {"training.max_steps": 4}
    with monkeypatch.context() as earlier:
        earlier.setattr(huggingface, "has_head_transform", lambda _: False)
        earlier.setattr("nercrf.training.setup.freeze_layers", lambda *_: None)
        whole = train("demo", output=tmp_path / "whole", overrides=overrides)
        with pytest.raises(TrainingInterrupted):
            train("demo", output=tmp_path / "broken", overrides=overrides, callbacks=[Interrupt(2)])
    monkeypatch.setattr("nercrf.training.setup.freeze_layers", lambda backbone, _: backbone.requires_grad_(False))
    assert_close(weights(train("demo", output=tmp_path / "broken", overrides=overrides, resume=True)), weights(whole))


def test_layers_that_cannot_be_kept_get_a_notice(tmp_path, notices):
    model = AutoModelForTokenClassification.from_pretrained(save_ner_model(tmp_path, "bert"))
    model.adapter = torch.nn.Linear(2, 2)
    assert not huggingface.has_head_transform(model)
    assert "cannot be kept (adapter)" in notices.text
