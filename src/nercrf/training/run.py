"""A whole training run, from a recipe to a folder that is a model."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import gather_object
from safetensors import SafetensorError

from nercrf.core.errors import NercrfError, first_line, notices, refuse_changes
from nercrf.core.files import STAGING_PREFIX, write_text
from nercrf.evaluation.evaluate import evaluate_lattices
from nercrf.evaluation.report import write_training_report
from nercrf.tagging.tagger import Tagger
from nercrf.text.pieces import PieceEncoder
from nercrf.training.card import model_card
from nercrf.training.data import Splits, load_splits
from nercrf.training.examples import TrainingSet
from nercrf.training.loop import METRICS_FILE, Loop, shared_lattices
from nercrf.training.new_types import with_known_types
from nercrf.training.plan import Plan
from nercrf.training.recipe import Recipe
from nercrf.training.recipe_file import dump_recipe, flattened, load_recipe
from nercrf.training.resume import PRECISION_KEY, STATE_FILE, Progress, saved_precision
from nercrf.training.setup import build_accelerator, build_model, fit_to_device

RECIPE_FILE, RESULTS_FILE, REPORT_FILE, CARD_FILE = "recipe.yaml", "results.json", "report.html", "README.md"
RESULTS_VERSION = 1
_RUN_FILES = (
    RESULTS_FILE,
    STATE_FILE,
    "config.json",
    "model.safetensors",
    METRICS_FILE,
    RECIPE_FILE,
    CARD_FILE,
    REPORT_FILE,
)
# A corpus may move, since its content is compared, and the training keys here change no weight.
_MAY_CHANGE_ON_RESUME = (
    "data.source",
    "data.train",
    "data.validation",
    "data.test",
    "training.gradient_checkpointing",
    "training.save_every",
    "training.tracker",
)


@dataclass(frozen=True)
class TrainingResult:
    """`validation` is the best epoch's line of the metrics log, and `test` that model's scores, given test data."""

    output: Path
    validation: dict[str, Any]
    test: dict[str, Any] | None

    def __fspath__(self) -> str:
        return str(self.output)


def _settings_of(recipe: Recipe) -> dict[str, Any]:
    return {key: value for key, value in flattened(recipe.model_dump(mode="json")) if key not in _MAY_CHANGE_ON_RESUME}


def _check_output(output: Path, recipe: Recipe, *, resume: bool, overwrite: bool) -> None:
    if resume and overwrite:
        raise NercrfError("--resume continues a run and --overwrite replaces it. Choose one.")
    if output.exists() and not output.is_dir():
        raise NercrfError("the output must be a folder, and this is a file.", str(output))
    if output.resolve() == Path(recipe.model.backbone).resolve():
        raise NercrfError("the output is the model that training starts from. Choose another --output.", str(output))
    if resume and (output / RECIPE_FILE).is_file():
        own = output / RECIPE_FILE
        refuse_changes(_settings_of(load_recipe(own)), _settings_of(recipe), str(output), f"pass {own} as the recipe")
    elif not overwrite and (taken := [name for name in _RUN_FILES if (output / name).exists()]):
        raise NercrfError(
            f"the folder already holds {taken[0]}. Choose another --output, continue that run with --resume, "
            "or replace it with --overwrite.",
            str(output),
        )


def _data_identity(splits: Splits) -> dict[str, str]:
    return {f"the {name} data": digest for name, digest in splits.fingerprints().items()}


def _require_shared_folder(output: Path, accelerator: Accelerator) -> None:
    """Every process reads the resume state and the finished model, which only the first writes."""
    if accelerator.num_processes == 1:
        return
    mark = output / f"{STAGING_PREFIX}shared"
    if accelerator.is_main_process:
        write_text(mark, "")
    accelerator.wait_for_everyone()
    if not all(gather_object([mark.exists()])):
        raise NercrfError("not every process sees this folder. Choose an --output on a shared disk.", str(output))


def _prepare_output(output: Path, recipe: Recipe, *, resuming: bool) -> None:
    for stale in [
        *output.glob(f"{STAGING_PREFIX}*"),
        *(output / name for name in _RUN_FILES if not resuming),
    ]:
        if stale.is_dir():
            shutil.rmtree(stale)
        stale.unlink(missing_ok=True)
    write_text(output / RECIPE_FILE, dump_recipe(recipe))


@contextmanager
def _explaining_exhaustion(output: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, SafetensorError) as error:
        raise NercrfError(
            f"cannot write to the folder ({first_line(error)}). The last complete checkpoint is intact: "
            "make room, and repeat the command with --resume.",
            str(output),
        ) from error
    except (RuntimeError, MemoryError) as error:
        if not isinstance(error, torch.OutOfMemoryError | MemoryError) and "allocate memory" not in str(error):
            raise
        raise NercrfError(
            "out of memory. Lower training.batch_pieces (and raise training.accumulation by the same factor) in a "
            "new run, or set training.gradient_checkpointing=true, which --resume allows."
        ) from error


def build_loop(recipe: Recipe, splits: Splits, accelerator: Accelerator, precision: str, output: Path) -> Loop:
    documents, types = splits.train, splits.types
    if recipe.partial.types == "new":
        documents, types = with_known_types(recipe.model.backbone, splits, str(accelerator.device))
    model, tokenizer = build_model(recipe, splits, types)
    fit_to_device(model, recipe.training, accelerator.device, precision)
    settings = model.config.settings
    encoder = PieceEncoder(tokenizer.backend_tokenizer.to_str(), settings.window)
    examples = TrainingSet(
        documents,
        model.config.tag_set,
        encoder,
        settings.word_rule,
        all_mentions_marked=recipe.partial.mentions == "all",
    )
    plan = Plan(examples, recipe, accelerator.num_processes)
    identity = _data_identity(splits)
    identity |= {"the number of processes": str(accelerator.num_processes), PRECISION_KEY: precision}
    notices.info(
        "Training %s on %s in %s: %d words, types %s, %d steps.",
        recipe.model.backbone, accelerator.device, precision, examples.words,
        ", ".join(model.config.tag_set.types), plan.epoch_ends[-1],
    )  # fmt: skip
    return Loop(accelerator, model, tokenizer, precision, plan, splits, output, identity)


def _finish(
    recipe: Recipe, splits: Splits, progress: Progress, accelerator: Accelerator, output: Path
) -> TrainingResult:
    """Score the saved model, as a user would load it, and describe the run."""
    tagger = Tagger.load(output, device=str(accelerator.device))
    lattices = shared_lattices(tagger, splits.test, accelerator)
    test = evaluate_lattices(tagger.decoder, lattices, training=splits.train) if lattices else None
    scores = {"validation": progress.best, "test": test.to_dict() if test else None}
    if accelerator.is_main_process:
        write_training_report(
            output / REPORT_FILE, title=f"Training {output.resolve().name}", epochs=progress.epochs,
            loss_curve=progress.loss_curve, decoder=tagger.decoder, test=test,
        )  # fmt: skip
        write_text(output / CARD_FILE, model_card(recipe, splits, tagger.types, progress.best, test))
        results = {"version": RESULTS_VERSION, **scores, "fingerprints": _data_identity(splits)}
        write_text(output / RESULTS_FILE, json.dumps(results, indent=2))
        (output / STATE_FILE).unlink(missing_ok=True)
    for tracker in accelerator.trackers:
        tracker.finish()
    return TrainingResult(output, progress.best, scores["test"])


def _with_data(recipe: Any, overrides: Mapping[str, Any], data: Mapping[str, Any]) -> tuple[Recipe, dict[str, Any]]:
    """Paths and Hub ids go into the recipe, which records them; data from Python stays beside it."""
    keys, given = dict(overrides), {}
    if data["source"] is not None or data["train"] is not None:
        # The user's corpus replaces the recipe's whole: its other splits would not belong to it.
        keys = {f"data.{name}": None for name in data} | keys
    for name, value in data.items():
        if isinstance(value, str | os.PathLike):
            keys[f"data.{name}"] = os.fspath(value)
        elif (
            name == "train"
            and isinstance(value, Sequence)
            and all(isinstance(part, str | os.PathLike) for part in value)
        ):
            keys["data.train"] = list(map(os.fspath, value))
        elif value is not None:
            given[name] = value
    return load_recipe(recipe, keys), given


def default_output(recipe: object) -> Path:
    return Path("runs") / (Path(recipe).stem if isinstance(recipe, str | Path) else "model")


def train(
    recipe: str | Path | Mapping[str, Any] | Recipe = "default",
    *,
    data: Any = None,
    train: Any = None,
    validation: Any = None,
    test: Any = None,
    output: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    resume: bool = False,
    overwrite: bool = False,
) -> TrainingResult:
    """Train a model, and leave the best one by validation F1 in `output`.

    Args:
        recipe: A shipped recipe's name, a YAML file, or the same keys as a mapping.
        data: A folder or Hub id with the splits, or a `datasets.DatasetDict`.
        train, validation, test: One split each: a file, a folder, a `datasets.Dataset` or a list of `Document`.
        overrides: Recipe keys to replace, such as `{"training.epochs": 3}`.
    """
    folder = Path(output or default_output(recipe))
    resolved, given = _with_data(
        recipe, overrides or {}, {"source": data, "train": train, "validation": validation, "test": test}
    )
    _check_output(folder, resolved, resume=resume, overwrite=overwrite)
    splits = load_splits(resolved, given)
    if resume and (folder / RESULTS_FILE).is_file():
        results = json.loads((folder / RESULTS_FILE).read_bytes())
        refuse_changes(results["fingerprints"], _data_identity(splits), str(folder))
        notices.warning("The run in %s has already finished.", folder)
        return TrainingResult(folder, results["validation"], results["test"])
    resuming = resume and (folder / STATE_FILE).is_file()
    keeps_precision = resuming and resolved.training.precision == "auto"
    accelerator, precision = build_accelerator(
        resolved, str(folder), saved_precision(folder) if keeps_precision else None
    )
    with _explaining_exhaustion(folder):
        _require_shared_folder(folder, accelerator)
        loop = build_loop(resolved, splits, accelerator, precision, folder)
        if resuming:
            loop.resume()
        elif resume:
            notices.warning("%s holds no saved state, so the run starts from its beginning.", folder)
        accelerator.wait_for_everyone()
        if accelerator.is_main_process:
            _prepare_output(folder, resolved, resuming=resuming)
        accelerator.init_trackers("logs")
        progress = loop.run()
        del loop
        accelerator.free_memory()
        accelerator.wait_for_everyone()
        return _finish(resolved, splits, progress, accelerator, folder)
