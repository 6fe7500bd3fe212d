import re
from itertools import zip_longest
from pathlib import Path

import pytest
import yaml

import nercrf
from nercrf import Tagger, train
from nercrf.training.recipe import Recipe
from nercrf.training.recipe_file import flattened, load_recipe, shipped_recipes

ROOT = Path(__file__).parents[2]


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


@pytest.mark.parametrize("name", shipped_recipes())
def test_a_shipped_recipe_trains(name, tiny_recipe, trained, write, tmp_path):
    recipe, options = load_recipe(name), {}
    overrides = tiny_recipe | {"training.max_steps": 2, "training.precision": "fp32"}
    if recipe.partial.types == "new":
        overrides["model.backbone"] = str(trained)
    if recipe.teacher_weight:
        options = {"teacher": trained, "unlabelled": write("Tom flew to Paris.\n")}
    if recipe.likeness:
        options = {"patterns": write("name,label\nParis,LOC\n", "a.csv"), "unlabelled": write("Tom flew to Paris.\n")}
    rows = [
        {
            "text": "Ada of Acme saw Dutch Oslo",
            "label": [[0, 3, "PER"], [7, 11, "ORG"], [16, 21, "MISC"], [22, 26, "LOC"]],
        }
    ]
    result = train(name, train=rows * 40, validation=rows, output=tmp_path / "run", overrides=overrides, **options)
    tagger = Tagger.load(result)
    assert (result.validation.loss > 0, tagger.settings.window) == (True, min(recipe.windows.size, 130))
    assert tagger.types == (("SPAN",) if name == "segment-zh" else ("LOC", "MISC", "ORG", "PER"))


def test_a_shipped_recipe_cuts_only_its_own_backbone(write):
    mine, own_recipe = {"model.backbone": "mine"}, write("model: {layers: 4}", "own.yaml")
    cases = [("distil", {}), ("distil", mine), ("distil", mine | {"model.layers": 3}), (own_recipe, mine)]
    assert [load_recipe(*case).model.layers for case in cases] == [6, None, 3, 4]


def test_the_manual_lists_exactly_the_recipes_keys_with_their_defaults():
    table = (ROOT / "docs/training.md").read_text().partition("## Recipe keys")[2].partition("\n## ")[0]
    stated = {}
    for keys, defaults in re.findall(r"(?m)^\| (`.*?`) \| ?(.*?) ?\|", table):
        stated |= dict(zip_longest(re.findall(r"`(.*?)`", keys), defaults.split(", "), fillvalue=""))
    known = {key: value for key, value in flattened(Recipe().model_dump()) if not key.startswith("data.read.")}
    assert stated.keys() == {*known, "data.read"}
    for key, value in known.items():
        if isinstance(value, int | float):
            assert float(yaml.safe_load(stated[key])) == value, key
        elif value:
            assert value.endswith(stated[key]), key


def test_the_reference_has_every_exported_name():
    reference = (ROOT / "docs/python.md").read_text()
    assert [name for name in nercrf.__all__ if not re.search(rf"`{name}[(`]", reference)] == []


def test_a_recipe_with_the_keys_of_the_ratio_term_still_opens(write):
    path = write("partial:\n  mentions: some\n  ratio_weight: 10.0\n  ratio_margin: 0.05\n", "old.yaml")
    assert load_recipe(path) == load_recipe({"partial": {"mentions": "some"}}, {"partial.ratio_weight": 3})
