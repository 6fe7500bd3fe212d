"""Auditing training data, each part with a model that has not seen it."""

import random
import tempfile
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from nercrf.core.errors import NercrfError, notices
from nercrf.core.settings import Running
from nercrf.corpus.load import Data
from nercrf.evaluation.audit import Audit, Suspect, first_sentences, suspects_in
from nercrf.evaluation.evaluate import labelled_for, read_gold
from nercrf.files.options import ReadOptions
from nercrf.tagging.model_folder import members_of
from nercrf.tagging.tagger import Tagger
from nercrf.text.segment import sentence_documents
from nercrf.training.folder import RECIPE_FILE
from nercrf.training.recipe_file import load_recipe
from nercrf.training.run import train

_RECIPE_KEYS = {
    "device": "training.device",
    "precision": "training.precision",
    "context": "windows.context",
    "window": "windows.size",
    "overlap": "windows.overlap",
    "word_rule": "data.word_rule",
}


def audit_by_folds(
    recipe: str | Path,
    data: Data,
    *,
    folds: int = 5,
    top: int = 100,
    split: str = "train",
    reading: ReadOptions | None = None,
    overrides: Mapping[str, object] | None = None,
    **running: Unpack[Running],
) -> Audit:
    """Train `folds` models, and let each judge the part that it was not given.

    `recipe` is a recipe, or a trained folder, whose recipe is then used. `running` goes to `Tagger.load`, and sets
    the recipe's keys of the same meaning.
    """
    keys = {_RECIPE_KEYS[name]: value for name, value in running.items() if name in _RECIPE_KEYS}
    if running.get("device", "cpu") != "cpu":  # Training takes the GPU that it finds.
        keys["training.device"] = "auto"
    source: str | Path = recipe
    if Path(recipe).is_dir():
        source = Path(recipe, *members_of(recipe)[:1], RECIPE_FILE)
    if Path(recipe).is_dir() and not Path(source).is_file():
        raise NercrfError(
            f"folds are trained by the model's {RECIPE_FILE}, which it lacks. Name a recipe.", str(recipe)
        )
    resolved = load_recipe(source, keys | dict(overrides or {}))
    corpus = read_gold(data, replace(reading or ReadOptions(), layers=resolved.model.nested is True), split)
    documents = corpus.documents
    if len(documents) < 2 * folds:
        documents = [part for document in documents for part in sentence_documents(document)]
    if not 2 <= folds <= len(documents):
        raise NercrfError(f"--folds must be from 2 to the number of sentences, {len(documents)}.", corpus.name)
    order, origins = (
        random.Random(resolved.seed).sample(range(len(documents)), len(documents)),
        first_sentences(documents),
    )
    from nercrf.model.precision import choose_device

    choose_device(running.get("device", "auto"))  # A wrong one is refused before any training.
    suspects, unjudged = list[Suspect](), Counter[str]()
    for fold in range(folds):
        notices.info("Fold %d of %d", fold + 1, folds)
        held = sorted(order[fold::folds])
        with tempfile.TemporaryDirectory(prefix="nercrf-fold-") as folder:
            train(resolved, train=[documents[index] for index in sorted(set(order) - set(held))], output=folder)
            tagger = Tagger.load(folder, **running)
            judged = labelled_for(tagger, replace(corpus, documents=[documents[index] for index in held]))
            suspects += suspects_in(tagger, judged, [origins[index] for index in held], unjudged)
    return Audit(suspects, top, unjudged)
