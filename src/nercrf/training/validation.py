"""Scoring the model between epochs, and keeping the best."""

from dataclasses import asdict, replace
from pathlib import Path

from accelerate import Accelerator
from accelerate.utils import gather_object

from nercrf.core.document import Document
from nercrf.core.errors import notices
from nercrf.decoding.lattices import Lattice
from nercrf.evaluation.calibration import fit_temperature
from nercrf.evaluation.evaluate import decoded_pairs
from nercrf.evaluation.history import Epoch, best_epoch
from nercrf.evaluation.scores import estimated_figures
from nercrf.model.checkpoint import save_checkpoint
from nercrf.model.engine import TorchEngine
from nercrf.tagging.tagger import Tagger
from nercrf.training.folder import write_metrics
from nercrf.training.labels.lessons import Lessons
from nercrf.training.labels.sampling import marking_rate
from nercrf.training.loop.stepping import Loop


def shared_lattices(tagger: Tagger, documents: list[Document], accelerator: Accelerator) -> list[Lattice]:
    """Each process runs the backbone on its share, and all get every document exactly once."""
    shares = range(accelerator.process_index, len(documents), accelerator.num_processes)
    numbered = list(zip(shares, tagger.lattices(documents[index] for index in shares), strict=True))
    return [lattice for _, lattice in sorted(gather_object(numbered), key=lambda pair: pair[0])]


def end_epoch(loop: Loop, lessons: Lessons, folder: Path) -> None:
    progress, accelerator, model = loop.progress, loop.accelerator, loop.model
    tagger = Tagger(TorchEngine(model.train(False), loop.tokenizer, loop.precision))
    lattices = shared_lattices(tagger, lessons.validation, accelerator)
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
    is_best = best_epoch(progress.epochs).epoch == number
    notices.info("Epoch %d: loss %.4f, validation F1 %.2f%s", number, loss, 100 * scores.f1, ", saved" * is_best)
    if is_best:
        temperature = fit_temperature(tagger.decoder, lattices, lessons.documents)
        model.config.tagging = asdict(replace(model.config.settings, temperature=temperature))
        save_checkpoint(model, loop.tokenizer, folder)
    write_metrics(folder, progress.epochs)
    accelerator.log({f"validation/{key}": value for key, value in rates.items()}, progress.step)
