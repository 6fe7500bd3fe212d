import re
from pathlib import Path

import pytest

from nercrf.training.recipe import Recipe
from nercrf.training.recipe_file import flattened, load_recipe, shipped_recipes, written_keys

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
def test_a_shipped_recipe_loads_with_the_values_that_it_states(name):
    stated, loaded = written_keys(shipped_recipes()[name]), dict(flattened(load_recipe(name).model_dump(mode="json")))
    assert len(stated) > 1
    assert {key: loaded[key] for key in stated} == stated


def test_every_key_is_documented():
    manual = (ROOT / "docs/training.md").read_text()
    assert [
        key
        for key, _ in flattened(Recipe().model_dump())
        if f"`{key}`" not in manual and not key.startswith("data.read.")
    ] == []
