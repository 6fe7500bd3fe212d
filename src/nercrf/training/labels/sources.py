"""A stage's sources of labels, the most trusted first. A person's labels come before them all."""

from dataclasses import dataclass
from pathlib import Path

from nercrf.core.errors import NercrfError, notices
from nercrf.core.settings import WordRule
from nercrf.core.tags import UNTYPED
from nercrf.model import huggingface
from nercrf.training.labels.complete import LabelSource
from nercrf.training.labels.patterns import pattern_source
from nercrf.training.labels.self_training import Likeness
from nercrf.training.labels.splits import Splits
from nercrf.training.labels.teacher import Teacher
from nercrf.training.labels.word_rule import choose_word_rule
from nercrf.training.stages import Stage

_SURE_OF_AN_OLD_TYPE = 0.8  # It takes many names of the new types for its own.


@dataclass(frozen=True)
class Sources:
    """`word_rule` is how all of them split text. `teacher` is the one of the models that the user named so."""

    in_order: list[LabelSource]
    word_rule: WordRule
    teacher: Teacher | None

    @property
    def models(self) -> list[Teacher]:
        return [source for source in self.in_order if isinstance(source, Teacher)]


def _check_teacher(teacher: Teacher, splits: Splits) -> None:
    """Names such as PER and PERSON would become two types, of which the labels deny one."""
    labelled = [document for document in splits.train if document.coverage.all_of is None]
    scored = {span.label for document in (*splits.validation, *splits.test) for span in document.entities}
    if (labelled and teacher.types - splits.types) or (not labelled and scored - teacher.types - splits.types):
        raise NercrfError(
            f"the teacher's types ({', '.join(sorted(teacher.types))}) differ from the data's "
            f"({', '.join(sorted(splits.types or scored))}). If the data labels only its own types, "
            "pass --set partial.types=per-file.",
            teacher.name,
        )
    if not (splits.unlabelled.count or any(map(teacher.is_needed_for, splits.train))):
        notices.warning("The labels cover all of the text, so the teacher adds nothing. Give it --unlabelled text.")


def _starting_model(backbone: str, cache: Path, device: str, rule: WordRule) -> Teacher:
    """The model that gains new types labels its old ones."""
    is_tagger = huggingface.is_token_classifier(huggingface.load_config(backbone))
    if not is_tagger or (model := Teacher(backbone, cache, device, rule, _SURE_OF_AN_OLD_TYPE)).types == {UNTYPED}:
        raise NercrfError("partial.types=new needs a model.backbone that knows entity types.", backbone)
    return model


def label_sources(stage: Stage, cache: Path, device: str) -> Sources:
    """Patterns have already labelled your own and the raw text, since that decides what is held out."""
    splits = stage.splits
    recipe = splits.recipe
    sources: list[LabelSource] = []
    teacher = None
    rule = None if recipe.data.word_rule == "auto" else recipe.data.word_rule
    if splits.weak and recipe.data.patterns:
        sources.append(pattern_source(recipe, splits.weak.documents))
    if splits.weak:
        sources.append(splits.weak)
    if splits.teacher:
        teacher = Teacher(splits.teacher, cache, device, rule)
        _check_teacher(teacher, splits)
        sources.append(teacher)
        rule = teacher.settings.word_rule
    if rule is None:
        labelled = splits.weak.documents if splits.weak else splits.train
        rule = "characters" if recipe.data.task == "segmentation" else choose_word_rule(labelled)
    if stage.labels_old_types:
        sources.append(_starting_model(stage.backbone, cache, device, rule))
    if stage.likeness and any(document.coverage.is_sampled for document in splits.train):
        precision = recipe.training.precision
        sources.append(Likeness(stage.backbone, precision, device, recipe.windows.size, rule, stage.likeness))
    return Sources(sources, rule, teacher)
