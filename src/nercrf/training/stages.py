"""A run as a list of stages. Each trains one model, and all but the last do so in a hidden folder of the run's.

With few labels, a first stage is scored on some that it holds out, and the last goes on from it with all of them.
With a teacher, your labels come alone first. Weak labels come before any of yours, which must have the last word.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from nercrf.core.errors import NercrfError, notices
from nercrf.evaluation.history import Standing
from nercrf.evaluation.scores import paired, span_scores
from nercrf.trainer.settings import Length
from nercrf.training.folder import GOLD_STAGE, STUDENT_STAGE, WEAK_STAGE, TrainingResult, read_metrics
from nercrf.training.labels.complete import blank
from nercrf.training.labels.shared_text import without_test_text, without_text_of, without_trained_text
from nercrf.training.labels.splits import Splits
from nercrf.training.labels.unlabelled import Unlabelled
from nercrf.training.labels.weak import WeakLabels

# Two models' F1 on n entities differ by about this over the root of n, by chance.
_CHANCE = 0.3


@dataclass(frozen=True, kw_only=True)
class Stage:
    """
    Attributes:
        splits: Its text, and its teachers.
        backbone: The model that it starts from.
        swapped_copies, likeness: As in the recipe.
        old_model: The model that labels its own types wherever the text leaves them open, if any does.
        title: What it learns.
        parent: The stage that it goes on from. With no validation data, it takes over that one's scores.
        rival: The stage whose model stays instead, if that validated better.
        types: Those that its model must have, though its text may lack them.
        standings: The teacher and the earlier models, on the validation data.
        stands_as: The name under which its own model joins those.
    """

    splits: Splits
    folder: Path
    backbone: str
    length: Length
    swapped_copies: int
    likeness: float
    old_model: str
    title: str = ""
    parent: "Stage | None" = None
    rival: "Stage | None" = None
    types: frozenset[str] = frozenset()
    standings: Mapping[str, Standing] = field(default_factory=dict)
    stands_as: str = ""

    @classmethod
    def of(cls, splits: Splits, folder: Path, title: str = "") -> "Stage":
        """Just as the recipe says."""
        recipe = splits.recipe
        training = recipe.training
        return cls(
            splits=splits,
            folder=folder,
            backbone=recipe.model.backbone,
            length=Length(epochs=training.epochs, min_steps=training.min_steps, max_steps=training.max_steps),
            swapped_copies=recipe.distil.swapped_copies,
            likeness=recipe.likeness,
            old_model=recipe.model.backbone if recipe.partial.types == "new" or splits.old else "",
            title=title,
        )

    def type_map_for(self, model: str) -> dict[str, str]:
        """The run's own models have the new names already."""
        recipe = self.splits.recipe
        return recipe.data.type_map if model in (recipe.model.backbone, recipe.distil.teacher) else {}

    def after(self, parent: "Stage") -> "Stage":
        return replace(self, backbone=str(parent.folder), parent=parent)

    @property
    def result(self) -> TrainingResult:
        """Of one that has finished."""
        return TrainingResult.read(self.folder)


def _before_the_test(splits: Splits) -> Splits:
    """Only the last stage is tested, and none may learn the test's text."""
    return replace(splits, train=without_test_text(splits.train, splits.test)[0], test=[])


def _gold_alone(splits: Splits, folder: Path) -> Stage:
    alone = replace(_before_the_test(splits), unlabelled=Unlabelled(), teacher="", weak=None)
    return Stage.of(alone, folder / GOLD_STAGE, "your labels alone")


def _steps_after(parent: Stage) -> int:
    return math.ceil(parent.splits.recipe.training.second_round * read_metrics(parent.folder)[-1].step)


def _all_labels(splits: Splits, parent: Stage, folder: Path) -> Stage:
    steps = _steps_after(parent)
    whole = replace(splits, train=[*splits.train, *splits.validation], validation=[], weak=None)
    return replace(
        Stage.of(whole, folder, "all of your labels").after(parent),
        # The limit on the steps comes from the parent's length, and must not cost this stage any of the labels.
        length=Length(epochs=1, min_steps=steps, max_steps=steps, reads_all=True),
        old_model=parent.old_model,
        types=parent.types,
    )


def _with_teacher(splits: Splits, first: Stage, folder: Path) -> Stage:
    stage = Stage.of(splits, folder, "the teacher's labels too").after(first)
    return replace(stage, length=replace(stage.length, min_steps=_steps_after(first)), rival=first)


def _weak_alone(splits: Splits, weak: WeakLabels, folder: Path) -> Stage:
    """No text that a person has labelled, or that scores the model, is among it."""
    documents = without_text_of(weak.documents, [*splits.train, *splits.validation, *splits.test])
    if not any(document.entities for document in documents):
        raise NercrfError("every text that has weak labels is in your own data too, so they add nothing.", weak.name)
    alone = replace(splits, train=list(map(blank, documents)), weak=WeakLabels(weak.name, documents))
    alone = replace(alone, unlabelled=Unlabelled(), is_held_out=False)
    stage = Stage.of(alone, folder, "the weak labels")
    length = replace(stage.length, epochs=splits.recipe.weak.epochs or stage.length.epochs)
    return replace(stage, length=length, swapped_copies=0, likeness=0, types=frozenset(splits.types))


def _teachers_standing(splits: Splits, weak: WeakLabels) -> dict[str, Standing]:
    """If it has labelled nine tenths of the validation data. The rest counts as missed, as it would in `evaluate`."""
    if splits.agreement or sum(map(weak.has, splits.validation)) < 0.9 * len(splits.validation):
        return {}
    guesses = weak.label(splits.validation)
    pairs = (paired(gold, guess.entities) for gold, guess in zip(splits.validation, guesses, strict=True))
    return {"teacher": Standing(f1=span_scores(pairs).f1)}


def _better(alone: Stage, student: Stage) -> Stage:
    """On few held-out labels a small lead is chance, and weak labels mostly help."""
    gold, taught = alone.result.validation, student.result.validation
    keep_by = alone.splits.recipe.training.keep_by
    if gold.figure(keep_by) - taught.figure(keep_by) <= _CHANCE / math.sqrt(max(1, gold.support)):
        return student
    notices.warning("The weak labels did not help, so the model of your labels alone is kept.")
    return alone


def _weak_then_gold(splits: Splits, weak: WeakLabels, folder: Path) -> Iterator[Stage]:
    splits = replace(splits, validation=without_trained_text(splits.validation, splits.train, "validation"))
    first = _weak_alone(splits, weak, folder / WEAK_STAGE)
    first = replace(first, splits=replace(first.splits, test=[]))
    yield first
    alone = _gold_alone(splits, folder)
    yield alone
    standings = _teachers_standing(splits, weak)
    standings["weak labels alone"] = Standing(f1=first.result.validation.f1)
    standings["your labels alone"] = Standing(f1=alone.result.validation.f1)
    # Where your labels speak only for their own types, the first model labels the others, and is the only one to.
    adds_types = splits.recipe.partial.types != "all" and bool(weak.types - splits.types)
    taught = replace(splits, weak=None)
    student = Stage.of(taught, folder, "your labels after those").after(first)
    student = replace(student, types=weak.types)
    student = replace(student, old_model=str(first.folder)) if adds_types else replace(student, rival=alone)
    if not (splits.is_held_out and splits.recipe.training.second_round):
        yield replace(student, standings=standings, stands_as="student")
        return
    student = replace(student, splits=_before_the_test(taught), folder=folder / STUDENT_STAGE, rival=None)
    yield student
    standings["student"] = Standing(f1=student.result.validation.f1)
    parent = student if adds_types else _better(alone, student)
    yield replace(_all_labels(splits, parent, folder), standings=standings)


def stages_of(splits: Splits, folder: Path) -> Iterator[Stage]:
    """Ask for each only once those before it have finished, since it may depend on how they did."""
    has_second_round = splits.recipe.training.second_round and splits.train and not splits.agreement
    is_all_labelled = all(document.coverage.all_of is None for document in splits.train)
    if splits.weak and splits.train:
        yield from _weak_then_gold(splits, splits.weak, folder)
    elif splits.weak:
        standings = _teachers_standing(splits, splits.weak)
        only = _weak_alone(splits, splits.weak, folder)
        yield replace(only, standings=standings, stands_as="student" if standings else "")
    elif has_second_round and splits.teacher and is_all_labelled and (splits.is_held_out or splits.unlabelled.count):
        first = _gold_alone(splits, folder)
        yield first
        yield _with_teacher(splits, first, folder)
    elif has_second_round and splits.is_held_out and not splits.teacher:
        first = _gold_alone(splits, folder)
        yield first
        yield _all_labels(splits, first, folder)
    else:
        yield Stage.of(splits, folder)
