"""Training a tagger on, and joining several seeds."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub import ModelCard
from runs import Interrupt
from tiny import keys, weights

from nercrf import NercrfError, Tagger, calibrate, compare, evaluate, export, read_corpus, train, train_seeds
from nercrf.training.signals import TrainingInterrupted

DOCUMENTS = read_corpus("demo", split="train").documents
TEXTS = [document.text for document in read_corpus("demo", split="test").documents]
FROZEN = {"training.backbone_rate": 0, "training.head_rate": 0, "training.crf_rate": 0, "training.max_steps": 1}


def without(label):
    return [replace(one, entities=[span for span in one.entities if span.label != label]) for one in DOCUMENTS]


@pytest.fixture
def train_on(trained, tiny_recipe, tmp_path):
    def run(data, overrides=(), name="new", **options):
        overrides = tiny_recipe | {"model.backbone": trained, "training.backbone_rate": 1e-3} | dict(overrides)
        return train(train=data, output=tmp_path / name, overrides=overrides, **options)

    return run


def row_of(model, tag):
    return weights(model)["classifier.weight"][Tagger.load(model).engine.labels.index(tag)]


def test_a_type_that_the_new_data_lacks_is_kept(trained, train_on, notices):
    new = train_on(without("PER"), {"training.epochs": 2}, test=without("PER")[:40])
    before, after = (evaluate(model, "demo", split="train").per_type["PER"].f1 for model in (trained, new))
    assert after > before - 0.1 > 0.3
    assert "The data has no PER, so the model keeps that" in notices.text
    assert "PER" not in new.test.per_type
    assert Tagger.load(train_on(without("PER"), FROZEN, "dropped", type_map={"PER": "O"})).types == (
        "LOC",
        "MISC",
        "ORG",
    )


def test_weights_follow_a_new_name_and_a_merged_type_is_gone(trained, train_on):
    new = train_on(
        DOCUMENTS, FROZEN | {"training.second_round": 1}, type_map={"ORG": "LOC", "LOC": "ORG", "MISC": "PER"}
    )
    assert Tagger.load(new).types == ("LOC", "ORG", "PER")
    for old, name in (("ORG", "LOC"), ("LOC", "ORG")):
        assert torch.equal(row_of(new, f"B-{name}"), row_of(trained, f"B-{old}"))
    usual = weights(trained)["classifier.weight"].mean(0)
    torch.testing.assert_close(row_of(new, "B-PER"), row_of(trained, "B-PER") + row_of(trained, "B-MISC") - usual)
    with pytest.raises(NercrfError, match="--map renames 'ORGS'"):
        train_on(DOCUMENTS, name="misspelt", type_map={"ORGS": "O"})


def test_a_new_name_reaches_the_patterns(train_on, write):
    names = write("name,type\nZorbix,ORG\n", "names.csv")
    raw = write("We met Zorbix today.\n" * 3, "raw.txt")
    new = train_on(DOCUMENTS, FROZEN, type_map={"ORG": "FIRM"}, patterns=names, unlabelled=raw)
    assert Tagger.load(new).types == ("FIRM", "LOC", "MISC", "PER")


def test_the_scheme_and_the_context_of_the_old_model_stay(tiny_recipe, train_on, tmp_path, write):
    article = write("-DOCSTART- O\n\n" + "Ada B-PER\nleft O\n\nOslo B-LOC\n\n" * 3)
    overrides = tiny_recipe | {"model.scheme": "bioes"}
    old = train(train=article, validation=article, output=tmp_path / "old", overrides=overrides)
    raw = write("Tom saw Bergen.\n", "raw.txt")
    settings = Tagger.load(train_on(without("LOC"), FROZEN | {"model.backbone": old}, unlabelled=raw)).settings
    assert (settings.scheme, settings.context) == ("bioes", "document")


def test_a_blend_lies_between_the_old_weights_and_the_new_and_resumes_exactly(trained, train_on):
    name, keys = "backbone.encoder.layer.0.output.dense.weight", {"training.blend": 0.25, "training.device": "cpu"}
    plain, blended = (
        weights(train_on(DOCUMENTS, keys | more, str(len(more))))[name] for more in ({"training.blend": 0}, {})
    )
    torch.testing.assert_close(blended, 0.75 * plain + 0.25 * weights(trained)[name])
    keys["training.epochs"] = 2
    whole = train_on(DOCUMENTS, keys, "whole")
    with pytest.raises(TrainingInterrupted):
        train_on(DOCUMENTS, keys, "stopped", callbacks=[Interrupt(whole.loss_curve[-1][0] - 2)])
    assert train_on(DOCUMENTS, keys, "stopped", resume=True).loss_curve[-1] == whole.loss_curve[-1]


@pytest.fixture(scope="module")
def seeds(tmp_path_factory, trained, tiny_recipe):
    overrides = tiny_recipe | {"model.backbone": trained}
    return train_seeds("demo", [1, 2], output=tmp_path_factory.mktemp("seeds"), overrides=overrides)


def test_the_folder_of_seeds_is_the_mean_of_their_crfs(seeds):
    whole, *members = (Tagger.load(model) for model in (seeds, *seeds.runs.values()))
    emissions, *theirs = (next(tagger.lattices(TEXTS[:1])).emissions for tagger in (whole, *members))
    assert np.allclose(emissions, np.mean(theirs, 0), atol=1e-5)
    assert np.allclose(whole.decoder.chain.transitions, np.mean([one.decoder.chain.transitions for one in members], 0))
    assert evaluate(seeds, "demo").f1 == seeds.ensemble.test.f1 > 0.1
    assert whole.settings.temperature == seeds.ensemble.temperature
    assert f"all 2 as one model, validation F1 {100 * seeds.ensemble.validation.f1:.2f}" in str(seeds)


@pytest.mark.slow
def test_an_ensemble_exports_teaches_and_is_calibrated(seeds, tiny_recipe, tmp_path, write):
    expected = list(map(keys, Tagger.load(seeds).predict(TEXTS)))
    assert list(map(keys, Tagger.load(export(seeds, tmp_path / "onnx").output).predict(TEXTS))) == expected
    strict = calibrate(seeds, "demo", tmp_path / "strict", want_precision=0.9)
    assert evaluate(strict, "demo", split="validation").precision == strict.point.precision
    raw = write("\n".join(TEXTS))
    student = train("distil", teacher=seeds, unlabelled=raw, output=tmp_path / "student", overrides=tiny_recipe)
    assert student.distillation["teacher"].megabytes > 1.9 * student.distillation["student"].megabytes
    with pytest.raises(NercrfError, match="an ensemble cannot be trained on"):
        train("demo", output=tmp_path / "on", overrides={"model.backbone": seeds})


def test_two_folders_of_seeds_compare_their_means_also_one_of_an_earlier_release(seeds, tmp_path):
    earlier = shutil.copytree(seeds, tmp_path / "earlier")
    (earlier / "config.json").unlink()
    result = compare(earlier, seeds, "demo")
    assert (result.difference, result.seeds.difference) == (0, 0)
    assert result.seeds.first == seeds.test.each


def test_seeds_never_replace_a_single_model(trained, tiny_recipe):
    before = (trained / "config.json").read_text()
    with pytest.raises(NercrfError, match="holds a single model"):
        train_seeds("demo", [1, 2], output=trained, overrides=tiny_recipe, overwrite=True)
    assert (trained / "config.json").read_text() == before


def test_other_seeds_replace_an_ensemble_only_when_asked(seeds, tiny_recipe, tmp_path):
    folder = shutil.copytree(seeds, tmp_path / "seeds")
    with pytest.raises(NercrfError, match="already holds"):
        train_seeds("demo", [3, 4], output=folder, overrides=tiny_recipe)
    assert not (folder / "seed-3").exists()
    with pytest.raises(TrainingInterrupted):
        train_seeds("demo", [1, 2], output=folder, overrides=tiny_recipe, overwrite=True, callbacks=[Interrupt(1)])
    with pytest.raises(NercrfError):
        Tagger.load(folder)


def test_the_card_says_how_to_load_the_model_and_has_its_scores(trained):
    card = ModelCard.load(Path(trained, "README.md"))
    scores = {result.metric_type: result.metric_value for result in card.data.eval_results}
    assert scores["f1"] == round(json.loads((trained / "results.json").read_text())["test"]["f1"], 4)
    assert all(words in card.text for words in ("pip install", "Tagger.load", "register_with_transformers"))
    assert len(card.text.partition("## Recipe")[2].splitlines()) < 25


def test_a_few_held_out_sentences_do_not_choose_the_epoch_of_a_retraining(trained, tmp_path):
    def run(name, **overrides):
        return train(train=DOCUMENTS, output=tmp_path / name, overrides={"model.backbone": trained} | overrides)

    whole = run("whole")
    one_pass = run("one", **{"training.epochs": 1})
    assert whole.validation.epoch == 1
    assert whole.validation.step >= 3 * one_pass.validation.step
