"""Runs that stop and go on, and runs of several processes."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from first_gradients import first_gradients
from safetensors.torch import load_file
from tiny import corpus, flags, weights

from nercrf import NercrfError, train
from nercrf.training import resume

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(("signal_number", "save_every"), [(signal.SIGKILL, 7), (signal.SIGTERM, None)])
@pytest.mark.slow
def test_a_resumed_run_ends_with_the_same_bits(tiny_recipe, tmp_path, signal_number, save_every):
    overrides, folder = (
        tiny_recipe | {"training.epochs": 4, "training.save_every": save_every, "training.backward_variance": 0.05},
        tmp_path / "broken",
    )
    with subprocess.Popen(
        [sys.executable, "-m", "nercrf", "train", "demo", "--output", folder, *flags(overrides)],
        stderr=subprocess.DEVNULL,
    ) as process:
        while process.poll() is None and not (folder / "metrics.jsonl").exists():
            time.sleep(0.01)
        process.send_signal(signal_number)
    assert (process.returncode, (folder / resume.STATE_FILE).is_file()) in ((-9, True), (143, True))
    with pytest.raises(NercrfError, match=r"training.epochs \(from 4 to 5\)"):
        train("demo", output=folder, overrides=overrides | {"training.epochs": 5}, resume=True)
    with pytest.raises(NercrfError, match="the validation data"):
        train("demo", validation=corpus("B-PER O O O B-LOC O"), output=folder, overrides=overrides, resume=True)
    resumed, unbroken = (
        train(folder / "recipe.yaml", output=folder, resume=True),
        train("demo", output=tmp_path / "whole", overrides=overrides),
    )
    torch.testing.assert_close(weights(resumed), weights(unbroken), atol=0, rtol=0)
    assert train("demo", output=folder, overrides=overrides, resume=True).validation == resumed.validation
    with pytest.raises(NercrfError, match="the validation data"):
        train("demo", validation=corpus("B-PER O O O B-LOC O"), output=folder, overrides=overrides, resume=True)


@pytest.mark.slow
def test_two_processes_train_and_score_as_one(tiny_recipe, tmp_path, write, two_processes):
    validation = write(
        "".join(f"{name} B-LOC\nis O\nnear O\n\n" for name in ("London", "Paris", "Oslo", "Rome", "Bath"))
    )
    overrides = tiny_recipe | {"training.device": "cpu", "training.batch_pieces": 300}
    two_processes(
        ROOT / "tests/training/first_gradients.py",
        tmp_path / "gradients",
        "demo",
        "--validation",
        validation,
        "--output",
        tmp_path / "two",
        *flags(overrides),
    )
    with first_gradients() as gradients:
        one = train(
            "demo", validation=validation, output=tmp_path / "one", overrides=overrides | {"training.accumulation": 2}
        )
    torch.testing.assert_close(load_file(tmp_path / "gradients"), gradients, atol=1e-6, rtol=1e-4)
    assert gradients["classifier.weight"].any()
    two = json.loads((tmp_path / "two/results.json").read_text())["validation"]
    assert (two["support"], two["f1"], two["loss"]) == (
        5,
        one.validation.f1,
        pytest.approx(one.validation.loss, rel=1e-4),
    )
    torch.testing.assert_close(
        weights(tmp_path / "two")["crf.transitions"], weights(one)["crf.transitions"], atol=1e-4, rtol=0
    )


def test_a_finished_run_is_resumed_with_care(tiny_recipe, tmp_path, write):
    data, other = (
        write("Ada B-PER\nleft O\n\nBo B-PER\n", "a.conll"),
        write("Ada B-PER\n\nDi B-PER\n\nCy B-PER\n\nBo B-PER\n", "b.conll"),
    )

    def run(types, test, **options):
        overrides = tiny_recipe | {"data.train": [{"path": str(data), "types": types}], "data.validation": str(data)}
        return train("default", test=test, output=tmp_path / "run", overrides=overrides, **options)

    assert [run(["PER"], data).test.support, run(["PER"], other, resume=True).test.support] == [2, 3]
    with pytest.raises(NercrfError, match=r"this changed: the types of data\.train"):
        run(["PER", "LOC"], data, resume=True)
    write('{"version": 99}', "run/results.json")
    with pytest.raises(NercrfError, match=r"results\.json: .*version 99"):
        run(["PER"], data, resume=True)
