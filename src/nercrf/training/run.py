"""A whole training run, from a recipe to a folder that is a model."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from nercrf.core.errors import NercrfError, notices
from nercrf.core.notebook import showing_notices
from nercrf.core.outputs import sole_writer
from nercrf.core.processes import is_first_process
from nercrf.core.settings import PatternFiles, as_paths
from nercrf.corpus.load import Data
from nercrf.files.source import Undecodable
from nercrf.tagging.language_model.description import is_description, read_description
from nercrf.tagging.model_folder import members_of
from nercrf.trainer.callbacks import Callback
from nercrf.training.folder import LOCK_FILE, RECIPE_FILE, RESULTS_FILE, TrainingResult, require_free
from nercrf.training.identity import (
    LANGUAGE_MODEL_KEY,
    LOSS_KEY,
    files_identity,
    recipe_to_resume,
    require_same_language_model,
    require_same_run,
)
from nercrf.training.labels.fingerprints import fingerprint
from nercrf.training.labels.old_model import types_of_backbone
from nercrf.training.labels.splits import NOTHING_LABELS_RAW_TEXT, Splits, load_splits
from nercrf.training.recipe import Recipe
from nercrf.training.recipe_file import RecipeSource, load_recipe

if TYPE_CHECKING:
    from nercrf.trainer.losses import Loss


class RunOptions(TypedDict, total=False):
    """Keywords of `train`."""

    data: Data | None
    train: Data | None
    validation: Data | None
    test: Data | None
    weak: Data | None
    teacher: str | Path | None
    unlabelled: str | Path | Sequence[str | Path] | None
    patterns: PatternFiles | None
    type_map: Mapping[str, str] | None
    callbacks: Sequence[Callback]
    loss: "Loss | None"
    resume: bool
    overwrite: bool


def _with_data(
    recipe: RecipeSource, overrides: Mapping[str, object], data: Mapping[str, Data | None]
) -> tuple[Recipe, dict[str, Data]]:
    """Paths and Hub ids go into the recipe, which records them; data from Python stays beside it."""
    keys, given = dict(overrides), dict[str, Data]()
    if data["source"] is not None or data["train"] is not None:
        # The user's corpus replaces the recipe's whole: its other splits would not belong to it.
        keys = {f"data.{name}": None for name in data if name != "weak"} | keys
    for name, value in data.items():
        if isinstance(value, str | os.PathLike):
            keys[f"data.{name}"] = os.fspath(value)
        elif (
            name in ("train", "weak")
            and isinstance(value, Sequence)
            and all(isinstance(part, str | os.PathLike) for part in value)
        ):
            keys[f"data.{name}"] = list(map(os.fspath, value))
        elif value is not None:
            given[name] = value
    return load_recipe(recipe, keys), given


def with_options(
    recipe: RecipeSource, overrides: Mapping[str, object], options: RunOptions
) -> tuple[Recipe, dict[str, Data]]:
    """The recipe with `train`'s keywords as its keys, and the data that was given from Python."""
    keys = dict(overrides)
    if (teacher := options.get("teacher")) is not None:
        keys["distil.teacher"] = os.fspath(teacher)
    for name, paths in (("unlabelled", options.get("unlabelled")), ("patterns", options.get("patterns"))):
        if paths:
            keys[f"data.{name}"] = as_paths(paths)
    if type_map := options.get("type_map"):
        keys["data.map"] = type_map
    splits = {
        "source": options.get("data"),
        "train": options.get("train"),
        "validation": options.get("validation"),
        "test": options.get("test"),
        "weak": options.get("weak"),
    }
    return _with_data(recipe, keys, splits)


def require_usable_output(folder: Path, recipe: Recipe) -> None:
    if folder.exists() and not folder.is_dir():
        raise NercrfError("the output must be a folder, and this is a file.", str(folder))
    if folder.resolve() in [Path(path).resolve() for path in (recipe.model.backbone, recipe.distil.teacher) if path]:
        raise NercrfError("the output is a model that training starts from. Choose another --output.", str(folder))
    if any(folder.resolve().is_relative_to(Path(path).resolve()) for path in recipe.data.unlabelled):
        raise NercrfError("the output is inside the unlabelled text's folder, so it would be read.", str(folder))


def default_output(recipe: object) -> Path:
    return Path("runs") / (Path(recipe).stem if isinstance(recipe, str | Path) else "model")


def _require_inputs(recipe: Recipe, *, has_weak: bool) -> None:
    """Each that the recipe learns from, and none that it would pass over."""
    data, teacher = recipe.data, recipe.distil.teacher
    if teacher and not recipe.teacher_weight:
        raise NercrfError("--teacher has no effect with distil.weight=0.")
    if recipe.teacher_weight and not (teacher or has_weak):
        raise NercrfError("this recipe learns from a teacher. Pass --teacher MODEL.")
    if teacher and is_description(teacher) and not data.unlabelled:
        raise NercrfError("a language model labels raw text. Pass that with --unlabelled.", teacher)
    if recipe.likeness and not data.patterns:
        raise NercrfError("this recipe learns from names in raw text. Pass --patterns FILE and --unlabelled TEXT.")
    is_trained_on = recipe.model.keep_types and data.unlabelled and types_of_backbone(recipe)
    if data.unlabelled and not (teacher or data.patterns or recipe.partial.types == "new" or is_trained_on):
        raise NercrfError(NOTHING_LABELS_RAW_TEXT)
    if Path(recipe.model.backbone).is_dir() and (members := members_of(recipe.model.backbone)):
        remedy = f"Start from one of its models, such as {members[0]}, and pass the whole as --teacher."
        raise NercrfError(f"an ensemble cannot be trained on. {remedy}", recipe.model.backbone)


def _splits_to_resume(recipe: Recipe, given: Mapping[str, Data]) -> Splits:
    """Earlier releases read any file that was not Unicode as Windows-1252, and did not store that they had."""
    try:
        return load_splits(recipe, given)
    except Undecodable:
        if recipe.data.read.encoding:
            raise
    notices.warning("The data is not UTF-8, so it is read as Windows-1252, as it was when the run began.")
    return load_splits(load_recipe(recipe, {"data.read.encoding": "cp1252"}), given)


def checked_callbacks(callbacks: Iterable[Callback], loss: "Loss | None") -> list[Callback]:
    if loss is not None and not callable(loss):
        raise TypeError(f"loss is a function of a batch, and not a {type(loss).__name__}")
    listed: list[Callback] = list(callbacks) if isinstance(callbacks, Iterable) else [callbacks]
    for callback in listed:
        if not isinstance(callback, Callback):
            raise TypeError(f"a callback is an instance of a subclass of nercrf.Callback, and not {callback!r}")
    return listed


def _sources_outside_the_data(recipe: Recipe, loss: "Loss | None") -> dict[str, str]:
    identity = {} if loss is None else {LOSS_KEY: "your own"}
    if recipe.distil.teacher and is_description(recipe.distil.teacher):
        identity[LANGUAGE_MODEL_KEY] = read_description(Path(recipe.distil.teacher)).fingerprint
    return identity


def _run(
    recipe: Recipe,
    given: Mapping[str, Data],
    folder: Path,
    *,
    callbacks: Sequence[Callback],
    loss: "Loss | None",
    resume: bool,
    overwrite: bool,
) -> TrainingResult:
    """The modules that need torch are imported once the recipe, the folder and the data have passed their checks."""
    if is_begun := resume and (folder / RECIPE_FILE).is_file():
        recipe = recipe_to_resume(folder, recipe)
    else:
        _require_inputs(recipe, has_weak="weak" in given or bool(recipe.data.weak))
        require_free(folder, recipe, overwrite=overwrite)
    result = TrainingResult.read(folder) if resume and (folder / RESULTS_FILE).is_file() else None
    identity = _sources_outside_the_data(recipe, loss)
    if is_begun:
        require_same_language_model(folder, identity)
    splits = _splits_to_resume(recipe, given) if is_begun else load_splits(recipe, given)
    identity |= splits.identity() | ({} if given.keys() - {"test"} else files_identity(recipe))
    if result is None:
        from nercrf.training.fit import Job, fit

        return fit(Job(splits=splits, identity=identity, callbacks=callbacks, loss=loss), folder, resume=resume)
    require_same_run(result.fingerprints, identity, folder, recipe)
    if not splits.test or result.test_fingerprint == fingerprint(splits.test):
        notices.warning("The run in %s has already finished.", folder)
        return result
    from nercrf.training.summary import summarise_again

    notices.warning("The run in %s has already finished. Its model is scored on the test data given now.", folder)
    return summarise_again(splits, result)


@showing_notices()
def train(
    recipe: RecipeSource = "default",
    *,
    data: Data | None = None,
    train: Data | None = None,
    validation: Data | None = None,
    test: Data | None = None,
    weak: Data | None = None,
    teacher: str | Path | None = None,
    unlabelled: str | Path | Sequence[str | Path] | None = None,
    patterns: PatternFiles | None = None,
    type_map: Mapping[str, str] | None = None,
    callbacks: Iterable[Callback] = (),
    loss: "Loss | None" = None,
    output: str | Path | None = None,
    overrides: Mapping[str, object] | None = None,
    resume: bool = False,
    overwrite: bool = False,
) -> TrainingResult:
    """Train a model, and leave the one that validates best in `output`.

    Args:
        recipe: A shipped recipe's name, a YAML file, or the same keys as a mapping.
        data: A folder or Hub id with the splits, or a `datasets.DatasetDict`.
        train, validation, test: One split each: a file, a folder, a `datasets.Dataset` or a list of `Document`.
        weak: Labels that are often wrong, such as a language model's. They are learnt first.
        teacher: A model, or a language model's YAML file, that labels what the data leaves open.
        unlabelled: Files or folders of text for the teacher or the patterns to label.
        patterns: Files of names and expressions, whose matches are entities.
        type_map: New names for types, in the data and in the models that the run starts from; `O` drops one.
        callbacks: Each is told of every stage's steps and epochs.
        loss: A function from a `LossBatch` to one value for each sentence, in place of the usual loss.
        overrides: Recipe keys to replace, such as `{"training.epochs": 3}`.
    """
    callbacks = checked_callbacks(callbacks, loss)
    folder = Path(output or default_output(recipe))
    splits = RunOptions(data=data, train=train, validation=validation, test=test, weak=weak)
    sources = RunOptions(teacher=teacher, unlabelled=unlabelled, patterns=patterns, type_map=type_map)
    resolved, given = with_options(recipe, overrides or {}, splits | sources)
    if resume and overwrite:
        raise NercrfError("--resume continues a run and --overwrite replaces it. Choose one.")
    require_usable_output(folder, resolved)
    with sole_writer(folder, folder / LOCK_FILE) if is_first_process() else nullcontext():
        return _run(resolved, given, folder, callbacks=callbacks, loss=loss, resume=resume, overwrite=overwrite)
