"""A run's folder: the files that it holds, and when they may be replaced or continued."""

import hashlib
import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nercrf.core.errors import NercrfError, notices
from nercrf.core.files import STAGING_PREFIX, write_text
from nercrf.core.notebook import framed
from nercrf.core.outputs import refuse_replacing
from nercrf.core.result import Result
from nercrf.core.stored import read_versioned, refuse_changes
from nercrf.evaluation.estimate import Estimate
from nercrf.evaluation.history import Epoch, Standing
from nercrf.evaluation.scores import Scores
from nercrf.training.recipe import Recipe
from nercrf.training.recipe_file import dump_recipe, flattened, load_recipe, open_keys, written_keys

RECIPE_FILE, RESULTS_FILE, REPORT_FILE, CARD_FILE = "recipe.yaml", "results.json", "report.html", "README.md"
METRICS_FILE, STATE_FILE, LOCK_FILE = "metrics.jsonl", "resume.state", ".lock"
CACHE_FOLDER = ".teacher"
_STAGES = WEAK_STAGE, GOLD_STAGE, STUDENT_STAGE = ".weak", ".first-round", ".student"
RESULTS_VERSION = 1
# A run's recipe has every key of its release, so one that lacks these began with these values.
_IN_EARLIER_RELEASES: dict[str, object] = {
    "training.gpu_batch_pieces": None,
    "training.second_round": 0,
    "adapt": False,
    "data.holdout_by": "seed",
}
_RUN_FILES = (
    RESULTS_FILE, STATE_FILE, "config.json", "model.safetensors", METRICS_FILE, RECIPE_FILE, CARD_FILE, REPORT_FILE
)  # fmt: skip
_DATA_KEYS = ("data.source", "data.train", "data.validation", "data.unlabelled", "data.patterns", "data.weak")
# A corpus may move, since its content is compared, and the training keys here change no weight.
_MAY_CHANGE_ON_RESUME = (
    *_DATA_KEYS, "data.test", "data.read.encoding", "distil.teacher", "distil.cache",
    "training.gradient_checkpointing", "training.save_every", "training.tracker",
)  # fmt: skip
FILES_KEY = "the files"


def _settings_of(recipe: Recipe) -> dict[str, object]:
    keys = {key: value for key, value in flattened(recipe.model_dump(mode="json")) if key not in _MAY_CHANGE_ON_RESUME}
    types = [file.types and sorted(file.types) for file in recipe.data.train]
    mentions = [file.mentions for file in recipe.data.train]
    keys["the mentions of data.train"] = mentions if any(mentions) else None
    return keys | {"the types of data.train": types if any(file_types is not None for file_types in types) else None}


def recipe_to_resume(folder: Path, recipe: Recipe) -> Recipe:
    """`recipe`, with the choices that the run in the folder made. It may differ from that run's in nothing else."""
    stored = folder / RECIPE_FILE
    written, chosen = written_keys(stored), open_keys(recipe) - set(_MAY_CHANGE_ON_RESUME)
    kept = {key: value for key, value in _IN_EARLIER_RELEASES.items() if key not in written}
    kept |= {key: value for key, value in written.items() if key in chosen}
    begun, recipe = load_recipe(stored, kept), load_recipe(recipe, kept)
    refuse_changes(_settings_of(begun), _settings_of(recipe), folder, f"pass {stored} as the recipe")
    return recipe


def _data_paths(recipe: Recipe) -> list[str]:
    data = recipe.data
    paths = (data.source, *(file.path for file in data.train), data.validation, *data.unlabelled, *data.patterns)
    return [path for path in (*paths, *data.weak) if path]


def files_identity(recipe: Recipe) -> dict[str, str]:
    """A digest of the bytes that a run learns from, which unlike their reading is the same in every release."""
    digest = hashlib.sha256()
    for path in map(Path, _data_paths(recipe)):
        if not path.exists():  # On the Hub, or shipped with the package.
            return {}
        for file in filter(Path.is_file, [path, *sorted(path.rglob("*"))]):
            with file.open("rb") as content:
                digest.update(hashlib.file_digest(content, "sha256").digest())
    return {FILES_KEY: digest.hexdigest()}


def require_same_run(before: Mapping[str, str], now: Mapping[str, str], folder: Path, recipe: Recipe) -> None:
    """A run goes on only as it began, unless all that differs is how this release reads the same files.

    `now` has a digest of those unless the data came from Python. Runs of the first two releases have none.
    """
    is_same = FILES_KEY in now and before.get(FILES_KEY, now[FILES_KEY]) == now[FILES_KEY]
    is_same = is_same and _data_paths(load_recipe(folder / RECIPE_FILE)) == _data_paths(recipe)
    excused = [key for key in before if is_same and key.endswith(" data") and before[key] != now.get(key)]
    refuse_changes({key: value for key, value in before.items() if key not in (FILES_KEY, *excused)}, now, folder)
    if excused:
        notices.warning(
            "This release reads the run's data differently from the one that began it (see CHANGELOG.md)%s. "
            "The run keeps its weights and its optimizer's state.",
            ""
            if FILES_KEY in before
            else ", or else the files have changed, which that release kept no digest to tell",
        )


def require_free(folder: Path, recipe: Recipe, *, overwrite: bool) -> None:
    if not overwrite and (taken := [name for name in _RUN_FILES if (folder / name).exists()]):
        raise NercrfError(
            f"the folder already holds {taken[0]}. Choose another --output, continue that run with --resume, "
            "or replace it with --overwrite.",
            str(folder),
        )
    for path in (*_data_paths(recipe), recipe.data.test):
        for name in _RUN_FILES if path and Path(path).is_file() else ():
            refuse_replacing(folder / name, path)


def prepare(folder: Path, recipe: Recipe, *, resuming: bool) -> None:
    if folder.name in _STAGES:
        prepare(folder.parent, recipe, resuming=resuming)
    for stale in [*folder.glob(f"{STAGING_PREFIX}*"), *(folder / name for name in _RUN_FILES if not resuming)]:
        if stale.is_dir():
            shutil.rmtree(stale)
        stale.unlink(missing_ok=True)
    write_text(folder / RECIPE_FILE, dump_recipe(recipe))


def remove_scratch(folder: Path) -> None:
    for name in (CACHE_FOLDER, *_STAGES):
        shutil.rmtree(folder / name, ignore_errors=True)


def write_metrics(folder: Path, epochs: Sequence[Epoch]) -> None:
    write_text(folder / METRICS_FILE, "".join(f"{json.dumps(epoch.to_dict())}\n" for epoch in epochs))


def read_metrics(folder: Path) -> list[Epoch]:
    return [Epoch(**json.loads(line)) for line in (folder / METRICS_FILE).read_bytes().splitlines()]


@dataclass(frozen=True, kw_only=True)
class TrainingResult(Result):
    """A finished run, as its results.json holds it.

    Attributes:
        validation: The epoch that was kept.
        test: That model's scores, given test data.
        caveat: What the validation F1 is, if it is no plain count against a person's labels.
        estimated_f1: How good the model is likely to be, if the run had to hold out its own validation data.
        ending: Why the run stopped.
        distillation: The teacher and the student side by side.
        next_step: What to do about a model that no person's labels have scored.
    """

    output: Path = field(repr=False)
    validation: Epoch
    test: Scores | None
    caveat: str
    estimated_f1: Estimate | None
    ending: str
    distillation: dict[str, Standing]
    fingerprints: dict[str, str]
    test_fingerprint: str
    loss_curve: Sequence[tuple[int, float]]
    next_step: str = ""

    def __fspath__(self) -> str:
        return str(self.output)

    def _repr_html_(self) -> str | None:
        report = self.output / REPORT_FILE
        return framed(report.read_text(encoding="utf-8")) if report.is_file() else None

    def write(self) -> None:
        write_text(self.output / RESULTS_FILE, json.dumps({"version": RESULTS_VERSION, **self.to_dict()}, indent=2))

    @classmethod
    def read(cls, folder: Path) -> "TrainingResult":
        stored = read_versioned(folder / RESULTS_FILE, RESULTS_VERSION)
        standings = stored.get("distillation", {}).items()
        return cls(
            output=folder,
            validation=Epoch(**stored["validation"]),
            test=stored["test"] and Scores.from_dict(stored["test"]),
            caveat=f"only agreement with {stored['agreement']}" if "agreement" in stored else stored.get("caveat", ""),
            estimated_f1=Estimate(**estimate) if (estimate := stored.get("estimated_f1")) else None,
            ending=stored.get("ending", ""),
            distillation={name: Standing(f1=model["f1"], megabytes=model["megabytes"]) for name, model in standings},
            next_step=stored.get("next_step", ""),
            fingerprints=stored["fingerprints"],
            test_fingerprint=stored.get("test_fingerprint", ""),
            loss_curve=stored.get("loss_curve") or [(epoch.step, epoch.loss) for epoch in read_metrics(folder)],
        )
