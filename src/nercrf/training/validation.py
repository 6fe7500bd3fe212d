"""Scoring the model between epochs, and keeping the best."""

import shutil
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
from nercrf.evaluation.history import Epoch, History, best_epoch
from nercrf.evaluation.scores import Figures, estimated_figures
from nercrf.model.checkpoint import save_checkpoint
from nercrf.model.engine import TorchEngine
from nercrf.tagging.engine import model_files
from nercrf.tagging.tagger import Tagger
from nercrf.training.folder import TrainingResult, read_metrics, write_metrics
from nercrf.training.labels.lessons import Lessons
from nercrf.training.labels.sampling import marking_rate
from nercrf.training.labels.teacher import chunks
from nercrf.training.loop.stepping import Loop

_DOCUMENTS_COMPARED = 50


def shared_lattices(tagger: Tagger, documents: list[Document], accelerator: Accelerator) -> list[Lattice]:
    """Each process runs the backbone on its share, and all get every document exactly once."""
    shares = range(accelerator.process_index, len(documents), accelerator.num_processes)
    numbered = list(zip(shares, tagger.lattices(documents[index] for index in shares), strict=True))
    return [lattice for _, lattice in sorted(gather_object(numbered), key=lambda pair: pair[0])]


def _inherited(lessons: Lessons, tagger: Tagger, earlier: Path, device: str) -> tuple[Figures, float]:
    """With no labels left to validate on, the first round's scores stand. So does its temperature, but for the
    surer scores of a model that has trained longer.
    """
    kept, first = TrainingResult.read(earlier).validation, Tagger.load(earlier, device=device)
    sample = next(chunks(lessons.documents))[:_DOCUMENTS_COMPARED]
    growth = sharpness(tagger.lattices(sample)) / sharpness(first.lattices(sample))
    scores = Figures(precision=kept.precision, recall=kept.recall, f1=kept.f1, support=kept.support)
    return scores, round(steadied(first.settings.temperature, kept.support) * growth, 3)


def end_epoch(loop: Loop, lessons: Lessons, folder: Path) -> None:
    progress, accelerator, model = loop.progress, loop.accelerator, loop.model
    tagger, temperature = Tagger(TorchEngine(model.train(False), loop.tokenizer, loop.precision)), None
    lattices = shared_lattices(tagger, lessons.validation, accelerator)
    if lessons.earlier and not lattices:
        scores, temperature = _inherited(lessons, tagger, lessons.earlier, str(accelerator.device))
    else:
        rate = marking_rate(lessons.validation, tagger.types, lessons.entity_ratio)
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
        temperature = temperature or fit_temperature(tagger.decoder, lattices, lessons.documents)
        model.config.tagging = asdict(replace(model.config.settings, temperature=temperature))
        save_checkpoint(model, loop.tokenizer, folder)
    write_metrics(folder, progress.epochs)
    accelerator.log({f"validation/{key}": value for key, value in rates.items()}, progress.step)


def with_first_round(history: History, earlier: Path, folder: Path, accelerator: Accelerator) -> History:
    """The history of both rounds. If the first validated better, its model is the one that stays."""
    history = history.after(History(read_metrics(earlier), TrainingResult.read(earlier).loss_curve, ""))
    if accelerator.is_main_process:
        write_metrics(folder, history.epochs)
        if history.kept.epoch <= history.first_round:
            notices.warning("The second round did not improve on the labels alone, so the first round's model is kept.")
            with atomic_files(folder) as staged:
                for path in model_files(earlier):
                    shutil.copyfile(path, staged / path.name)
    return history
