"""A model that transformers loads with no nercrf."""

from pathlib import Path

import pytest
from tiny import save_backbone
from transformers import pipeline

from nercrf import NercrfError, export, read_corpus, train

TEXTS = [document.text for document in read_corpus("demo", split="train").documents]


@pytest.mark.parametrize("family", ["bert", "roberta"])
@pytest.mark.slow
def test_fitting_brings_the_stock_pipeline_nearer_to_our_answers(
    cli, tiny_recipe, tmp_path, write, monkeypatch, family
):
    keys = {"model.backbone": save_backbone(tmp_path / "bare", family), "model.scheme": "bioes", "training.epochs": 10}
    model = train("demo", output=tmp_path / "run", overrides=tiny_recipe | keys).output
    monkeypatch.setattr("nercrf.exporting.stock._LAYER_RATE", 5e-3)  # That of the tiny recipe.
    result = export(model, tmp_path / "stock", format="transformers", data=write("\n".join(TEXTS)))
    monkeypatch.setattr("nercrf.exporting.stock.fit", lambda *_: None)
    copied = export(model, tmp_path / "copied", format="transformers", data=write("\n".join(TEXTS)))
    assert result.is_agreement
    assert result.pipeline_f1["simple"] > copied.pipeline_f1["simple"]
    stock = pipeline("ner", result.output, aggregation_strategy="simple")
    assert type(stock.model).__module__.startswith("transformers.")
    assert {name[0] for name in stock.model.config.label2id} == {"B", "I", "O"}
    assert "nercrf" not in (result.output / "config.json").read_text()
    printed = cli("export", model, result.output, "--format", "transformers", "--data", "demo", "--overwrite").out
    assert "in nercrf; in the pipeline" in printed


@pytest.mark.parametrize(
    ("keys", "remedy"), [({"model.case_embedding": True}, "model.case_embedding=false"), ({}, "Pass some with --data")]
)
def test_what_a_stock_model_cannot_hold_is_refused(tiny_recipe, tmp_path, keys, remedy):
    model = train("demo", output=tmp_path / "run", overrides=tiny_recipe | keys | {"training.max_steps": 1}).output
    with pytest.raises(NercrfError, match=remedy):
        export(model, tmp_path / "stock", format="transformers")
    assert not (tmp_path / "stock").exists()


def test_a_nested_model_is_refused(tmp_path):
    with pytest.raises(NercrfError, match="cannot hold entities inside entities"):
        export(Path(__file__).parents[1] / "stored/nested-2/checkpoint", tmp_path, format="transformers", data="demo")
