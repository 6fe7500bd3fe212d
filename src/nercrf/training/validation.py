"""Scoring the model between epochs, and keeping the best."""

import shutil
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from accelerate import Accelerator
from accelerate.utils import gather_object

from nercrf.core.document import Document
from nercrf.core.errors import notices
from nercrf.core.files import atomic_files
from nercrf.decoding.lattices import Lattice
from nercrf.evaluation.calibration import fit_temperature, sharpness, steadied
from nercrf.evaluation.evaluate import decoded_pairs
from nercrf.evaluation.history import Epoch, History, best_epoch, joined
from nercrf.evaluation.scores import Figures, estimated_figures
from nercrf.model.checkpoint import save_checkpoint
from nercrf.model.engine import TorchEngine
from nercrf.tagging.engine import model_files
from nercrf.tagging.tagger import Tagger
from nercrf.training.folder import TrainingResult, read_metrics, write_metrics
from nercrf.training.labels.sampling import marking_rate
from nercrf.training.labels.teacher import chunks
from nercrf.training.labels.training_data import TrainingData
from nercrf.training.loop.stepping import Loop
from nercrf.training.stages import Stage

_DOCUMENTS_COMPARED = 50


def shared_lattices(tagger: Tagger, documents: list[Document], accelerator: Accelerator) -> list[Lattice]:
    """Each process runs the backbone on its share, and all get every document exactly once."""
    shares = range(accelerator.process_index, len(documents), accelerator.num_processes)
    numbered = list(zip(shares, tagger.lattices(documents[index] for index in shares), strict=True))
    return [lattice for _, lattice in sorted(gather_object(numbered), key=lambda pair: pair[0])]


def _inherited(data: TrainingData, tagger: Tagger, earlier: Path, device: str) -> tuple[Figures, float]:
    """With no labels left to validate on, the earlier stage's scores stand. So does its temperature, but for the
    surer scores of a model that has trained longer.
    """
    kept, first = TrainingResult.read(earlier).validation, Tagger.load(earlier, device=device)
    sample = next(chunks(data.documents))[:_DOCUMENTS_COMPARED]
    growth = sharpness(tagger.lattices(sample)) / sharpness(first.lattices(sample))
    scores = Figures(precision=kept.precision, recall=kept.recall, f1=kept.f1, support=kept.support)
    return scores, round(steadied(first.settings.temperature, kept.support) * growth, 3)


def end_epoch(loop: Loop, data: TrainingData, folder: Path) -> None:
    progress, accelerator, model = loop.progress, loop.accelerator, loop.model
    tagger, temperature = Tagger(TorchEngine(model.train(False), loop.tokenizer, loop.precision)), None
    lattices = shared_lattices(tagger, data.validation, accelerator)
    if data.stage.parent and not lattices:
        scores, temperature = _inherited(data, tagger, data.stage.parent.folder, str(accelerator.device))
    else:
        rate = marking_rate(data.validation, tagger.types, data.entity_ratio)
        scores = estimated_figures(decoded_pairs(tagger.decoder, lattices), rate)
    rates = {key: getattr(scores, key) for key in ("precision", "recall", "f1")}
    number, loss, seconds = len(progress.epochs) + 1, progress.epoch_loss / progress.epoch_words, round(loop.seconds, 1)
    progress.epochs.append(
        Epoch(epoch=number, step=progress.step, loss=loss, **rates, support=scores.support, seconds=seconds)
    )
    progress.epoch_loss, progress.epoch_words = 0.0, 0
    if not accelerator.is_main_process:
        return
    is_best, scored = (
        best_epoch(progress.epochs).epoch == number,
        f", validation F1 {100 * scores.f1:.2f}" * bool(lattices),
    )
    notices.info("Epoch %d: loss %.4f%s%s", number, loss, scored, ", saved" * is_best)
    if is_best:
        temperature = temperature or fit_temperature(tagger.decoder, lattices, data.documents)
        model.config.tagging = asdict(replace(model.config.settings, temperature=temperature))
        save_checkpoint(model, loop.tokenizer, folder)
    write_metrics(folder, progress.epochs)
    accelerator.log({f"validation/{key}": value for key, value in rates.items()}, progress.step)


def _history_of(stage: Stage) -> History:
    return History(read_metrics(stage.folder), stage.result.loss_curve, "")


def with_earlier_stages(history: History, stage: Stage, earlier: Sequence[Stage], accelerator: Accelerator) -> History:
    """The history of the whole run. If the last stage's rival validated better, that one's model stays."""
    rival, stages = stage.rival, [*earlier, stage]
    has_lost = rival is not None and rival.result.validation.f1 > history.kept.f1
    winner = rival if rival and has_lost else stage
    parts = [*map(_history_of, earlier), history]
    whole = joined(parts, [one.title for one in stages], [one.folder for one in stages].index(winner.folder))
    if accelerator.is_main_process:
        write_metrics(stage.folder, whole.epochs)
        if has_lost:
            notices.warning("The last stage did not improve on your labels alone, so their model is kept.")
            with atomic_files(stage.folder) as staged:
                for path in model_files(winner.folder):
                    shutil.copyfile(path, staged / path.name)
    return whole
