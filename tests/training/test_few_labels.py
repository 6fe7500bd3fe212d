"""What `default` chooses, its two rounds, and the estimate that it gives."""

import json
import re

import pytest
import torch
import yaml
from runs import Interrupt
from samples import lines
from tiny import mentions, weights
from transformers import BertConfig

from nercrf import Tagger, train
from nercrf.evaluation.calibration import steadied
from nercrf.trainer.loop import Trainer
from nercrf.training.labels.splits import load_splits
from nercrf.training.recipe_file import load_recipe
from nercrf.training.signals import TrainingInterrupted

ENGLISH = "{} walked to the market in the morning, and bought some bread for the {} children."
GERMAN = "{} ging am Morgen über die Brücke zum Markt und kaufte Brot für die {} Kinder."
CHINESE = "{}今天早上去了市场，给孩子们买了{}个面包和一些水果。"
TWO_ROUNDS = {"training.second_round": 1.0, "training.min_steps": 30, "data.holdout": 0.2}


def records(template, count, names=("Ada", "Tom")):
    named = ((names[number % len(names)], number) for number in range(count))
    return [{"text": template.format(name, number), "label": [[0, len(name), "PER"]]} for name, number in named]


@pytest.fixture
def chosen(monkeypatch):
    def sizes(name):
        is_large, is_small = "large" in name, "distil" in name
        return BertConfig(num_hidden_layers=24 if is_large else 6 if is_small else 12, hidden_size=768 + 256 * is_large)

    monkeypatch.setattr("nercrf.model.huggingface.load_config", sizes)

    def chosen(rows, device="cpu", weak=None, **keys):
        monkeypatch.setattr("nercrf.model.precision.choose_device", lambda *_: torch.device(device))
        overrides = {key.replace("__", "."): value for key, value in keys.items()}
        return load_splits(load_recipe("default", overrides), {"train": rows} | ({"weak": weak} if weak else {})).recipe

    return chosen


@pytest.mark.parametrize(
    ("template", "count", "device", "backbone"),
    [
        (ENGLISH, 100, "cpu", "FacebookAI/roberta-large"),
        (ENGLISH, 2500, "cpu", "FacebookAI/roberta-base"),
        (ENGLISH, 9000, "cpu", "distilbert/distilroberta-base"),
        (ENGLISH, 100, "cuda", "FacebookAI/roberta-large"),
        (GERMAN, 100, "cpu", "FacebookAI/xlm-roberta-base"),
        (CHINESE, 100, "cpu", "FacebookAI/xlm-roberta-base"),
        (CHINESE, 100, "cuda", "FacebookAI/xlm-roberta-large"),
    ],
)
def test_the_backbone_suits_the_language_the_size_and_the_device(chosen, notices, template, count, device, backbone):
    assert chosen(records(template, count), device).model.backbone == backbone
    assert (f"Backbone: {backbone}, since" in notices.text, "will take about" in notices.text) == (
        True,
        device == "cpu",
    )


@pytest.mark.parametrize(
    ("keys", "size", "layers", "frozen"),
    [
        ({}, "large", 18, 6),
        ({"model__layers": 12}, "large", 12, 4),
        ({"model__frozen_layers": 0}, "large", 18, 0),
        ({"model__backbone": "FacebookAI/roberta-large"}, "large", None, 0),
        ({"model__freeze_embeddings": False}, "base", None, 0),
        ({"training__max_steps": 150}, "base", None, 0),
    ],
)
def test_a_cpu_trains_part_of_a_large_backbone(chosen, keys, size, layers, frozen):
    model = chosen(records(ENGLISH, 100), **keys).model
    assert (model.backbone, model.layers, model.frozen_layers) == (f"FacebookAI/roberta-{size}", layers, frozen)


@pytest.mark.parametrize("keys", [{"training__min_steps": 100}, {"training__accumulation": 4}])
def test_a_key_that_asks_for_no_more_work_makes_the_run_no_longer(chosen, notices, keys):
    chosen(records(ENGLISH, 1500))
    chosen(records(ENGLISH, 1500), **keys)
    usual, changed = map(int, re.findall(r"will take about (\d+) min", notices.text))
    assert changed <= 1.3 * usual


def test_the_last_stage_reads_every_label_however_short_the_first(tiny_recipe, tmp_path, monkeypatch):
    read, take_step = set(), Trainer.take_step

    def recorded(trainer, step):
        if trainer.settings.length.reads_all:
            read.update(window.document for batch in step.batches for row in batch for window in row)
        take_step(trainer, step)

    monkeypatch.setattr(Trainer, "take_step", recorded)
    keys = tiny_recipe | TWO_ROUNDS | {"training.max_steps": 1, "training.batch_pieces": 128}
    train("default", train=records(ENGLISH, 20), output=tmp_path, overrides=keys)
    assert len(read) == 20


@pytest.mark.parametrize(
    ("template", "named", "keys", "epochs", "copies"),
    [
        (ENGLISH, 2400, {}, 2, 0),
        (ENGLISH, 1600, {}, 1, 3),
        (ENGLISH, 1600, {"device": "cuda"}, 2, 3),
        (ENGLISH, 1600, {"training__epochs": 3}, 3, 0),
        (ENGLISH, 1600, {"distil__swapped_copies": 0}, 2, 0),
        (GERMAN, 1600, {}, 1, 0),
    ],
)
def test_where_entities_are_sparse_copies_take_the_place_of_every_second_epoch(
    chosen, template, named, keys, epochs, copies
):
    rows = records(template, 4000)
    recipe = chosen(rows[:named] + [row | {"label": []} for row in rows[named:]], **keys)
    assert (recipe.training.epochs, recipe.distil.swapped_copies) == (epochs, copies)


@pytest.mark.parametrize(
    ("template", "count", "backbone"),
    [(ENGLISH, 5000, "roberta-large"), (ENGLISH, 9000, "roberta-base"), (GERMAN, 500, "xlm-roberta-base")],
)
def test_the_backbone_suits_the_weak_text_too(chosen, template, count, backbone):
    assert chosen(records(ENGLISH, 100), weak=records(template, count)).model.backbone == f"FacebookAI/{backbone}"


def test_a_key_that_the_user_sets_stands(chosen):
    recipe = chosen(records(GERMAN, 100), model__backbone="mine", training__epochs=7, training__backbone_rate=1e-3)
    assert (recipe.model.backbone, recipe.training.epochs, recipe.training.backbone_rate) == ("mine", 7, 1e-3)
    assert recipe.training.max_steps is None


def test_nested_spans_are_learnt(chosen):
    rows = [{"text": f"Bank of Oslo {n}", "label": [[0, 12, "ORG"], [8, 12, "LOC"]]} for n in range(30)]
    assert (chosen(rows).model.nested, chosen(rows, model__nested=False).model.nested) == (True, False)


def test_the_choices_are_written_and_the_run_resumes_by_them(backbone, write, tmp_path):
    options = {"train": write(lines(records(ENGLISH, 20)), "few.jsonl"), "output": tmp_path / "run"}
    overrides = {"model.backbone": str(backbone), "training.min_steps": 2}
    first = train("default", overrides=overrides, **options)
    written = yaml.safe_load((first.output / "recipe.yaml").read_text())
    assert (written["adapt"], written["training"]["second_round"], written["data"]["holdout"]) == (False, 1.5, 0.2)
    assert train("default", overrides=overrides, resume=True, **options).to_dict() == first.to_dict()


def test_the_final_model_learns_the_labels_that_were_held_out(tiny_recipe, tmp_path):
    names = ["Ada", "Tom", "London", "Oslo", "music"]
    rows = [{"text": f"we saw {name}", "label": [[7, 7 + len(name), name.upper()]]} for name in names]
    result = train(
        "default", train=rows, output=tmp_path, overrides=tiny_recipe | TWO_ROUNDS | {"training.min_steps": 60}
    )
    tagged = Tagger.load(result).predict([row["text"] for row in rows])
    assert mentions(tagged) == [(name, name.upper()) for name in names]
    estimate = json.loads((tmp_path / "results.json").read_text())["estimated_f1"]
    assert (estimate["f1"], estimate["entities"], len(estimate["scarce_types"])) == (0, 3, 5)
    assert "Too few examples of" in (tmp_path / "report.html").read_text()
    assert not (tmp_path / ".first-round").exists()


def test_a_few_right_answers_leave_a_wide_interval(tiny_recipe, tmp_path):
    result = train("default", train=records(ENGLISH, 50), output=tmp_path, overrides=tiny_recipe | TWO_ROUNDS)
    estimate = result.estimated_f1
    assert (estimate.f1, list(estimate.interval)) == (1, [pytest.approx(1 - 3 / estimate.entities), 1])
    assert 3 < estimate.entities < 15


@pytest.mark.parametrize(("entities", "expected"), [(0, 1.5), (150, 3.0), (10**6, 6.0)])
def test_a_temperature_is_trusted_as_far_as_there_were_entities_to_fit_it(entities, expected):
    assert steadied(6.0, entities) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("stop_at", [3, 36])
def test_a_run_resumes_in_either_round(tiny_recipe, tmp_path, monkeypatch, stop_at):
    def run(name, **options):
        overrides = tiny_recipe | TWO_ROUNDS | {"model.shared_head": True, "model.frozen_layers": 1}
        return train("default", train=records(ENGLISH, 20), output=tmp_path / name, overrides=overrides, **options)

    whole, interrupt = run("whole"), Interrupt(stop_at)
    with pytest.raises(TrainingInterrupted):
        run("stopped", callbacks=[interrupt])
    resumed = run("stopped", resume=True, callbacks=[interrupt])
    torch.testing.assert_close(weights(resumed), weights(whole), atol=0, rtol=0)
    assert interrupt.taken == 60


def test_the_time_counts_copies_only_of_the_text_that_has_names(chosen, notices):
    named = records(ENGLISH, 4000)
    for rows in (named, named[:400] + [row | {"label": []} for row in named[400:]]):
        chosen(rows, distil__swapped_copies=9)
    dense, sparse = map(int, re.findall(r"will take about (\d+) min", notices.text))
    assert sparse / dense == pytest.approx(0.19, abs=0.03)
