"""Callbacks, a loss of one's own, and the keys that change how a model is trained and kept."""

import json
import math
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from runs import Interrupt, trainer_for
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tiny import weights

from nercrf import Callback, NercrfError, Tagger, evaluate, read_corpus, train, train_seeds
from nercrf.training.signals import TrainingInterrupted

SENTENCES = read_corpus("demo", split="train").documents


def metrics(result):
    return [json.loads(line) for line in (Path(result) / "metrics.jsonl").read_text().splitlines()]


class Watch(Callback):
    def __init__(self):
        self.steps, self.epochs = [], []

    def after_steps(self, run):
        self.steps.append((run.stage, run.step))
        run.log({"twice": torch.tensor(2 * run.loss)})

    def after_epoch(self, run):
        self.epochs.append(run.validation.per_type["ORG"].recall)
        run.log({"ours/epoch": run.epoch})


def test_a_callback_sees_every_step_and_epoch_and_logs_beside_us(tiny_recipe, tmp_path):
    watch, keys = Watch(), {"training.epochs": 2, "training.tracker": "tensorboard", "training.device": "cpu"}
    result = train("demo", output=tmp_path, callbacks=[watch], overrides=tiny_recipe | keys)
    first, last = metrics(result)
    assert [step for _, step in watch.steps] == list(range(1, last["step"] + 1))
    assert watch.epochs == [line["per_type"]["ORG"]["recall"] for line in (first, last)]
    assert (last["logged"]["ours/epoch"], last["logged"]["twice"] > 0, last["gradient_norm"] > 0) == (2, True, True)
    assert 5e-3 > first["rate"] > last["rate"] > 0
    tracked = set(EventAccumulator(str(tmp_path / "logs")).Reload().Tags()["scalars"])
    assert {"twice", "train/rate", "train/gradient_norm", "validation/ORG/recall", "validation/f1"} <= tracked


@pytest.mark.parametrize("method", ["after_steps", "after_epoch"])
def test_a_stopped_run_is_validated_and_kept(tiny_recipe, tmp_path, method):
    stopping = Callback()
    setattr(stopping, method, lambda run: run.stop())
    result = train("demo", output=tmp_path, callbacks=[stopping], overrides=tiny_recipe | {"training.epochs": 5})
    (line,) = metrics(result)
    assert (result.ending, line["step"] <= 20) == ("a callback asked it to", method == "after_steps")
    assert evaluate(result, "demo", split="validation").f1 == result.validation.f1


def test_every_stage_and_seed_has_the_callbacks_and_the_loss(tiny_recipe, tmp_path):
    watch, losses = Watch(), []
    keys = tiny_recipe | {"training.second_round": 1, "training.max_steps": 2, "training.device": "cpu"}
    options = {"callbacks": [watch], "loss": lambda batch: losses.append(None) or batch.losses}
    train_seeds("default", [1, 2], train=SENTENCES[:60], output=tmp_path, overrides=keys, **options)
    starts = [stage for stage, step in watch.steps if step == 1]
    assert (starts, len(losses)) == (["your labels alone", "all of your labels"] * 2, len(watch.steps))


@pytest.mark.slow
def test_one_process_stops_all(tiny_recipe, tmp_path, write, two_processes):
    keys = tiny_recipe | {"training.device": "cpu"}
    script = f"""
from nercrf import Callback, train
class Stop(Callback):
    def after_steps(self, run):
        if run.step == 3 and not run.is_main_process:
            run.stop("the second said so")
train("demo", output={str(tmp_path / "run")!r}, overrides={keys!r}, callbacks=[Stop()], loss=lambda b: 2 * b.losses)
"""
    two_processes(write(script, "script.py"))
    results = json.loads((tmp_path / "run/results.json").read_text())
    assert (results["validation"]["step"], results["ending"]) == (3, "the second said so")


def word_losses(batch):
    losses = torch.nn.functional.cross_entropy(batch.emissions.transpose(1, 2), batch.labels, reduction="none")
    return batch.losses + losses.sum(1) / batch.mask.sum(1)


class FreezeAWhile(Callback):
    def before_training(self, run):
        run.model.backbone.encoder.requires_grad_(not 2 <= run.step < 4)

    after_steps = before_training


def test_a_run_resumes_exactly_while_a_callback_has_frozen_weights(tiny_recipe, tmp_path):
    def run(name, *callbacks, **options):
        keys = tiny_recipe | {"training.max_steps": 6, "training.device": "cpu"}
        return train("demo", output=tmp_path / name, overrides=keys, callbacks=[FreezeAWhile(), *callbacks], **options)

    with pytest.raises(TrainingInterrupted):
        run("stopped", Interrupt(3))
    torch.testing.assert_close(weights(run("stopped", resume=True)), weights(run("whole")), atol=0, rtol=0)


@pytest.mark.parametrize("pack", [False, True])
def test_a_run_with_its_own_loss_resumes_only_with_one(tiny_recipe, tmp_path, pack):
    keys = {"training.pack": pack, "training.schedule": "cosine", "training.layer_decay": 0.8, "training.device": "cpu"}
    keys["training.max_steps"] = 8

    def run(name, **options):
        return train("demo", output=tmp_path / name, overrides=tiny_recipe | keys, **options)

    whole, usual = run("whole", loss=word_losses), run("usual")
    assert whole.validation.loss > usual.validation.loss
    with pytest.raises(TrainingInterrupted):
        run("stopped", loss=word_losses, callbacks=[Interrupt(3)])
    with pytest.raises(NercrfError, match="cannot resume without the loss of your own"):
        run("stopped", resume=True)
    with pytest.raises(NercrfError, match="the run began without"):
        run("usual", resume=True, loss=word_losses)
    torch.testing.assert_close(weights(run("stopped", resume=True, loss=word_losses)), weights(whole), atol=0, rtol=0)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"loss": lambda batch: batch.losses.sum()}, NercrfError, r"one value for each sentence.*the shape \(\)"),
        ({"loss": lambda batch: batch.losses.detach()}, NercrfError, "has no gradient"),
        ({"loss": lambda batch: Path("absent").read_text()}, FileNotFoundError, "absent"),
        ({"callbacks": [Watch]}, TypeError, "an instance of a subclass"),
    ],
)
def test_mistakes_in_a_loss_or_a_callback(tiny_recipe, tmp_path, options, error, message):
    with pytest.raises(error, match=message):
        train("demo", output=tmp_path, overrides=tiny_recipe, **options)


def test_the_loss_is_float32_under_bf16(tiny_recipe):
    def product(batch):
        assert (batch.losses @ batch.losses).dtype == batch.emissions.dtype == torch.float32
        return batch.losses

    trainer = trainer_for(tiny_recipe | {"training.precision": "bf16"}, product)
    trainer.take_step(next(trainer.plan.epoch(0)))
    trainer.read_results()
    assert trainer.run.loss > 0


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        ("linear", [0.5, 1, 1, 0.75, 0.5, 0.25]),
        ("cosine", [0.5, 1, 1, (1 + math.sqrt(0.5)) / 2, 0.5, (1 - math.sqrt(0.5)) / 2]),
        ("constant", [0.5, 1, 1, 1, 1, 1]),
    ],
)
def test_schedules_and_rates_by_layer(tiny_recipe, schedule, expected):
    keys = {"training.schedule": schedule, "training.max_steps": 6, "training.warmup": 0.3, "training.layer_decay": 0.5}
    trainer = trainer_for(tiny_recipe | keys)
    names = {weight: name for name, weight in trainer.run.model.named_parameters()}
    rates = []
    for planned, _ in zip(trainer.plan.epoch(0), expected, strict=False):
        trainer.take_step(planned)
        groups = trainer.optimizer.param_groups
        rates.append({names[weight]: group["lr"] / 5e-3 for group in groups for weight in group["params"]})
    assert [step["backbone.encoder.layer.1.output.dense.weight"] for step in rates] == pytest.approx(expected)
    lower = ["backbone.encoder.layer.0.output.dense.weight", "backbone.embeddings.word_embeddings.weight"]
    assert [rates[1][name] for name in (*lower, "classifier.weight")] == pytest.approx([0.5, 0.25, 1])


def test_the_epoch_with_the_best_recall_of_one_type_is_kept(trained, tiny_recipe, tmp_path):
    class FindsTooMuchAtFirst(Callback):
        def after_steps(self, run):
            with torch.no_grad():
                run.model.classifier.bias[run.model.config.label2id["B-ORG"]] = 5 if run.epoch == 0 else -50

    keys = {"model.backbone": str(trained), "training.epochs": 3, "training.backbone_rate": 0, "training.patience": 1}
    keys |= {"training.head_rate": 0, "training.keep_by": "ORG.recall"}
    result = train("demo", output=tmp_path, callbacks=[FindsTooMuchAtFirst()], overrides=tiny_recipe | keys)
    first, second = metrics(result)
    assert (result.validation.epoch, first["f1"] < second["f1"]) == (1, True)
    assert evaluate(result, "demo", split="validation").per_type["ORG"].recall == first["per_type"]["ORG"]["recall"] > 0
    assert "ORG.recall had not risen" in result.ending
    assert "for the best validation ORG.recall" in (tmp_path / "README.md").read_text()


@pytest.mark.parametrize(
    ("value", "message"), [("ORGS.f1", "no ORGS. Did you mean 'ORG'"), ("loss", "as in ORG.recall")]
)
def test_an_unknown_figure_to_keep_by_is_refused(tiny_recipe, tmp_path, value, message):
    with pytest.raises(NercrfError, match=message):
        train("demo", output=tmp_path, overrides=tiny_recipe | {"training.keep_by": value})


@pytest.mark.parametrize("recipe", ["default", "nested"])
def test_epochs_are_passes(cli, backbone, write, tmp_path, recipe):
    data = write("".join(f"Ada B-PER\nsaw O\n{number} O\n\n" for number in range(100)))
    steps = []
    for epochs, passes in ((1, "1 pass in"), (4, "4 passes in")):
        output = tmp_path / str(epochs)
        result = cli("train", recipe, "--train", data, "--backbone", backbone, "--epochs", epochs, "--output", output)
        assert passes in result.err
        steps.append(metrics(output)[-1]["step"])
    assert steps[1] == 4 * steps[0]


@pytest.mark.slow
def test_a_script_shows_the_plan_and_ends_quietly_on_ctrl_c(tiny_recipe, tmp_path):
    script = (
        "from runs import Interrupt\nfrom nercrf import train\n"
        f"train('demo', output={str(tmp_path)!r}, overrides={tiny_recipe!r}, callbacks=[Interrupt(2)])"
    )
    ended = subprocess.run(
        [sys.executable, "-c", script], cwd=Path(__file__).parents[1], capture_output=True, text=True
    )
    assert (ended.returncode, "1 pass in" in ended.stderr) == (128 + signal.SIGINT, True)
    assert ended.stderr.endswith("run it again with resume=True.\n")
    result = train("demo", output=tmp_path, overrides=tiny_recipe, resume=True)
    assert (len(str(result).splitlines()), len(repr(result.validation)) < 120) == (1, True)


def test_a_backbone_whose_tokenizer_is_only_in_python(tiny_recipe, tmp_path, write, cli):
    from tiny import save_backbone
    from transformers import BertweetTokenizer

    letters = sorted({character for document in SENTENCES for character in document.text} - {" ", "\n"})
    pieces = [*letters, *(f"{letter}@@" for letter in letters), "th@@", "the"]
    vocabulary = write("".join(f"{piece} 1\n" for piece in pieces), "vocab.txt")
    merges = write("t h 9\nth e</w> 8\n", "bpe.codes")
    bare = save_backbone(tmp_path / "bare", "roberta")
    for path in bare.glob("tokenizer*"):
        path.unlink()
    tokenizer = BertweetTokenizer(str(vocabulary), str(merges))
    tokenizer.save_pretrained(bare)
    (bare / "bpe.codes").write_bytes(merges.read_bytes())
    keys = tiny_recipe | {"model.backbone": str(bare), "training.epochs": 6}
    result = train("demo", output=tmp_path / "run", overrides=keys)
    assert Tagger.load(result).encoder.encode(["the"]).ids.tolist() == tokenizer.convert_tokens_to_ids(["the"])
    assert evaluate(result, "demo", split="validation").f1 == result.validation.f1
    assert "runs only in transformers" in cli("export", result.output, tmp_path / "onnx").err
