"""Callbacks that score the model between epochs, keep the best, and stop when it gains no more."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from accelerate import Accelerator
from accelerate.utils import gather_object

from nercrf.core.document import Document
from nercrf.core.errors import notices
from nercrf.core.files import atomic_files
from nercrf.decoding.lattices import Lattice
from nercrf.evaluation.calibration import fit_temperature, sharpness, steadied
from nercrf.evaluation.evaluate import decoded_pairs
from nercrf.evaluation.history import History, best_epoch, joined, name_of_figure
from nercrf.evaluation.scores import Figures, Scores, estimated_figures
from nercrf.model.checkpoint import save_checkpoint
from nercrf.model.engine import TorchEngine
from nercrf.tagging.model_folder import copy_model
from nercrf.tagging.tagger import Tagger
from nercrf.trainer.callbacks import Callback, Run
from nercrf.training.folder import explaining_writes, read_metrics, write_metrics
from nercrf.training.labels.sampling import marking_rate
from nercrf.training.labels.teacher import chunks
from nercrf.training.labels.training_data import TrainingData
from nercrf.training.records import Record
from nercrf.training.setup import Setup
from nercrf.training.stages import Stage

_DOCUMENTS_COMPARED = 50


def shared_lattices(tagger: Tagger, documents: list[Document], accelerator: Accelerator) -> list[Lattice]:
    """Each process runs the backbone on its share, and all get every document exactly once."""
    shares = range(accelerator.process_index, len(documents), accelerator.num_processes)
    numbered = list(zip(shares, tagger.lattices(documents[index] for index in shares), strict=True))
    return [lattice for _, lattice in sorted(gather_object(numbered), key=lambda pair: pair[0])]


class Validation(Callback):
    """With no labels left to validate on, the earlier stage's scores stand."""

    def __init__(self, data: TrainingData, setup: Setup) -> None:
        self.data = data
        self.setup = setup
        self.inherits_from = None if data.validation else data.stage.parent
        self._tagger: Tagger
        self._lattices: list[Lattice] = []

    def after_epoch(self, run: Run) -> None:
        self._tagger = Tagger(TorchEngine(run.model.train(False), self.setup.tokenizer, self.setup.precision))
        scores: Scores
        if self.inherits_from:
            scores = self.inherits_from.result.validation
        else:
            documents = self.data.validation
            self._lattices = shared_lattices(self._tagger, documents, self.setup.trainer.accelerator)
            rate = marking_rate(documents, self._tagger.types, self.data.entity_ratio)
            scores = estimated_figures(decoded_pairs(self._tagger.decoder, self._lattices), rate)
        unseen = {label: Figures() for label in self._tagger.types}
        run.validation = replace(scores, per_type=unseen | scores.per_type)

    def temperature(self) -> float:
        """For the model as it was last validated."""
        if not self.inherits_from:
            return fit_temperature(self._tagger.decoder, self._lattices, self.data.documents) or 1.0
        # The earlier stage's stands, but for the surer scores of a model that has trained longer.
        earlier = Tagger.load(self.inherits_from.folder, device=str(self.setup.trainer.accelerator.device))
        sample = next(chunks(self.data.documents))[:_DOCUMENTS_COMPARED]
        growth = sharpness(self._tagger.lattices(sample)) / sharpness(earlier.lattices(sample))
        support = self.inherits_from.result.validation.support
        return round(steadied(earlier.settings.temperature, support) * growth, 3)


@dataclass
class KeepingTheBest(Callback):
    validation: Validation
    record: Record
    keep_by: str

    def after_epoch(self, run: Run) -> None:
        if not run.is_main_process:
            return
        epoch = self.record.epochs[-1]
        is_best = best_epoch(self.record.epochs, self.keep_by) is epoch
        parts = [f"loss {epoch.loss:.4f}"]
        if not self.validation.inherits_from:
            parts.append(f"validation F1 {100 * epoch.f1:.2f}")
            if self.keep_by != "f1":
                parts.append(f"{self.keep_by} {100 * epoch.figure(self.keep_by):.2f}")
        if is_best:
            parts.append("saved")
        notices.info("Epoch %d: %s", epoch.epoch, ", ".join(parts))
        if is_best:
            config = run.model.config
            config.tagging = replace(config.settings, temperature=self.validation.temperature()).to_dict()
            folder = self.validation.data.stage.folder
            with explaining_writes(folder):
                save_checkpoint(run.model, self.validation.setup.tokenizer, folder)


@dataclass
class Patience(Callback):
    record: Record
    keep_by: str
    epochs: int | None

    def after_epoch(self, run: Run) -> None:
        scores = [epoch.figure(self.keep_by) for epoch in self.record.epochs]
        if not (self.epochs and any(scores)):  # A model that finds nothing yet is still warming up.
            return
        if len(scores) - 1 - scores.index(max(scores)) >= self.epochs:
            name = name_of_figure(self.keep_by)
            run.stop(f"validation {name} had not risen for {self.epochs} epochs (training.patience)")


def _history_of(stage: Stage) -> History:
    return History(read_metrics(stage.folder), stage.result.loss_curve, "", kept_epoch=stage.result.validation.epoch)


def with_earlier_stages(history: History, stage: Stage, earlier: Sequence[Stage], accelerator: Accelerator) -> History:
    """The history of the whole run. If the last stage's rival validated better, that one's model stays."""
    rival = stage.rival
    stages = [*earlier, stage]
    keep_by = history.keep_by
    has_lost = rival is not None and rival.result.validation.figure(keep_by) > history.kept.figure(keep_by)
    winner = rival if rival and has_lost else stage
    parts = [*map(_history_of, earlier), history]
    whole = joined(parts, [one.title for one in stages], [one.folder for one in stages].index(winner.folder))
    if accelerator.is_main_process:
        write_metrics(stage.folder, whole.epochs)
        if has_lost:
            notices.warning("The last stage did not improve on your labels alone, so their model is kept.")
            with atomic_files(stage.folder) as staged:
                copy_model(winner.folder, staged)
    return whole
