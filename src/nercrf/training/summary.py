"""Describing a finished run: its test scores, report, model card and results."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from accelerate import Accelerator

from nercrf.core.document import Document
from nercrf.core.files import write_text
from nercrf.evaluation.estimate import Estimate, estimate_from
from nercrf.evaluation.evaluate import decoded_pairs, evaluate_lattices
from nercrf.evaluation.history import History, Standing
from nercrf.evaluation.reports import write_training_report
from nercrf.evaluation.scores import span_scores
from nercrf.tagging.model_folder import megabytes
from nercrf.tagging.tagger import Tagger
from nercrf.training.card import model_card
from nercrf.training.folder import (
    CACHE_FOLDER,
    CARD_FILE,
    REPORT_FILE,
    STATE_FILE,
    TrainingResult,
    read_metrics,
    remove_scratch,
)
from nercrf.training.labels.fingerprints import fingerprint
from nercrf.training.labels.shared_text import without_trained_text
from nercrf.training.labels.splits import Splits
from nercrf.training.labels.teacher import Teacher
from nercrf.training.setup import build_accelerator
from nercrf.training.validation import shared_lattices


def _standings(teacher: Teacher, folder: Path, documents: Sequence[Document], f1: float) -> dict[str, Standing]:
    """`f1` is the student's on the documents."""
    scores = span_scores(decoded_pairs(teacher.decoder, list(teacher.lattices(documents)), teacher.type_map))
    return {
        name: Standing(f1=score, megabytes=megabytes(model))
        for name, model, score in (("teacher", teacher.name, scores.f1), ("student", str(folder), f1))
    }


@dataclass(frozen=True)
class Outcome:
    """What is known of a run before its model is loaded again. `standings` are on the validation data."""

    history: History
    identity: dict[str, str]
    estimate: Estimate | None
    standings: dict[str, Standing]


def _next_step(splits: Splits, folder: Path) -> str:
    if not (splits.weak and splits.agreement):
        return ""
    data = splits.recipe.data
    pool = next(iter([*data.weak, *data.unlabelled]), "TEXTS")
    command = shlex.join(["nercrf", "select", str(folder), pool, "--top", "100", "--output", "to-correct.jsonl"])
    return f"correct the hundred sentences that this picks, and train again with them as --train: {command}"


def summarise(
    splits: Splits, outcome: Outcome, accelerator: Accelerator, folder: Path, teacher: Teacher | None
) -> TrainingResult:
    """The test data is scored by the saved model, as a user would load it."""
    history, estimate, standings = outcome.history, outcome.estimate, outcome.standings
    tagger = Tagger.load(folder, device=str(accelerator.device))
    lattices = shared_lattices(tagger, splits.test, accelerator)
    test = evaluate_lattices(tagger.decoder, lattices, training=splits.train) if lattices else None
    if splits.is_held_out and not (history.caveat or estimate):
        held_out = evaluate_lattices(tagger.decoder, shared_lattices(tagger, splits.validation, accelerator))
        estimate = estimate_from(held_out, [*splits.train, *splits.validation])
    if teacher and accelerator.is_main_process:
        standings = _standings(teacher, folder, splits.test or splits.validation, (test or history.kept).f1)
    result = TrainingResult(
        output=folder, validation=history.kept, test=test, caveat=history.caveat, ending=history.ending,
        distillation=standings, fingerprints=outcome.identity, test_fingerprint=fingerprint(splits.test),
        loss_curve=history.loss_curve, estimated_f1=estimate, next_step=_next_step(splits, folder),
    )  # fmt: skip
    if accelerator.is_main_process:
        title = f"Training {folder.resolve().name}"
        write_training_report(
            folder / REPORT_FILE, title, history, tagger.decoder, test, standings, estimate, result.next_step
        )
        write_text(folder / CARD_FILE, model_card(splits, tagger.types, history, result))
        result.write()
        (folder / STATE_FILE).unlink(missing_ok=True)
    return result


def summarise_again(splits: Splits, result: TrainingResult) -> TrainingResult:
    """A finished run, with other test data."""
    recipe, folder = splits.recipe, result.output
    history = History(read_metrics(folder), result.loss_curve, result.ending, result.caveat, result.validation.epoch)
    accelerator = build_accelerator(recipe, str(folder))[0]
    teacher = None
    if splits.teacher:
        teacher = Teacher(splits.teacher, folder / CACHE_FOLDER, str(accelerator.device), None, recipe.data.type_map)
    splits = replace(
        splits, test=without_trained_text(splits.test, [*splits.train, *splits.validation * splits.is_held_out], "test")
    )
    outcome = Outcome(history, result.fingerprints, result.estimated_f1, result.distillation)
    result = summarise(splits, outcome, accelerator, folder, teacher)
    remove_scratch(folder)
    return result
