"""What release d0c3501 stored, and a program written against it. Nothing in release-1/ is ever made again."""

import json
import shutil
from pathlib import Path

import pytest
import torch
import yaml
from safetensors.torch import load_file

from nercrf import NercrfError, train
from nercrf.trainer.loop import Trainer
from nercrf.training.recipe_file import flattened, load_recipe

STORED = Path(__file__).with_name("release-1")
TRAINING_FILES = ["train.conll", "train.jsonl", "train.conll"]


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "stored"))


def assert_holds(now, then, tolerance=1e-4, path=""):
    """A later release may add keys."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now[key], value, tolerance, f"{path}/{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), path
        for index, (one, other) in enumerate(zip(now, then, strict=True)):
            assert_holds(one, other, tolerance, f"{path}/{index}")
    else:
        assert now == (pytest.approx(then, abs=tolerance) if isinstance(then, float) else then), path


def records(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def losses(folder):
    return [epoch["loss"] for epoch in records(f"{folder}/metrics.jsonl")]


def test_the_program_prints_what_it_did(stored, python):
    now, then = json.loads(python("program.py")), json.loads(Path("program.json").read_text())
    # Which way an activation rounds to int8 depends on the processor.
    for one, other in zip(now["export-int8"], then.pop("export-int8"), strict=True):
        assert_holds(one["entities"], other["entities"], tolerance=0.02)
    assert_holds(now, then)


def test_a_stopped_run_whose_data_now_reads_differently_keeps_its_state(stored, notices, monkeypatch):
    saved, first = load_file("stopped/resume.state"), {}
    take_step = Trainer.take_step

    def recording(loop, *arguments):
        moments = loop.optimizer.state_dict()["state"][0]["exp_avg"]
        first.setdefault("state", (loop.run.model.classifier.weight.detach().clone(), moments.clone()))
        take_step(loop, *arguments)

    monkeypatch.setattr(Trainer, "take_step", recording)
    options = {"output": "stopped", "overrides": {"training.gpu_batch_pieces": 2048}, "resume": True}
    with pytest.raises(NercrfError, match="this changed: the train data"):
        train("stopped/recipe.yaml", train=TRAINING_FILES[:1], validation="dev.conll", **options)
    train("stopped/recipe.yaml", **options)
    torch.testing.assert_close(first["state"], (saved["weight/classifier.weight"], saved["optimizer/0/exp_avg"]))
    assert "reads the run's data differently" in notices.text
    assert (len(losses("stopped")), losses("stopped")[0]) == (3, pytest.approx(losses("checkpoint")[0]))


def test_a_stored_recipe_keeps_its_values(stored):
    then = dict(flattened(yaml.safe_load(Path("recipe.yaml").read_text())))
    now = dict(flattened(load_recipe("recipe.yaml").model_dump(mode="json")))
    retired = ["data.read.ignore_labels", "data.read.error_rows", "partial.ratio_margin", "partial.ratio_weight"]
    assert [key for key in then if now.get(key) != then[key]] == retired


def test_the_finished_run_is_still_finished(stored):
    before = Path("checkpoint/results.json").read_text()
    result = train("checkpoint/recipe.yaml", output="checkpoint", resume=True)
    assert result.validation.to_dict().items() >= json.loads(before)["validation"].items()
    assert Path("checkpoint/results.json").read_text() == before


def test_the_partial_output_is_continued(stored, cli):
    result = cli("predict", "checkpoint", "--input", "texts.jsonl", "--output", "bulk/out.jsonl", "--resume")
    assert (result.code, "Resuming after 3 records" in result.err) == (0, True)
    assert_holds(records("bulk/out.jsonl"), records("bulk/whole.jsonl"))
