"""Taking a loop through its plan: progress, validation, the states to resume from, and stopping."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from accelerate import Accelerator
from accelerate.utils import gather_object
from safetensors import SafetensorError

from nercrf.core.errors import NercrfError, first_line, notices
from nercrf.core.files import STAGING_PREFIX, write_text
from nercrf.core.processes import is_first_process
from nercrf.core.progress import progress_bar
from nercrf.evaluation.history import History, Standing
from nercrf.model.precision import is_out_of_memory
from nercrf.training.folder import RESULTS_FILE, STATE_FILE, TrainingResult, prepare, remove_scratch, require_same_run
from nercrf.training.labels.splits import Splits
from nercrf.training.labels.training_data import TrainingData
from nercrf.training.loop.resume import PRECISION_KEY, load_state, save_state, saved_identity
from nercrf.training.loop.signals import TrainingInterrupted, deferred_signals
from nercrf.training.loop.stepping import Loop
from nercrf.training.setup import build_accelerator, build_loop
from nercrf.training.stages import Stage, stages_of
from nercrf.training.summary import Outcome, summarise
from nercrf.training.validation import end_epoch, with_earlier_stages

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


def _take_all_steps(loop: Loop, data: TrainingData, folder: Path, identity: Mapping[str, str]) -> None:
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
                end_epoch(loop, data, folder)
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


def _fit_stage(
    stage: Stage, earlier: Sequence[Stage], whole: Splits, data_identity: dict[str, str], *, resume: bool
) -> TrainingResult:
    """`earlier` are given for the last stage, whose result is the run's."""
    recipe, folder = stage.splits.recipe, stage.folder
    resuming = resume and (folder / STATE_FILE).is_file()
    begun_in = saved_identity(folder)[PRECISION_KEY] if resuming and recipe.training.precision == "auto" else None
    accelerator, precision = build_accelerator(recipe, str(folder), begun_in)
    pieces = recipe.training.pieces_on(accelerator.device.type)
    identity = data_identity | {PRECISION_KEY: precision, "the pieces in a batch": str(pieces)}
    identity["the number of processes"] = str(accelerator.num_processes)
    pieces_key = "batch_pieces" if pieces == recipe.training.batch_pieces else "gpu_batch_pieces"
    with _explaining_exhaustion(folder, pieces_key):
        _require_shared_folder(folder, accelerator)
        data = TrainingData(stage, str(accelerator.device))
        teacher = data.sources.teacher
        identity |= {"the teacher": teacher.fingerprint} if teacher else {}
        identity["the training sentences that the test data holds"] = str(data.tested_sentences)
        if resuming:
            require_same_run(saved_identity(folder), identity, folder, whole.recipe)
        loop = build_loop(recipe, data, accelerator, precision, folder if resuming else None)
        if resuming:
            loop.resume(load_state(folder, loop.model, loop.optimizer))
        elif resume:
            notices.warning("%s holds no saved state, so the run starts from its beginning.", folder)
        accelerator.wait_for_everyone()
        if accelerator.is_main_process:
            prepare(folder, whole.recipe, resuming=resuming)
        accelerator.init_trackers("logs")
        _take_all_steps(loop, data, folder, identity)
        history = History(loop.progress.epochs, loop.progress.loss_curve, _ending(loop), stage.splits.caveat)
        standings = dict(stage.standings)
        if stage.stands_as:
            standings[stage.stands_as] = Standing(f1=history.kept.f1)
        if earlier:
            history = with_earlier_stages(history, stage, earlier, accelerator)
        del loop
        accelerator.free_memory()
        accelerator.wait_for_everyone()
        splits = replace(stage.splits, recipe=whole.recipe, validation=data.validation, weak=whole.weak)
        inherited = stage.parent.result.estimated_f1 if stage.parent and not splits.validation else None
        outcome = Outcome(history, data_identity, inherited, standings)
        result = summarise(splits, outcome, accelerator, folder, teacher)
        accelerator.wait_for_everyone()
        if accelerator.is_main_process:
            remove_scratch(folder)
    for tracker in accelerator.trackers:
        tracker.finish()
    return result


def fit(splits: Splits, identity: dict[str, str], folder: Path, *, resume: bool) -> TrainingResult:
    """Every stage that has not finished yet."""
    finished: list[Stage] = []
    if not resume and is_first_process():
        remove_scratch(folder)
    for stage in stages_of(splits, folder):
        is_last = stage.folder == folder
        if resume and not is_last and (stage.folder / RESULTS_FILE).is_file():
            require_same_run(stage.result.fingerprints, identity, folder, splits.recipe)
        else:
            if finished or not is_last:
                notices.info("Stage %d: %s", len(finished) + 1, stage.title)
            is_begun = resume and (not finished or (stage.folder / STATE_FILE).is_file())
            result = _fit_stage(stage, finished if is_last else (), splits, identity, resume=is_begun)
        finished.append(stage)
    return result
