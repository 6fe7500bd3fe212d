import json
from pathlib import Path

import pytest
import torch
from tiny import flags, weights

from nercrf import Document, NercrfError, Span, Tagger, evaluate, read_corpus, train
from nercrf.trainer.step import Objective
from nercrf.training import resume
from nercrf.training.labels.word_rule import choose_word_rule
from nercrf.training.recipe_file import load_recipe

ROOT = Path(__file__).parents[2]


def test_the_output_is_the_best_model_with_its_records(trained):
    epochs = [json.loads(line) for line in (trained / "metrics.jsonl").read_text().splitlines()]
    assert (len(epochs), epochs[-1]["loss"] < epochs[0]["loss"] / 2) == (10, True)
    assert evaluate(trained, "demo", split="validation").f1 == max(epoch["f1"] for epoch in epochs) > 0.1
    assert load_recipe(trained / "recipe.yaml").training.epochs == 10
    assert Tagger.load(trained).settings.temperature != 1
    card = (trained / "README.md").read_text()
    assert ("train.jsonl" in card, "| test |" in card, str(trained.parent) in card) == (True, True, False)
    assert not (trained / resume.STATE_FILE).exists()


def test_an_earlier_run_is_overwritten_only_when_asked(tiny_recipe, tmp_path):
    options = {"output": tmp_path, "overrides": tiny_recipe | {"training.max_steps": 3}}
    first = {name: tensor.clone() for name, tensor in weights(train("demo", **options)).items()}
    with pytest.raises(NercrfError, match="--overwrite"):
        train("demo", **options)
    torch.testing.assert_close(weights(train("demo", **options, overwrite=True)), first, atol=0, rtol=0)
    options["overrides"]["seed"] = 2
    assert not torch.equal(
        weights(train("demo", **options, overwrite=True))["crf.transitions"], first["crf.transitions"]
    )


def test_bf16_can_be_forced_and_keeps_float32_weights(tiny_recipe, tmp_path, notices, monkeypatch):
    monkeypatch.setattr("nercrf.model.precision.has_native_bf16", lambda device: False)
    seen, forward = set(), Objective.forward
    monkeypatch.setattr(
        Objective,
        "forward",
        lambda self, *given: seen.add(torch.is_autocast_enabled(self.model.device.type)) or forward(self, *given),
    )
    train(
        "demo",
        output=tmp_path,
        overrides=tiny_recipe | {"training.max_steps": 2, "training.precision": "bf16"},
    )
    assert (seen, {tensor.dtype for tensor in weights(tmp_path).values()}) == ({True}, {torch.float32})
    assert "no native bf16" in notices.text
    train("demo", output=tmp_path / "auto", overrides=tiny_recipe | {"training.max_steps": 1})
    assert "in fp32" in notices.text


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        (None, "not finite at step"),
        (torch.OutOfMemoryError(), "Lower training.batch_pieces"),
        (RuntimeError("MPS backend out of memory"), "Lower training.batch_pieces"),
    ],
)
def test_failures_say_what_to_do(tiny_recipe, tmp_path, monkeypatch, failure, message):
    def fail(*_):
        raise failure

    if failure:
        monkeypatch.setattr(Objective, "forward", fail)
    with pytest.raises(NercrfError, match=message):
        train("demo", output=tmp_path, overrides=tiny_recipe | {"training.backbone_rate": 1e30})


def test_a_full_disk_says_what_to_do(tiny_recipe, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left")

    monkeypatch.setattr("nercrf.training.validation.save_checkpoint", fail)
    with pytest.raises(NercrfError, match="make room"):
        train("demo", output=tmp_path, overrides=tiny_recipe | {"training.max_steps": 1})


def test_early_stopping_and_the_softmax_head(trained, tmp_path):
    frozen = {
        "training.backbone_rate": 0,
        "training.head_rate": 0,
        "training.epochs": 9,
        "training.patience": 2,
        "model.head": "softmax",
    }
    train("demo", output=tmp_path, overrides=frozen | {"model.backbone": str(trained)})
    assert len((tmp_path / "metrics.jsonl").read_text().splitlines()) == 3
    assert not weights(tmp_path)["crf.transitions"].any()


def test_default_holds_out_and_runs_its_least_steps(tiny_recipe, tmp_path, write, cli):
    path = write("-DOCSTART- O\n\n" + "".join(f"Ada B-PER\nsaw O\n{number} O\n\n" for number in range(30)))
    result = cli(
        "train",
        "default",
        "--train",
        path,
        "--output",
        tmp_path / "run",
        *flags(tiny_recipe | {"training.min_steps": 20}),
    )
    best = json.loads((tmp_path / "run/results.json").read_text())["validation"]
    assert (result.code, "3 of the 30 training sentences are held out" in result.err) == (0, True)
    assert (best["support"], best["f1"], best["step"] >= 20) == (3, 1, True)


def test_segmentation_returns_the_words_of_raw_text(tiny_recipe, tmp_path, write):
    path = write("李明\tB-PER\n住\tO\n在\tO\n北京\tB-LOC\n。\tO\n\n" * 6)
    result = train(
        "segment-zh",
        train=path,
        validation=path,
        output=tmp_path / "run",
        overrides=tiny_recipe | {"training.min_steps": 40},
    )
    tagger = Tagger.load(result.output)
    assert tagger.engine.labels == ["B", "M", "E", "S"]
    assert [span.text for span in tagger.predict("李明住在北京。").entities] == [
        "李明",
        "住",
        "在",
        "北京",
        "。",
    ]
    assert evaluate(tagger, path).support == 30


def test_raw_text_is_split_as_the_training_data_is():
    assert choose_word_rule([Document.from_words(["a", "well-known", "gene"])]) == "standard"
    assert choose_word_rule([Document.from_words(["a", "well", "-", "known", "gene"])]) == "split-hyphens"
    assert choose_word_rule(read_corpus([Document("pro-Ada rally", [Span(4, 7, "PER")])]).documents) == "split-hyphens"
