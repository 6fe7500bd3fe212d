"""Taking a loop through its plan: progress, validation, the states to resume from, and stopping."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean

import torch
from accelerate import Accelerator
from accelerate.utils import gather_object
from safetensors import SafetensorError

from nercrf.core.errors import NercrfError, first_line, notices
from nercrf.core.files import STAGING_PREFIX, write_text
from nercrf.core.progress import progress_bar
from nercrf.core.stored import refuse_changes
from nercrf.evaluation.result import History
from nercrf.training.data import Splits
from nercrf.training.distil import with_validation_labels
from nercrf.training.folder import STATE_FILE, prepare
from nercrf.training.loop import Loop
from nercrf.training.recipe import Recipe
from nercrf.training.resume import PRECISION_KEY, load_state, save_state, saved_identity
from nercrf.training.setup import build_accelerator, build_loop
from nercrf.training.signals import TrainingInterrupted, deferred_signals
from nercrf.training.summary import summarise
from nercrf.training.teacher import Teacher
from nercrf.training.validation import end_epoch

_CURVE_POINTS = 200


@contextmanager
def _explaining_exhaustion(folder: Path, key: str) -> Iterator[None]:
    try:
        yield
    except (OSError, SafetensorError) as error:
        raise NercrfError(
            f"cannot write ({first_line(error)}). The last complete checkpoint is intact: "
            "make room, and repeat the command with --resume.",
            str(folder),
        ) from error
    except (RuntimeError, MemoryError) as error:
        if not isinstance(error, torch.OutOfMemoryError | MemoryError) and "allocate memory" not in str(error):
            raise
        raise NercrfError(
            f"out of memory. Lower training.{key} (and raise training.accumulation by the same factor) in a new run, "
            "or repeat the command with --resume --set training.gradient_checkpointing=true."
        ) from error


def _require_shared_folder(folder: Path, accelerator: Accelerator) -> None:
    """Every process reads the resume state and the finished model, which only the first writes."""
    if accelerator.num_processes == 1:
        return
    mark = folder / f"{STAGING_PREFIX}shared"
    if accelerator.is_main_process:
        write_text(mark, "")
    accelerator.wait_for_everyone()
    if not all(gather_object([mark.exists()])):
        raise NercrfError("not every process sees this folder. Choose an --output on a shared disk.", str(folder))


def _ending(loop: Loop) -> str:
    training, progress = loop.recipe.training, loop.progress
    if progress.step < loop.plan.epoch_ends[-1]:
        return f"validation F1 had not risen for {training.patience} epochs (training.patience)"
    if progress.step == training.max_steps:
        return f"it reached its limit of {training.max_steps} steps (training.max_steps)"
    return "it had run all its epochs (training.epochs)"


def _take_all_steps(loop: Loop, splits: Splits, folder: Path, identity: Mapping[str, str]) -> None:
    accelerator, progress = loop.accelerator, loop.progress
    total, save_every, is_writer = (
        loop.plan.epoch_ends[-1],
        loop.recipe.training.save_every,
        accelerator.is_main_process,
    )
    recent: list[float] = []
    with (
        deferred_signals() as signals,
        progress_bar("Training", total, done=progress.step, visible=is_writer) as advance,
    ):
        for step in loop.remaining_steps():
            loop.take_step(step, signals)
            is_saved = bool(save_every and progress.step % save_every == 0)
            if not (loop.is_due or is_saved or progress.step in loop.plan.epoch_ends):
                continue
            losses, received = loop.settle()
            for number, loss in enumerate(losses, progress.step - len(losses) + 1):
                recent.append(loss)
                advance(f"loss {fmean(recent):.4f}")
                if number % math.ceil(total / _CURVE_POINTS) == 0:
                    progress.loss_curve.append((number, fmean(recent)))
                    accelerator.log({"train/loss": fmean(recent)}, number)
                    recent.clear()
            if progress.step in loop.plan.epoch_ends:
                end_epoch(loop, splits, folder)
            if is_writer and (received or is_saved):
                progress.seconds = loop.seconds
                progress.scaler = accelerator.scaler.state_dict() if accelerator.scaler else {}
                save_state(folder, loop.model, loop.optimizer, progress, identity)
            if received:
                accelerator.wait_for_everyone()
                notices.warning(
                    "Stopped after step %d and saved. To go on, repeat the command with --resume.", progress.step
                )
                raise TrainingInterrupted(received)
    if progress.step < total:
        notices.info("Stopping early: %s.", _ending(loop))


def fit(recipe: Recipe, splits: Splits, folder: Path, *, resume: bool) -> dict[str, object]:
    """Train into `folder`, and return what its results.json holds."""
    resuming = resume and (folder / STATE_FILE).is_file()
    keeps_precision = resuming and recipe.training.precision == "auto"
    accelerator, precision = build_accelerator(
        recipe, str(folder), saved_identity(folder)[PRECISION_KEY] if keeps_precision else None
    )
    identity = splits.identity() | {"the number of processes": str(accelerator.num_processes), PRECISION_KEY: precision}
    identity["the pieces in a batch"] = str(recipe.training.pieces_on(accelerator.device.type))
    is_enlarged = identity["the pieces in a batch"] != str(recipe.training.batch_pieces)
    with _explaining_exhaustion(folder, "gpu_batch_pieces" if is_enlarged else "batch_pieces"):
        _require_shared_folder(folder, accelerator)
        teacher = Teacher(recipe, folder, str(accelerator.device)) if recipe.distil.teacher else None
        if teacher:
            teacher.require_types(splits)
            splits, identity = with_validation_labels(splits, teacher), identity | {"the teacher": teacher.fingerprint}
        if resuming:
            refuse_changes(saved_identity(folder), identity, folder)
        loop = build_loop(recipe, splits, accelerator, precision, teacher)
        if resuming:
            loop.resume(load_state(folder, loop.model, loop.optimizer))
        elif resume:
            notices.warning("%s holds no saved state, so the run starts from its beginning.", folder)
        accelerator.wait_for_everyone()
        if accelerator.is_main_process:
            prepare(folder, recipe, resuming=resuming)
        accelerator.init_trackers("logs")
        _take_all_steps(loop, splits, folder, identity)
        history = History(
            loop.progress.epochs, loop.progress.best, loop.progress.loss_curve, _ending(loop), splits.agreement
        )
        del loop
        accelerator.free_memory()
        accelerator.wait_for_everyone()
        results = summarise(recipe, splits, history, accelerator, folder, teacher)
    for tracker in accelerator.trackers:
        tracker.finish()
    return results
