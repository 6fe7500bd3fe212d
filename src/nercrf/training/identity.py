"""Whether a run that goes on is the one that was begun: by the same recipe, and from the same sources."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from nercrf.core.errors import NercrfError, first_line, notices
from nercrf.core.stored import refuse_changes, require_version
from nercrf.training.folder import RECIPE_FILE, RESULTS_FILE, STAGES, STATE_FILE, TrainingResult
from nercrf.training.recipe import Recipe
from nercrf.training.recipe_file import flattened, load_recipe, open_keys, written_keys

STATE_VERSION = 2
# A run's recipe has every key of its release, so one that lacks these began with these values.
_IN_EARLIER_RELEASES: dict[str, object] = {
    "training.gpu_batch_pieces": None,
    "training.second_round": 0,
    "adapt": False,
    "data.holdout_by": "seed",
    "training.pack": False,
    "training.blend": 0.0,
    "model.keep_types": False,
    "distil.score_teacher": True,
}
_DATA_KEYS = ("data.source", "data.train", "data.validation", "data.unlabelled", "data.patterns", "data.weak")
# A corpus may move, since its content is compared, and the training keys here change no weight.
_MAY_CHANGE_ON_RESUME = (
    *_DATA_KEYS, "data.test", "data.read.encoding", "distil.teacher", "distil.cache",
    "training.gradient_checkpointing", "training.save_every", "training.tracker",
)  # fmt: skip
FILES_KEY = "the files"
LOSS_KEY = "the loss"
LANGUAGE_MODEL_KEY = "the language model's `model`, `types` or `options`"
PRECISION_KEY = "the precision"
BATCHES_KEY, PACKED = "the batches", "packed"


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


def files_identity(recipe: Recipe) -> dict[str, str]:
    """A digest of the bytes that a run learns from, which unlike their reading is the same in every release."""
    digest = hashlib.sha256()
    for path in map(Path, recipe.data.learnt_paths):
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
    if LOSS_KEY in before and LOSS_KEY not in now:
        message = "cannot resume without the loss of your own that the run began with. Pass it to train(loss=...)."
        raise NercrfError(message, str(folder))
    if LOSS_KEY in now and LOSS_KEY not in before:
        message = "cannot resume with a loss of your own, since the run began without. Leave it out, or start anew."
        raise NercrfError(message, str(folder))
    is_same = FILES_KEY in now and before.get(FILES_KEY, now[FILES_KEY]) == now[FILES_KEY]
    is_same = is_same and load_recipe(folder / RECIPE_FILE).data.learnt_paths == recipe.data.learnt_paths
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


@contextmanager
def opened_state(folder: Path, framework: str = "numpy") -> Iterator[tuple[Any, dict[str, Any]]]:
    """The state to resume from, and its header."""
    path = folder / STATE_FILE
    try:
        with safe_open(path, framework) as file:
            header = json.loads(file.metadata()["nercrf"])
            require_version(header["version"], STATE_VERSION, "the state", path)
            yield file, header
    except (SafetensorError, KeyError, TypeError, json.JSONDecodeError) as error:
        message = f"the state is damaged ({first_line(error)}). Start again with --overwrite."
        raise NercrfError(message, str(path)) from error


def saved_identity(folder: Path) -> dict[str, str]:
    with opened_state(folder) as (_, header):
        return dict(header["identity"])


def require_same_language_model(folder: Path, now: Mapping[str, str]) -> None:
    """Before the data is read, since another description would have every text sent again."""
    for stage in (folder, *(folder / name for name in STAGES)):
        before: Mapping[str, str] = {}
        if (stage / RESULTS_FILE).is_file():
            before = TrainingResult.read(stage).fingerprints
        elif (stage / STATE_FILE).is_file():
            before = saved_identity(stage)
        if LANGUAGE_MODEL_KEY in before and before[LANGUAGE_MODEL_KEY] != now.get(LANGUAGE_MODEL_KEY):
            message = f"cannot resume, because {LANGUAGE_MODEL_KEY} changed, so nothing was sent. Restore it"
            raise NercrfError(f"{message}, or start a new run.", str(folder))
