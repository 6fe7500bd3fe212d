"""A run's folder: the files that it holds, and when they may be replaced or continued."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nercrf.core.errors import NercrfError
from nercrf.core.files import STAGING_PREFIX, write_text
from nercrf.core.outputs import refuse_replacing
from nercrf.core.stored import read_versioned, refuse_changes
from nercrf.training.recipe import Recipe
from nercrf.training.recipe_file import dump_recipe, flattened, load_recipe, written_keys

RECIPE_FILE, RESULTS_FILE, REPORT_FILE, CARD_FILE = "recipe.yaml", "results.json", "report.html", "README.md"
METRICS_FILE, STATE_FILE, LOCK_FILE = "metrics.jsonl", "resume.state", ".lock"
CACHE_FOLDER = ".teacher"
RESULTS_VERSION = 1
# A run's recipe has every key of its release, so one that lacks these began with these values.
_IN_THE_FIRST_RELEASE: dict[str, object] = {"training.gpu_batch_pieces": None}
_RUN_FILES = (
    RESULTS_FILE, STATE_FILE, "config.json", "model.safetensors", METRICS_FILE, RECIPE_FILE, CARD_FILE, REPORT_FILE
)  # fmt: skip
# A corpus may move, since its content is compared, and the training keys here change no weight.
_MAY_CHANGE_ON_RESUME = (
    "data.source",
    "data.train",
    "data.validation",
    "data.test",
    "data.unlabelled",
    "data.patterns",
    "distil.teacher",
    "distil.cache",
    "training.gradient_checkpointing",
    "training.save_every",
    "training.tracker",
)


def _settings_of(recipe: Recipe) -> dict[str, object]:
    keys = {key: value for key, value in flattened(recipe.model_dump(mode="json")) if key not in _MAY_CHANGE_ON_RESUME}
    types = [file.types and sorted(file.types) for file in recipe.data.train]
    mentions = [file.mentions for file in recipe.data.train]
    keys["the mentions of data.train"] = mentions if any(mentions) else None
    return keys | {"the types of data.train": types if any(file_types is not None for file_types in types) else None}


def recipe_to_resume(folder: Path, recipe: Recipe) -> Recipe:
    """`recipe`, reading its data as the run in the folder began to. It may differ from that run's in nothing else."""
    stored = folder / RECIPE_FILE
    written = written_keys(stored)
    kept = {key: value for key, value in _IN_THE_FIRST_RELEASE.items() if key not in written}
    kept["data.read.edition"] = written.get("data.read.edition", 1)
    begun, recipe = load_recipe(stored, kept), load_recipe(recipe, kept)
    refuse_changes(_settings_of(begun), _settings_of(recipe), folder, f"pass {stored} as the recipe")
    return recipe


def require_free(folder: Path, recipe: Recipe, *, overwrite: bool) -> None:
    if not overwrite and (taken := [name for name in _RUN_FILES if (folder / name).exists()]):
        raise NercrfError(
            f"the folder already holds {taken[0]}. Choose another --output, continue that run with --resume, "
            "or replace it with --overwrite.",
            str(folder),
        )
    data = recipe.data
    for path in (
        data.source,
        data.validation,
        data.test,
        *data.unlabelled,
        *data.patterns,
        *(file.path for file in data.train),
    ):
        for name in _RUN_FILES if path and Path(path).is_file() else ():
            refuse_replacing(folder / name, path)


def prepare(folder: Path, recipe: Recipe, *, resuming: bool) -> None:
    for stale in [*folder.glob(f"{STAGING_PREFIX}*"), *(folder / name for name in _RUN_FILES if not resuming)]:
        if stale.is_dir():
            shutil.rmtree(stale)
        stale.unlink(missing_ok=True)
    write_text(folder / RECIPE_FILE, dump_recipe(recipe))


def write_metrics(folder: Path, epochs: list[dict[str, Any]]) -> None:
    write_text(folder / METRICS_FILE, "".join(f"{json.dumps(epoch)}\n" for epoch in epochs))


def read_metrics(folder: Path) -> list[dict[str, Any]]:
    return list(map(json.loads, (folder / METRICS_FILE).read_bytes().splitlines()))


def write_results(folder: Path, results: Mapping[str, object]) -> None:
    write_text(folder / RESULTS_FILE, json.dumps({"version": RESULTS_VERSION, **results}, indent=2))


def read_results(folder: Path) -> dict[str, Any] | None:
    """`None` until the run has finished."""
    return read_versioned(folder / RESULTS_FILE, RESULTS_VERSION) if (folder / RESULTS_FILE).is_file() else None
