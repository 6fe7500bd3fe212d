"""Training a run's stages, each in its folder and with its callbacks."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from accelerate import Accelerator
from accelerate.utils import gather_object

from nercrf.core.errors import NercrfError, notices, option
from nercrf.core.files import STAGING_PREFIX, write_text
from nercrf.core.processes import is_first_process
from nercrf.core.progress import progress_bar
from nercrf.evaluation.history import History, Standing
from nercrf.model.precision import is_out_of_memory
from nercrf.trainer.callbacks import Callback
from nercrf.trainer.loop import Trainer
from nercrf.trainer.losses import Loss
from nercrf.training.folder import (
    RESULTS_FILE,
    STATE_FILE,
    TrainingResult,
    explaining_writes,
    prepare,
    remove_scratch,
)
from nercrf.training.identity import BATCHES_KEY, PACKED, PRECISION_KEY, require_same_run, saved_identity
from nercrf.training.labels.splits import Splits
from nercrf.training.labels.training_data import TrainingData
from nercrf.training.records import ProgressBar, Record, Recording
from nercrf.training.resume import Saving, load_state
from nercrf.training.setup import Setup, build_accelerator, set_up
from nercrf.training.signals import deferred_signals
from nercrf.training.stages import Stage, stages_of
from nercrf.training.summary import Outcome, summarise
from nercrf.training.validation import KeepingTheBest, Patience, Validation, with_earlier_stages


@dataclass(frozen=True, kw_only=True)
class Job:
    """What holds for every stage. `identity` is what must be the same for the run to go on."""

    splits: Splits
    identity: dict[str, str]
    callbacks: Sequence[Callback] = ()
    loss: Loss | None = None


@contextmanager
def _explaining_memory(key: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        raise NercrfError(
            f"out of memory. Lower training.{key} (and raise training.accumulation by the same factor) in a new run, "
            f"or set training.gradient_checkpointing=true and go on with {option('resume')}."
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


def _ending(trainer: Trainer) -> str:
    run = trainer.run
    if run.step < run.steps:
        return run.progress.ending
    if run.step == trainer.settings.length.max_steps:
        return f"it reached its limit of {run.step} steps (training.max_steps)"
    return "it had run all its epochs (training.epochs)"


def _train(job: Job, data: TrainingData, setup: Setup, record: Record, identity: Mapping[str, str]) -> History:
    trainer = setup.trainer
    run = trainer.run
    folder = data.stage.folder
    training = job.splits.recipe.training
    validation = Validation(data, setup)
    with (
        deferred_signals() as signals,
        progress_bar("Training", run.steps, done=run.step, visible=run.is_main_process) as advance,
    ):
        callbacks = [
            ProgressBar(advance),
            *filter(None, [setup.blending]),
            validation,
            *job.callbacks,
            Recording(record, folder, trainer.accelerator),
            KeepingTheBest(validation, record, training.keep_by),
            Patience(record, training.keep_by, training.patience),
            Saving(folder, trainer, record, identity, training.save_every, signals),
        ]
        trainer.fit(callbacks)
    if run.step < run.steps:
        notices.info("Stopping early: %s.", _ending(trainer))
    caveat = data.stage.splits.caveat
    return History(record.epochs, record.loss_curve, _ending(trainer), caveat, keep_by=training.keep_by)


def _stage_identity(job: Job, data: TrainingData, accelerator: Accelerator, precision: str) -> dict[str, str]:
    identity = job.identity | {
        PRECISION_KEY: precision,
        "the pieces in a batch": str(job.splits.recipe.training.pieces_on(accelerator.device.type)),
        "the number of processes": str(accelerator.num_processes),
        "the training sentences that the test data holds": str(data.tested_sentences),
    }
    if data.sources.teacher:
        identity["the teacher"] = data.sources.teacher.fingerprint
    return identity


def _fit_stage(job: Job, stage: Stage, earlier: Sequence[Stage], *, resume: bool) -> TrainingResult:
    """`earlier` are given for the last stage, whose result is the run's."""
    recipe = job.splits.recipe
    folder = stage.folder
    saved = saved_identity(folder) if resume and (folder / STATE_FILE).is_file() else {}
    begun_in = saved.get(PRECISION_KEY) if recipe.training.precision == "auto" else None
    accelerator, precision = build_accelerator(recipe, str(folder), begun_in)
    is_usual_batch = recipe.training.pieces_on(accelerator.device.type) == recipe.training.batch_pieces
    with _explaining_memory("batch_pieces" if is_usual_batch else "gpu_batch_pieces"):
        with explaining_writes(folder):
            _require_shared_folder(folder, accelerator)
            data = TrainingData(stage, str(accelerator.device))
            identity = _stage_identity(job, data, accelerator, precision)
            if saved:
                packs = saved.pop(BATCHES_KEY, "") == PACKED
                require_same_run(saved, identity, folder, recipe)
                setup = set_up(data, accelerator, precision, job.loss, resumed_packed=packs)
                record = load_state(folder, setup.trainer)
            else:
                setup = set_up(data, accelerator, precision, job.loss)
                record = Record()
                if resume:
                    notices.warning("%s holds no saved state, so the run starts from its beginning.", folder)
            identity[BATCHES_KEY] = PACKED if setup.trainer.settings.packs else "grouped by length"
            accelerator.wait_for_everyone()
            if accelerator.is_main_process:
                prepare(folder, recipe, resuming=bool(saved))
            accelerator.init_trackers("logs")
        history = _train(job, data, setup, record, identity)
        del setup
        accelerator.free_memory()
        with explaining_writes(folder):
            result = _finish(job, data, history, earlier, accelerator)
    for tracker in accelerator.trackers:
        tracker.finish()
    return result


def _finish(
    job: Job, data: TrainingData, history: History, earlier: Sequence[Stage], accelerator: Accelerator
) -> TrainingResult:
    stage = data.stage
    standings = dict(stage.standings)
    if stage.stands_as:
        standings[stage.stands_as] = Standing(f1=history.kept.f1)
    if earlier:
        history = with_earlier_stages(history, stage, earlier, accelerator)
    accelerator.wait_for_everyone()
    splits = replace(stage.splits, validation=data.validation, weak=job.splits.weak)
    inherited = stage.parent.result.estimated_f1 if stage.parent and not splits.validation else None
    outcome = Outcome(history, job.identity, inherited, standings)
    result = summarise(splits, outcome, accelerator, stage.folder, data.sources.teacher)
    accelerator.wait_for_everyone()
    if accelerator.is_main_process:
        remove_scratch(stage.folder)
    return result


def fit(job: Job, folder: Path, *, resume: bool) -> TrainingResult:
    """Every stage that has not finished yet."""
    finished: list[Stage] = []
    if not resume and is_first_process():
        remove_scratch(folder)
    for stage in stages_of(job.splits, folder):
        is_last = stage.folder == folder
        if resume and not is_last and (stage.folder / RESULTS_FILE).is_file():
            require_same_run(stage.result.fingerprints, job.identity, folder, job.splits.recipe)
        else:
            if finished or not is_last:
                notices.info("Stage %d: %s", len(finished) + 1, stage.title)
            is_begun = resume and (not finished or (stage.folder / STATE_FILE).is_file())
            result = _fit_stage(job, stage, finished if is_last else (), resume=is_begun)
        finished.append(stage)
    return result
