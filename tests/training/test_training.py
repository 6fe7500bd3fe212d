import json
import re
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from first_gradients import first_gradients
from safetensors.torch import load_file
from tiny import LABELS, flags, tokenizer_json, weights

from nercrf import Document, NercrfError, Span, Tagger, TagSet, evaluate, read_corpus, train
from nercrf.text.pieces import PieceEncoder
from nercrf.text.windows import whole_window
from nercrf.training import resume
from nercrf.training.cpu_dropout import CpuDropout
from nercrf.training.data import choose_word_rule
from nercrf.training.examples import TrainingSet
from nercrf.training.objective import Objective
from nercrf.training.plan import Plan
from nercrf.training.recipe import Recipe
from nercrf.training.recipe_file import flattened, load_recipe, shipped_recipes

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
    first = {name: own.clone() for name, own in weights(train("demo", **options)).items()}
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
    assert (seen, {own.dtype for own in weights(tmp_path).values()}) == ({True}, {torch.float32})
    assert "no native bf16" in notices.text
    train("demo", output=tmp_path / "auto", overrides=tiny_recipe | {"training.max_steps": 1})
    assert "in fp32" in notices.text


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        (None, "not finite at step"),
        (torch.OutOfMemoryError(), "Lower training.batch_pieces"),
        (OSError(28, "No space left"), "make room"),
    ],
)
def test_failures_say_what_to_do(tiny_recipe, tmp_path, monkeypatch, failure, message):
    def fail(*_):
        raise failure

    if failure:
        monkeypatch.setattr(Objective, "forward", fail)
    with pytest.raises(NercrfError, match=message):
        train("demo", output=tmp_path, overrides=tiny_recipe | {"training.backbone_rate": 1e30})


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


@pytest.mark.parametrize(
    ("content", "assignment", "message"),
    [
        (
            "seed: 1\ntraining:\n  epoch: 3\n",
            None,
            "line 3: unknown key 'training.epoch'. Did you mean 'training.epochs'",
        ),
        ("epochs: 3\n", None, "Did you mean 'training.epochs'"),
        ("training:\n  epochs: 0\n", None, "line 2: training.epochs = 0: .*greater than"),
        ("seed: 1\nseed: 2\n", None, "line 2: 'seed' is already set"),
        ("model: [\n", None, "not valid YAML"),
        ("version: 2\n", None, "version"),
        ("", "modle.backbone=x", "--set: unknown key 'modle'. Did you mean 'model'"),
        ("", "data.read.seperator=x", "Did you mean 'data.read.separator'"),
        ("", "training.learning_rate=1e-4", "_rate"),
        ("", "seed", "key=value"),
        ("", "seed=1", "no training data"),
    ],
)
def test_recipe_errors(write, cli, tmp_path, content, assignment, message):
    result = cli(
        "train",
        write(content, "recipe.yaml"),
        "--output",
        tmp_path / "run",
        *(["--set", assignment] if assignment else []),
    )
    assert result.code == 2
    assert re.search(message, result.err)


def test_shipped_recipes_load_and_every_key_is_documented():
    assert {"demo", "default", "conll2003", "conll2003-cpu", "segment-zh"} <= {
        name for name in shipped_recipes() if load_recipe(name)
    }
    manual = (ROOT / "docs/training.md").read_text()
    assert [
        key
        for key, _ in flattened(Recipe().model_dump())
        if f"`{key}`" not in manual and not key.startswith("data.read.")
    ] == []


def training_set(documents, window=16, labels=LABELS, **options):
    return TrainingSet(
        documents,
        TagSet.from_names(labels),
        PieceEncoder(tokenizer_json("wordpiece"), window),
        "standard",
        **options,
    )


def test_every_word_is_trained_once_on_its_first_piece():
    demo = read_corpus("demo", split="test").documents
    long_name = Document("see " + "Ada " * 40, [Span(4, 163, "PER")])
    examples = training_set(
        [*(replace(own, entities=[s for s in own.entities if s.label != "MISC"]) for own in demo), long_name]
    )
    plan, trained = Plan(examples, load_recipe({"training": {"batch_pieces": 64}})), []
    for (windows,) in plan.epoch(0):
        batch, targets = examples.batch(windows)
        kept = targets.labels != -100
        assert batch.input_ids.size <= 64
        assert examples.tag_set.constraints.start[targets.labels[:, 0]].all()
        trained += zip(
            batch.input_ids.flatten()[targets.positions[kept]].tolist(),
            targets.labels[kept].tolist(),
            strict=True,
        )
    whole = [whole_window(index, own, 0, len(own.starts) - 1) for index, own in enumerate(examples.pieces)]
    firsts = [piece for own in examples.pieces for piece in own.ids[own.starts[:-1]].tolist()]
    expected = zip(firsts, examples.chains(whole).best_paths().tolist(), strict=True)
    assert sorted(trained) == sorted(expected)
    assert len(trained) == sum(len(own.words) for own in demo) + 41
    assert plan.epoch(0) != plan.epoch(1)


@pytest.mark.parametrize(
    ("changes", "all_marked", "expected"),
    [
        ({}, True, ["B-PER", "O", "O"]),
        ({"unlabelled": [(8, 12)]}, True, ["B-PER", "O", "O B-PER I-PER B-LOC I-LOC"]),
        ({"annotated_types": frozenset(["PER"])}, True, ["B-PER", "O B-LOC I-LOC", "O B-LOC I-LOC"]),
        ({}, False, ["B-PER", "O B-PER B-LOC I-LOC", "O B-PER I-PER B-LOC I-LOC"]),
    ],
)
def test_what_unfinished_annotation_allows(changes, all_marked, expected):
    examples = training_set(
        [Document("Ada saw Oslo", [Span(0, 3, "PER")], **changes)],
        labels=LABELS[:5],
        all_mentions_marked=all_marked,
    )
    assert [
        " ".join(name for name, on in zip(LABELS, row, strict=False) if on)
        for row in examples.chains([whole_window(0, examples.pieces[0], 0, 3)]).allowed
    ] == expected


def corpus(*tags):
    return [{"tokens": ["Ada", "saw", "the", "old", "Oslo", "."], "tags": own.split()} for own in tags]


def found(result):
    return [(span.text, span.label) for span in Tagger.load(result.output).predict("Ada saw the old Oslo.").entities]


BOTH, PEOPLE, PLACES = "B-PER O O O B-LOC O", "B-PER O O O O O", "O O O O B-LOC O"


@pytest.fixture
def learn(tiny_recipe, tmp_path):
    def learn(name, data, validation=BOTH, **overrides):
        overrides = tiny_recipe | {"training.min_steps": 60} | overrides
        return train("default", train=data, validation=corpus(validation), output=tmp_path / name, overrides=overrides)

    return learn


def test_corpora_that_each_annotate_some_types(learn, write):
    files = [
        write("".join(json.dumps(own) + "\n" for own in corpus(tags) * 5), f"{index}.jsonl")
        for index, tags in enumerate([PEOPLE, PLACES, PLACES])
    ]
    assert found(learn("plain", files)) == [("Oslo", "LOC")]
    assert {("Ada", "PER"), ("Oslo", "LOC")} <= set(found(learn("partial", files, **{"partial.types": "per-file"})))


def test_only_some_mentions_marked(learn):
    data = corpus(PEOPLE, PLACES, *["O O O O O O"] * 4) * 3
    assert found(learn("plain", data)) == []
    assert found(learn("partial", data, **{"partial.mentions": "some", "partial.entity_ratio": 0.33})) == [
        ("Ada", "PER"),
        ("Oslo", "LOC"),
    ]


def test_a_new_type_keeps_the_old_ones(learn):
    old = learn("old", corpus(PEOPLE) * 5, PEOPLE)
    new = learn("new", corpus(PLACES) * 5, PLACES, **{"model.backbone": str(old.output), "partial.types": "new"})
    assert (found(new), new.validation["f1"]) == ([("Ada", "PER"), ("Oslo", "LOC")], 1)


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


def test_cpu_dropout_has_the_rate_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = CpuDropout(0.25)(torch.ones(333, 301))
    assert dropped.unique().tolist() == pytest.approx([0, 4 / 3])
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)
    assert CpuDropout(0.25).eval()(torch.ones(9)).all()


@pytest.mark.parametrize(("signal_number", "save_every"), [(signal.SIGKILL, 7), (signal.SIGTERM, None)])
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
        train("demo", validation=corpus(BOTH), output=folder, overrides=overrides, resume=True)
    resumed, unbroken = (
        train(folder / "recipe.yaml", output=folder, resume=True),
        train("demo", output=tmp_path / "whole", overrides=overrides),
    )
    torch.testing.assert_close(weights(resumed), weights(unbroken), atol=0, rtol=0)
    assert train("demo", output=folder, overrides=overrides, resume=True).validation == resumed.validation
    with pytest.raises(NercrfError, match="the validation data"):
        train("demo", validation=corpus(BOTH), output=folder, overrides=overrides, resume=True)


def test_d10_two_processes_train_and_score_as_one(tiny_recipe, tmp_path, write, two_processes):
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
        one.validation["f1"],
        pytest.approx(one.validation["loss"], rel=1e-4),
    )
    torch.testing.assert_close(
        weights(tmp_path / "two")["crf.transitions"], weights(one)["crf.transitions"], atol=1e-4, rtol=0
    )
