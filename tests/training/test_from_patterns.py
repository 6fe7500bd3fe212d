"""Training from raw text and a list of names."""

import json
import random

import numpy as np
import pytest
from tiny import flags, keys, mentions

from nercrf import Document, NercrfError, Span, Tagger, train
from nercrf.model.engine import TorchEngine
from nercrf.text.alignment import aligned
from nercrf.training import setup, spreading
from nercrf.training.data import load_splits
from nercrf.training.recipe_file import load_recipe

CITIES = ["London", "Paris", "Oslo", "Berlin", "Rome", "Madrid"]
OTHERS = "the team said that it has been a very good year for all of us and we will go on".split()  # noqa: SIM905


@pytest.fixture
def inputs(write):
    generator = random.Random(0)
    lines = [" ".join([*generator.sample(OTHERS, 4), city, *generator.sample(OTHERS, 3)]) for city in CITIES * 15]
    names = "name,label\n" + "".join(f"{city},CITY\n" for city in CITIES[:4])
    return {"unlabelled": write("\n".join(lines), "raw.txt"), "patterns": write(names, "names.csv")}


def splits_of(inputs, **keys):
    overrides = {f"data.{key}": str(path) for key, path in (inputs | keys).items()}
    return load_splits(load_recipe("from-patterns", overrides), {})


def test_self_training_finds_names_that_the_list_lacks(inputs, tiny_recipe, tmp_path, cli, monkeypatch):
    """A random backbone knows no cities, so capitals are made to stand out, as pretraining would make them."""
    states = TorchEngine.middle_states

    def pretrained(engine, batch):
        is_capital = batch.shape_ids == batch.shape_ids[0, batch.first_pieces[0][4]]
        return states(engine, batch) + 5 * is_capital[..., None] * (np.arange(32) < 16)

    monkeypatch.setattr(TorchEngine, "middle_states", pretrained)
    arguments = [part for key, path in inputs.items() for part in (f"--{key}", path)]
    arguments += ["--output", tmp_path / "run", *flags(tiny_recipe | {"training.min_steps": 60})]
    result = cli("train", "from-patterns", *arguments)
    assert "adds 2 names" in result.err
    assert "(only agreement with the patterns)" in result.out
    assert all(
        "agreement with the patterns" in (tmp_path / "run" / own).read_text() for own in ("README.md", "report.html")
    )
    tagged = Tagger.load(tmp_path / "run").predict(["we said it has Rome for the year", "the team said that"])
    assert mentions(tagged) == [("Rome", "CITY")]
    assert "already finished" in cli("train", "from-patterns", *arguments, "--resume").err
    inputs["patterns"].write_text("name,label\nOslo,CITY\n")
    assert "the train data" in cli("train", "from-patterns", *arguments, "--resume").err


def test_a_left_out_name_scores_one_and_other_words_nought():
    generator = np.random.default_rng(0)
    states = generator.normal(size=(20_000, 64))
    states[:400, :16] += 2
    scores = spreading.likeness(states.astype(np.float16), [[[word] for word in range(30)]])[:, 0]
    assert (scores[30:400].mean(), scores[400:].mean()) == pytest.approx((1, 0), abs=0.1)


def test_matches_grow_and_doubtful_words_stay_unknown():
    document = Document.from_words(list("abcdefghij"))
    document.entities = [Span(2, 3, "X", from_pattern=True), Span(4, 5, "X", from_pattern=True), Span(12, 13, "X")]
    document.rejected = [Span(18, 19, "X")]
    scores = np.array([1, 0, 0, 0, 0.5, 0, 0, 1, 0, 1.0])[:, None]
    completed = spreading._completed(aligned(document), scores, ["X"], 0.5)
    assert [span.text for span in completed.entities] == ["a b", "c", "g", "h"]
    assert completed.unlabelled == [(8, 9)]


def test_corrected_texts_replace_their_weak_copies_and_rejections_count(inputs, write):
    first, second, third = inputs["unlabelled"].read_text().splitlines()[:3]

    def span(text, city):
        return {"start": text.index(city), "end": text.index(city) + len(city), "label": "CITY"}

    records = [
        {"text": first, "spans": [], "answer": "accept", "_view_id": "ner_manual"},
        {"text": second, "spans": [span(second, "Paris")], "answer": "reject", "_view_id": "ner"},
        {
            "text": third,
            "spans": [{"start": 0, "end": third.index(" "), "label": "CITY"}],
            "answer": "accept",
            "_view_id": "ner",
        },
    ]
    splits = splits_of(inputs, train=write("".join(f"{json.dumps(own)}\n" for own in records), "answers.jsonl"))
    complete, refused, accepted, *weak = splits.train
    assert (keys(complete), complete.annotated_types) == ([], None)
    assert (keys(refused), len(refused.rejected), refused.annotated_types) == ([], 1, frozenset())
    assert [own.from_pattern for own in accepted.entities] == [False, True]
    assert len(weak) + len(splits.validation) == 87
    assert all(own.annotated_types == frozenset() for own in weak)
    assert splits.agreement == "the patterns"


def test_mentions_is_set_for_each_file(write, tiny_recipe, tmp_path, monkeypatch):
    files = [write(f"{name} B-PER\nleft O\n\n" * 5, f"{name}.conll") for name in ("Ada", "Tom")]
    loops, build = [], setup.Loop
    monkeypatch.setattr(setup, "Loop", lambda *own: loops.append(build(*own)) or loops[0])
    listed = [str(files[0]), {"path": str(files[1]), "mentions": "some"}]
    overrides = tiny_recipe | {"data.train": listed, "data.validation": str(files[0])}
    train("default", output=tmp_path / "run", overrides=overrides)
    examples = loops[0].plan.parts[0]()
    assert [int(np.unpackbits(own[1]).sum()) for own in examples._allowed_bits] == [1] * 5 + [2] * 5
    assert loops[0].objective.partial.mentions == "some"


def test_mistakes_are_named_before_any_training(inputs, write, tmp_path):
    with pytest.raises(NercrfError, match="no pattern matches"):
        splits_of(inputs, patterns=write("name,label\nlondon,CITY\n"))
    with pytest.raises(NercrfError, match="Pass --patterns FILE and --unlabelled TEXT"):
        train("from-patterns", unlabelled=inputs["unlabelled"], output=tmp_path / "run")
    with pytest.raises(NercrfError, match="needs the recipe `from-patterns`"):
        train("default", **inputs, output=tmp_path / "run")
