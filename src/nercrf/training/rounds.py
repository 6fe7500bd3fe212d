"""Training in two rounds. The first learns some of the labels, and is scored on the rest. The second goes on from it
with all that the first did not have: those labels, and the raw text.
"""

import math
from dataclasses import replace
from pathlib import Path

from nercrf.core.errors import notices
from nercrf.training.fit import fit
from nercrf.training.folder import FIRST_ROUND, RESULTS_FILE, STATE_FILE, TrainingResult, read_metrics, require_same_run
from nercrf.training.labels.shared_text import without_test_text
from nercrf.training.labels.splits import Splits
from nercrf.training.labels.unlabelled import Unlabelled
from nercrf.training.recipe_file import load_recipe


def _second_round(splits: Splits, first: TrainingResult) -> Splits:
    recipe = splits.recipe
    steps = math.ceil(recipe.training.second_round * read_metrics(first.output)[-1].step)
    keys: dict[str, object] = {"model.backbone": str(first.output), "training.min_steps": steps}
    if recipe.distil.teacher:  # The validation data must say whether the teacher helps.
        return replace(splits, recipe=load_recipe(recipe, keys), earlier=first.output)
    if splits.is_held_out:
        splits = replace(splits, train=[*splits.train, *splits.validation], validation=[])
    # A model's own labels must not drown out a person's.
    unlabelled, labelled = splits.unlabelled, sum(len(document.text) for document in splits.train)
    count = math.ceil(
        unlabelled.count * min(1, labelled * (1 + recipe.distil.swapped_copies) / max(1, unlabelled.characters))
    )
    if count < unlabelled.count:
        notices.warning("The model labels the first %d of the %d unlabelled texts.", count, unlabelled.count)
    recipe = load_recipe(recipe, keys | {"training.epochs": 1, "training.max_steps": steps})
    # That limit comes from the first round's length, and must not cost the second any of the text that it adds.
    return replace(
        splits, recipe=recipe, unlabelled=replace(unlabelled, count=count), earlier=first.output, reads_all=True
    )


def fit_in_rounds(splits: Splits, identity: dict[str, str], folder: Path, *, resume: bool) -> TrainingResult:
    recipe, first_folder = splits.recipe, folder / FIRST_ROUND
    needs_teacher = recipe.distil.teacher and any(document.coverage.all_of is not None for document in splits.train)
    has_more = splits.is_held_out or splits.unlabelled.count
    if not (recipe.training.second_round and splits.train and has_more) or splits.agreement or needs_teacher:
        return fit(splits, recipe, identity, folder, resume=resume)
    if resume and (first_folder / RESULTS_FILE).is_file():
        first = TrainingResult.read(first_folder)
        require_same_run(first.fingerprints, identity, folder, recipe)
    else:
        alone = load_recipe(recipe, {"distil.teacher": None, "distil.weight": "auto"})
        train, _ = without_test_text(splits.train, splits.test)
        labels = replace(splits, recipe=alone, train=train, test=[], unlabelled=Unlabelled())
        first = fit(labels, recipe, identity, first_folder, resume=resume)
    notices.info("Second round")
    return fit(
        _second_round(splits, first), recipe, identity, folder, resume=resume and (folder / STATE_FILE).is_file()
    )
