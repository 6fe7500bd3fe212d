"""Taking a loop through its plan: progress, validation, the states to resume from, and stopping."""

import math
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from accelerate import Accelerator
from accelerate.utils import gather_object
from safetensors import SafetensorError

from nercrf.core.errors import NercrfError, first_line, notices
from nercrf.core.files import STAGING_PREFIX, write_text
from nercrf.core.progress import progress_bar
from nercrf.evaluation.history import History
from nercrf.model.precision import is_out_of_memory
from nercrf.training.folder import CACHE_FOLDER, FIRST_ROUND, STATE_FILE, TrainingResult, prepare, require_same_run
from nercrf.training.labels.lessons import Lessons
from nercrf.training.labels.splits import Splits
from nercrf.training.loop.resume import PRECISION_KEY, load_state, save_state, saved_identity
from nercrf.training.loop.signals import TrainingInterrupted, deferred_signals
from nercrf.training.loop.stepping import Loop
from nercrf.training.recipe import Recipe
from nercrf.training.setup import build_accelerator, build_loop
from nercrf.training.summary import summarise
from nercrf.training.validation import end_epoch, with_first_round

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
        if not is_out_of_memory(error):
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


def _take_all_steps(loop: Loop, lessons: Lessons, folder: Path, identity: Mapping[str, str]) -> None:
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
                end_epoch(loop, lessons, folder)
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


def fit(splits: Splits, stated: Recipe, data_identity: dict[str, str], folder: Path, *, resume: bool) -> TrainingResult:
    """One round. `stated` is the recipe of the whole run."""
    recipe, resuming = splits.recipe, resume and (folder / STATE_FILE).is_file()
    begun_in = saved_identity(folder)[PRECISION_KEY] if resuming and recipe.training.precision == "auto" else None
    accelerator, precision = build_accelerator(recipe, str(folder), begun_in)
    pieces = recipe.training.pieces_on(accelerator.device.type)
    identity = data_identity | {PRECISION_KEY: precision, "the pieces in a batch": str(pieces)}
    identity["the number of processes"] = str(accelerator.num_processes)
    with _explaining_exhaustion(
        folder, "batch_pieces" if pieces == recipe.training.batch_pieces else "gpu_batch_pieces"
    ):
        _require_shared_folder(folder, accelerator)
        lessons = Lessons(splits, folder, str(accelerator.device))
        teacher = lessons.teachers[0] if recipe.distil.teacher else None
        identity |= {"the teacher": teacher.fingerprint} if teacher else {}
        identity["the training sentences that the test data holds"] = str(lessons.tested_sentences)
        if resuming:
            require_same_run(saved_identity(folder), identity, folder, stated)
        loop = build_loop(recipe, lessons, accelerator, precision, folder if resuming else None)
        if resuming:
            loop.resume(load_state(folder, loop.model, loop.optimizer))
        elif resume:
            notices.warning("%s holds no saved state, so the run starts from its beginning.", folder)
        accelerator.wait_for_everyone()
        if accelerator.is_main_process:
            prepare(folder, stated, resuming=resuming)
        accelerator.init_trackers("logs")
        _take_all_steps(loop, lessons, folder, identity)
        history = History(loop.progress.epochs, loop.progress.loss_curve, _ending(loop), splits.caveat)
        if splits.earlier:
            history = with_first_round(history, splits.earlier, folder, accelerator)
        del loop
        accelerator.free_memory()
        accelerator.wait_for_everyone()
        result = summarise(
            replace(splits, recipe=stated, validation=lessons.validation),
            data_identity,
            history,
            accelerator,
            folder,
            teacher,
        )
        accelerator.wait_for_everyone()
        for leftover in (CACHE_FOLDER, FIRST_ROUND) if accelerator.is_main_process else ():
            shutil.rmtree(folder / leftover, ignore_errors=True)
    for tracker in accelerator.trackers:
        tracker.finish()
    return result
