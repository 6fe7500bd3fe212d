"""A stage's sources of labels, the most trusted first. A person's labels come before them all."""

from dataclasses import dataclass
from pathlib import Path

from nercrf.core.errors import NercrfError, notices
from nercrf.core.settings import WordRule
from nercrf.core.tags import UNTYPED
from nercrf.core.type_map import renamed_types
from nercrf.model import huggingface
from nercrf.tagging.model_folder import stored_config, stored_tags
from nercrf.training.labels.complete import LabelSource
from nercrf.training.labels.patterns import pattern_source
from nercrf.training.labels.self_training import Likeness
from nercrf.training.labels.splits import Splits
from nercrf.training.labels.teacher import SURE, Teacher
from nercrf.training.labels.weak import WeakLabels
from nercrf.training.labels.word_rule import choose_word_rule
from nercrf.training.stages import Stage

_SURE_OF_AN_OLD_TYPE = 0.8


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
    kept = splits.old.kept_types if splits.old else frozenset()
    if (labelled and teacher.types - splits.types - kept) or (not labelled and scored - teacher.types - splits.types):
        raise NercrfError(
            f"the teacher's types ({', '.join(sorted(teacher.types))}) differ from the data's "
            f"({', '.join(sorted(splits.types or scored))}). If the data labels only its own types, "
            "pass --set partial.types=per-file.",
            teacher.name,
        )
    if not (splits.unlabelled.count or any(map(teacher.is_needed_for, splits.train))):
        notices.warning("The labels cover all of the text, so the teacher adds nothing. Give it --unlabelled text.")


def _old_model(stage: Stage, cache: Path, device: str, rule: WordRule) -> Teacher:
    """The model that is trained on, or that gains new types, labels its own."""
    name = stage.old_model
    if huggingface.is_token_classifier(huggingface.load_config(name)):
        # It takes many names of new types for its own, so then it must be surer.
        gains_types = not stage.splits.types <= renamed_types(stored_tags(name).types, stage.type_map_for(name))
        sure = _SURE_OF_AN_OLD_TYPE if gains_types or not stage.splits.old else SURE
        model = Teacher(name, cache, device, rule, stage.type_map_for(name), sure)
        if model.types != {UNTYPED} or stage.splits.old:
            return model
    raise NercrfError("partial.types=new needs a model.backbone that knows entity types.", name)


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
        weak = splits.weak
        sources.append(WeakLabels(weak.name, splits.old.leaving_open(weak.documents)) if splits.old else weak)
    if splits.teacher:
        teacher = Teacher(splits.teacher, cache, device, rule, recipe.data.type_map)
        _check_teacher(teacher, splits)
        sources.append(teacher)
        rule = teacher.settings.word_rule
    if rule is None and splits.old:
        rule = dict(stored_config(recipe.model.backbone).get("tagging") or {}).get("word_rule")
    if rule is None:
        labelled = splits.weak.documents if splits.weak else splits.train
        rule = "characters" if recipe.data.task == "segmentation" else choose_word_rule(labelled)
    is_all_labelled = recipe.partial.types == "all" and not splits.unlabelled.count
    if stage.old_model and not (splits.old and is_all_labelled and not splits.old.kept_types):
        sources.append(_old_model(stage, cache, device, rule))
    if stage.likeness and any(document.coverage.is_sampled for document in splits.train):
        precision = recipe.training.precision
        sources.append(Likeness(stage.backbone, precision, device, recipe.windows.size, rule, stage.likeness))
    return Sources(sources, rule, teacher)
