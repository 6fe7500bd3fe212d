"""Each pair of the kinds of training, on a few sentences that show whether both took effect."""

import itertools
import json

import numpy as np
import pytest
from tiny import mentions

from nercrf import Tagger, train
from nercrf.model.engine import TorchEngine
from nercrf.text.pieces import SHAPES

KINDS = ("distilling", "names", "some mentions", "types for each file", "new types", "nesting")
SHIPPED = "`default` makes its own choices"
ENTITIES = {"Ada": "PER", "Tom": "PER", "London": "LOC", "Oslo": "LOC", "Bank of Oslo": "ORG", "good": "MOOD"}
TAILS = ["now", "today", "again", "here", "there", "too"]


def record(text, *marked, labels=ENTITIES):
    return {"text": text, "label": [[text.index(name), text.index(name) + len(name), labels[name]] for name in marked]}


def file_of(write, name, records):
    return str(write("".join(f"{json.dumps(row)}\n" for row in records), name))


@pytest.fixture(scope="module")
def knower(tiny_recipe, tmp_path_factory):
    """Trains a model that knows one type, from one word of it."""

    def knower(word, label):
        texts = ["Ada saw the Bank of Oslo", "Tom saw London", "the year was good", "we saw 7", "we saw 9"]
        texts += ["Tom met the team", "we said music"]
        rows = [
            record(f"{text} {tail}", *[word] * (word in text), labels={word: label}) for text in texts for tail in TAILS
        ]
        overrides = tiny_recipe | {"training.min_steps": 120}
        return train("default", train=rows, validation=rows, output=tmp_path_factory.mktemp(label), overrides=overrides)

    return knower


@pytest.fixture(scope="module")
def teacher(knower):
    return str(knower("team", "GROUP").output)


@pytest.fixture(scope="module")
def starting_model(knower):
    return str(knower("music", "ART").output)


@pytest.fixture
def numbers_stand_out(monkeypatch):
    """A random backbone knows nothing, so numbers are made to look alike, as pretraining would make them."""
    generator = np.random.default_rng(0)

    def pretrained(engine, batch):
        is_number = (batch.shape_ids[batch.is_scored] == SHAPES.index("other"))[..., None]
        return generator.normal(size=(len(is_number), 32)) + 20 * is_number * (np.arange(32) < 16)

    monkeypatch.setattr(TorchEngine, "middle_states", pretrained)


@pytest.mark.parametrize(
    "pair", [*itertools.combinations(KINDS, 2), ("distilling", "nesting", SHIPPED)], ids=" and ".join
)
@pytest.mark.slow
def test_both_kinds_take_effect(pair, tiny_recipe, teacher, starting_model, numbers_stand_out, write, tmp_path):
    inner = ["Oslo"] * ("nesting" in pair)
    keys, expected, raw = {"model.nested": "nesting" in pair}, {}, []
    expected["Ada saw the Bank of Oslo now"] = [(name, ENTITIES[name]) for name in ("Ada", "Bank of Oslo", *inner)]
    expected["Tom saw London now"] = [("Tom", "PER"), ("London", "LOC")]
    first = [record(f"Ada saw the Bank of Oslo {tail}", "Ada", "Bank of Oslo", *inner) for tail in TAILS]
    second = [record(f"Tom saw London {tail}", "Tom", "London") for tail in TAILS]
    rows = [*first, *second, *(record(f"we saw the year {tail}") for tail in TAILS)]
    if "some mentions" in pair:  # Two mentions in three are unmarked.
        rows += [record(row["text"]) for row in rows] * 2
        keys |= {"partial.mentions": "some", "partial.entity_ratio": 0.4}
    files = [file_of(write, "main.jsonl", rows)]
    if "types for each file" in pair:  # This file leaves Tom and London unmarked, and the first has no moods.
        moods = [record(f"we said good {tail}", "good") for tail in TAILS]
        moods += [record(f"{row['text']} {tail}") for row in rows for tail in TAILS[:2]]
        files.append({"path": file_of(write, "moods.jsonl", moods), "types": ["MOOD"], "mentions": "all"})
        expected["we said good now"] = [("good", "MOOD")]
    if "distilling" in pair:  # Only the teacher knows this type.
        keys["distil.teacher"], raw = teacher, [*raw, *(f"Tom met the team {tail}" for tail in TAILS)]
        expected["Tom met the team now"] = [("Tom", "PER"), ("team", "GROUP")]
    if "names" in pair:  # 9 is not on the list.
        keys["data.patterns"] = str(write("name,label\n5,NUMBER\n6,NUMBER\n7,NUMBER\n", "names.csv"))
        raw += [f"we saw {number} {tail}" for number in "5679" for tail in TAILS]
        expected["we saw 9 now"] = [("9", "NUMBER")]
    if "new types" in pair:  # Only the starting model knows this type.
        keys |= {"model.backbone": starting_model, "partial.types": "new"}
        rows += [record(f"we said music {tail}") for tail in TAILS]
        files[0] = file_of(write, "main.jsonl", rows)
        expected["we said music now"] = [("music", "ART")]
    elif {"distilling", "names", "types for each file"} & set(pair):
        keys["partial.types"] = "per-file"
    keys |= {
        "data.train": files,
        "data.unlabelled": str(write("\n".join(raw))) if raw else None,
        "training.min_steps": 300 if "some mentions" in pair else 150,
    }
    overrides = tiny_recipe | keys
    if SHIPPED in pair:  # A random backbone needs only higher rates.
        chosen = ("adapt", "model.nested", "model.freeze_embeddings", "training.second_round", "training.epochs")
        overrides = {key: value for key, value in overrides.items() if key not in (*chosen, "training.min_steps")}
    result = train("default", validation=first, output=tmp_path / "run", overrides=overrides)
    tagger = Tagger.load(result)
    assert {text: mentions([tagger.predict(text)]) for text in expected} == expected
