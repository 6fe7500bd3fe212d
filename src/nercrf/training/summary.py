"""Describing a finished run: its test scores, report, model card and results."""

import shutil
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from accelerate import Accelerator

from nercrf.core.files import write_text
from nercrf.evaluation.evaluate import evaluate_lattices
from nercrf.evaluation.result import History as History
from nercrf.pages.reports import write_training_report
from nercrf.tagging.tagger import Tagger
from nercrf.training.card import model_card
from nercrf.training.data import Splits, fingerprint
from nercrf.training.distil import standings
from nercrf.training.folder import CACHE_FOLDER, CARD_FILE, REPORT_FILE, STATE_FILE, read_metrics, write_results
from nercrf.training.recipe import Recipe
from nercrf.training.setup import build_accelerator
from nercrf.training.teacher import Teacher
from nercrf.training.validation import shared_lattices


def summarise(
    recipe: Recipe, splits: Splits, history: History, accelerator: Accelerator, folder: Path, teacher: Teacher | None
) -> dict[str, Any]:
    """The test data is scored by the saved model, as a user would load it."""
    tagger = Tagger.load(folder, device=str(accelerator.device))
    lattices = shared_lattices(tagger, splits.test, accelerator)
    test = evaluate_lattices(tagger.decoder, lattices, training=splits.train) if lattices else None
    f1 = test.f1 if test else history.kept["f1"]
    compared = standings(teacher, tagger, folder, splits, f1) if teacher and accelerator.is_main_process else {}
    results = {
        **({"distillation": {name: asdict(standing) for name, standing in compared.items()}} if compared else {}),
        **({"agreement": history.agreement} if history.agreement else {}),
        "validation": history.kept,
        "test": test.to_dict() if test else None,
        "ending": history.ending,
        "fingerprints": splits.identity(),
        "test_fingerprint": fingerprint(splits.test),
        "loss_curve": history.loss_curve,
    }
    if accelerator.is_main_process:
        write_training_report(
            folder / REPORT_FILE, title=f"Training {folder.resolve().name}", epochs=history.epochs,
            loss_curve=history.loss_curve, decoder=tagger.decoder, test=test, ending=history.ending,
            agreement=history.agreement, standings=compared,
        )  # fmt: skip
        write_text(folder / CARD_FILE, model_card(recipe, splits, tagger.types, history, test, compared))
        write_results(folder, results)
        (folder / STATE_FILE).unlink(missing_ok=True)
        shutil.rmtree(folder / CACHE_FOLDER, ignore_errors=True)
    return results


def summarise_again(recipe: Recipe, splits: Splits, folder: Path, results: Mapping[str, Any]) -> dict[str, Any]:
    """A finished run, with other test data."""
    epochs = read_metrics(folder)
    curve = results.get("loss_curve") or [(epoch["step"], epoch["loss"]) for epoch in epochs]
    history = History(epochs, results["validation"], curve, results.get("ending", ""), splits.agreement)
    accelerator = build_accelerator(recipe, str(folder))[0]
    teacher = Teacher(recipe, folder, str(accelerator.device)) if recipe.distil.teacher else None
    return summarise(recipe, splits, history, accelerator, folder, teacher)
