"""Training from raw text and a list of names."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest
from tiny import flags, keys, mentions

from nercrf import Document, NercrfError, Span, Tagger, train
from nercrf.core.coverage import SOME_MENTIONS
from nercrf.model.engine import TorchEngine
from nercrf.text.alignment import aligned
from nercrf.training.labels.complete import complete
from nercrf.training.labels.self_training import likely_names, likeness
from nercrf.training.labels.splits import load_splits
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
        shapes = batch.shape_ids[batch.is_scored]
        is_capital = shapes == shapes[4]
        return states(engine, batch) + 5 * is_capital[..., None] * (np.arange(32) < 16)

    monkeypatch.setattr(TorchEngine, "middle_states", pretrained)
    arguments = [part for key, path in inputs.items() for part in (f"--{key}", path)]
    arguments += ["--output", tmp_path / "run", *flags(tiny_recipe | {"training.min_steps": 60})]
    result = cli("train", "from-patterns", *arguments)
    assert "adds 2 names" in result.err
    assert "(only agreement with the patterns)" in result.out
    assert all(
        "agreement with the patterns" in (tmp_path / "run" / file).read_text() for file in ("README.md", "report.html")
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
    scores = likeness(states.astype(np.float16), [[[word] for word in range(30)]])[:, 0]
    assert (scores[30:400].mean(), scores[400:].mean()) == pytest.approx((1, 0), abs=0.1)


def test_matches_grow_and_doubtful_words_stay_unknown():
    document = Document.from_words(list("abcdefghij"))
    document.entities = [Span(2, 3, "X", from_pattern=True), Span(4, 5, "X", from_pattern=True), Span(12, 13, "X")]
    document.coverage = replace(SOME_MENTIONS, rejected=(Span(18, 19, "X"),))
    scores = np.array([1, 0, 0, 0, 0.5, 0, 0, 1, 0, 1.0])[:, None]
    completed = complete(document, likely_names(aligned(document), scores, ["X"], {"X"}, 0.5), nested=False)
    assert [span.text for span in completed.entities] == ["a b", "c", "g", "h"]
    assert completed.coverage.doubtful == (Span(8, 9, "X"),)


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
    splits = splits_of(inputs, train=write("".join(f"{json.dumps(entry)}\n" for entry in records), "answers.jsonl"))
    corrected, refused, accepted, *weak = splits.train
    assert (keys(corrected), corrected.coverage.is_whole) == ([], True)
    assert (keys(refused), len(refused.coverage.rejected), refused.coverage.is_sampled) == ([], 1, True)
    assert [span.from_pattern for span in accepted.entities] == [False, True]
    assert len(weak) + len(splits.validation) == 87
    assert all(document.coverage.is_sampled for document in weak)
    assert splits.agreement == "the patterns"


def test_mistakes_are_named_before_any_training(inputs, write, tmp_path):
    with pytest.raises(NercrfError, match="no pattern matches"):
        splits_of(inputs, patterns=write("name,label\nlondon,CITY\n"))
    with pytest.raises(NercrfError, match="Pass --patterns FILE and --unlabelled TEXT"):
        train("from-patterns", unlabelled=inputs["unlabelled"], output=tmp_path / "run")
