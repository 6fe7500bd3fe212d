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
from nercrf.evaluation.scores import span_scores
from nercrf.model.checkpoint import save_checkpoint
from nercrf.model.engine import TorchEngine
from nercrf.tagging.tagger import Tagger
from nercrf.training.data import Splits
from nercrf.training.folder import write_metrics
from nercrf.training.loop import Loop


def shared_lattices(tagger: Tagger, documents: list[Document], accelerator: Accelerator) -> list[Lattice]:
    """Each process runs the backbone on its share, and all get every document exactly once."""
    shares = range(accelerator.process_index, len(documents), accelerator.num_processes)
    numbered = list(zip(shares, tagger.lattices(documents[index] for index in shares), strict=True))
    return [lattice for _, lattice in sorted(gather_object(numbered), key=lambda pair: pair[0])]


def end_epoch(loop: Loop, splits: Splits, folder: Path) -> None:
    progress, accelerator, model = loop.progress, loop.accelerator, loop.model
    tagger = Tagger(TorchEngine(model.train(False), loop.tokenizer, loop.precision))
    lattices = shared_lattices(tagger, splits.validation, accelerator)
    scores = span_scores(decoded_pairs(tagger.decoder, lattices))
    rates = {key: getattr(scores, key) for key in ("precision", "recall", "f1")}
    number, loss = len(progress.epochs) + 1, progress.epoch_loss / progress.epoch_words
    metrics = {"epoch": number, "step": progress.step, "loss": loss, **rates, "support": scores.support}
    progress.epochs.append(metrics | {"seconds": round(loop.seconds, 1)})
    progress.epoch_loss, progress.epoch_words = 0.0, 0
    if not accelerator.is_main_process:
        return
    is_best = progress.best is progress.epochs[-1]
    notices.info(
        "Epoch %d: loss %.4f, validation F1 %.2f%s", number, loss, 100 * scores.f1, ", saved" if is_best else ""
    )
    if is_best:
        temperature = fit_temperature(tagger.decoder, lattices, splits.train)
        model.config.tagging = asdict(replace(model.config.settings, temperature=temperature))
        save_checkpoint(model, loop.tokenizer, folder)
    write_metrics(folder, progress.epochs)
    accelerator.log({f"validation/{key}": value for key, value in rates.items()}, progress.step)
