"""Finding a recipe, applying overrides, and explaining what is wrong with it."""

import copy
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from nercrf.core.errors import NercrfError, excerpt, suggestion
from nercrf.files.yaml_file import read_settings
from nercrf.training.recipe import Recipe

# Earlier releases wrote these into every run's recipe.
_RETIRED_KEYS = (
    "data.read.edition", "data.read.ignore_labels", "data.read.error_rows", "data.read.rejections",
    "partial.ratio_margin", "partial.ratio_weight",
)  # fmt: skip
RecipeSource = str | Path | Mapping[str, Any] | Recipe
"""A shipped recipe's name, a YAML file, or the same keys as a mapping."""


def shipped_recipes() -> dict[str, Path]:
    package = Path(__file__).parents[1]
    # In a wheel they lie inside the package; in a checkout, at its top.
    folder = package / "configs" if (package / "configs").is_dir() else package.parents[1] / "configs"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _drop_retired_keys(settings: dict[str, Any]) -> None:
    for key in _RETIRED_KEYS:
        *sections, last = key.split(".")
        section: Any = settings
        for name in sections:
            section = section.get(name) if isinstance(section, dict) else None
        if isinstance(section, dict):
            section.pop(last, None)


def _read(recipe: str | Path) -> tuple[dict[str, Any], str, dict[str, int]]:
    shipped = shipped_recipes()
    path = Path(recipe) if Path(recipe).is_file() else shipped.get(str(recipe).removesuffix(".yaml"))
    if path is None:
        raise NercrfError(f"there is no such recipe file or name. {suggestion(str(recipe), shipped)}", str(recipe))
    settings, lines = read_settings(path)
    if not isinstance(settings, dict):
        raise NercrfError("a recipe is a YAML mapping, with keys such as `model` and `training`.", str(path))
    if "url" in settings and "types" in settings:
        raise NercrfError(
            f"this is a language model, and no recipe. Run: nercrf train default --teacher {path}", str(path)
        )
    _drop_retired_keys(settings)
    return settings, str(path), lines


def open_keys(recipe: Recipe) -> set[str]:
    """Those that a run chooses for itself."""
    keys, stated = dict(flattened(recipe.model_dump())), dict(flattened(recipe.model_dump(exclude_unset=True)))
    unstated = {"adapt", *(keys.keys() - stated.keys())} if recipe.adapt else set()
    return unstated | {key for key, value in keys.items() if value == "auto"}


def written_keys(path: Path) -> dict[str, object]:
    return dict(flattened(_read(path)[0]))


def parse_overrides(assignments: Sequence[str]) -> dict[str, Any]:
    """`key=value` pairs, whose values are YAML."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise NercrfError(f"--set takes key=value, such as training.epochs=3; not {excerpt(assignment)}.")
        try:
            overrides[key.strip()] = yaml.safe_load(value)
        except yaml.YAMLError:
            overrides[key.strip()] = value
    return overrides


def _explain(
    error: ValidationError, source: str, lines: Mapping[str, int], overrides: Mapping[str, Any]
) -> NercrfError:
    detail = error.errors()[0]
    key = ".".join(map(str, detail["loc"]))
    known = [name for name, _ in flattened(Recipe().model_dump())]
    if detail["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        misplaced = [name for name in known if name.rpartition(".")[2] == detail["loc"][-1]]
        section = key.rpartition(".")[0]
        siblings = [name for name in known if name.rpartition(".")[0] == section] + (
            [] if section else list(Recipe.model_fields)
        )
        if "rate" in key or key.endswith("lr"):
            siblings = [name for name in known if name.endswith("_rate")]
        message = f"unknown key '{key}'. " + (
            f"Did you mean '{misplaced[0]}'?" if misplaced else suggestion(key, set(siblings) or known)
        )
    else:
        key = next(
            (name for name in known if key.startswith(f"{name}.")), key
        )  # Drop pydantic's name for a union's arm.
        causes = dict.fromkeys(
            other["msg"].removeprefix("Value error, ").rstrip(".")
            for other in error.errors()
            if other["input"] is detail["input"]
        )
        value = "" if isinstance(detail["input"], dict) else f" = {excerpt(detail['input'])}"
        message = f"{key or 'recipe'}{value}: {'; or '.join(causes)}."
    if any(name == key or name.startswith(f"{key}.") for name in overrides):
        return NercrfError(message, "--set")
    return NercrfError(message, source, lines.get(key, 0))


def _give_way(settings: dict[str, Any], overrides: Mapping[str, object]) -> None:
    """Take from a shipped recipe what was chosen for a setting that the user has replaced."""
    if "model.backbone" in overrides:
        settings["model"].pop("layers", None)
    if overrides.get("model.nested"):
        settings["model"].pop("scheme", None)
    if "training.epochs" in overrides:
        settings["training"].pop("min_steps", None)


def load_recipe(recipe: RecipeSource, overrides: Mapping[str, object] | None = None) -> Recipe:
    """The recipe, with the dotted keys in `overrides` replaced."""
    overrides = overrides or {}
    if isinstance(recipe, str | Path):
        settings, source, lines = _read(recipe)
        if Path(source) in shipped_recipes().values():
            _give_way(settings, overrides)
    else:
        settings = recipe.model_dump(exclude_unset=True) if isinstance(recipe, Recipe) else copy.deepcopy(dict(recipe))
        source, lines = "recipe", {}
    for key, value in overrides.items():
        *sections, last = key.split(".")
        section = settings
        for name in sections:
            if not isinstance(section.get(name), dict):
                section[name] = {}
            section = section[name]
        section[last] = os.fspath(value) if isinstance(value, os.PathLike) else value
    _drop_retired_keys(settings)
    try:
        return Recipe.model_validate(settings)
    except ValidationError as error:
        raise _explain(error, source, lines, overrides) from error


def dump_recipe(recipe: Recipe) -> str:
    return yaml.safe_dump(recipe.model_dump(mode="json"), sort_keys=False, allow_unicode=True)
