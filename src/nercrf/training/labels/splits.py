"""From a recipe's data section to training, validation and test documents."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import islice

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError, notices, without_notices
from nercrf.core.nesting import NESTED, has_nesting
from nercrf.core.processes import process_count
from nercrf.core.type_map import renamed
from nercrf.corpus.checks import SHARED, check_splits
from nercrf.corpus.corpus import Corpus
from nercrf.corpus.formats.column_jobs import NESTED_LAYER
from nercrf.corpus.load import Data
from nercrf.files.findings import announce
from nercrf.tagging.language_model.description import is_description
from nercrf.tagging.model_folder import stored_tags
from nercrf.tagging.tagger import Tagger
from nercrf.text.segment import as_segmentation, segmented
from nercrf.training.choices import LARGEST_HOLDOUT, Workload, adapted
from nercrf.training.labels.corpora import raw_files, read_corpora, read_weak
from nercrf.training.labels.fingerprints import fingerprint
from nercrf.training.labels.holdout import hold_out
from nercrf.training.labels.old_model import OldModel, inherited_scheme, old_model, types_of_backbone
from nercrf.training.labels.patterns import with_pattern_labels
from nercrf.training.labels.sampling import with_sampling_of
from nercrf.training.labels.shared_text import without_text_of
from nercrf.training.labels.unlabelled import Unlabelled
from nercrf.training.labels.weak import WeakLabels
from nercrf.training.recipe import Recipe
from nercrf.training.recipe_file import load_recipe

_TEXTS_TO_JUDGE_BY = 10_000
NOTHING_LABELS_RAW_TEXT = "nothing would label the --unlabelled text. Pass --teacher MODEL or --patterns FILE."


@dataclass(frozen=True)
class Splits:
    recipe: Recipe
    """With the keys that the data decides."""
    train: list[Document]
    validation: list[Document]
    test: list[Document]
    unlabelled: Unlabelled = field(default_factory=Unlabelled)
    agreement: str = ""
    """What labels the validation data, if no person did."""
    is_held_out: bool = False
    """Whether the validation data was taken from the training data."""
    teacher: str = ""
    """The model that labels what the data leaves open. A language model's labels are `weak` instead."""
    weak: WeakLabels | None = None
    old: OldModel | None = None
    """Present if the run trains a tagger on."""

    @property
    def types(self) -> set[str]:
        return {span.label for document in self.train for span in document.entities}

    @property
    def caveat(self) -> str:
        if self.agreement:
            return f"only agreement with {self.agreement}"
        if not self.validation:
            return "that of an earlier stage, on labels that the last one then learnt"
        is_sampled = any(document.coverage.is_sampled for document in self.validation)
        return "an estimate, since its labels mark only some mentions" if is_sampled else ""

    def identity(self) -> dict[str, str]:
        """What must be the same for a run to go on."""
        coverages = (document.coverage for document in self.train)
        types = ascii([coverage.all_of and sorted(coverage.all_of) for coverage in coverages])
        return {
            "the train data": fingerprint(self.train),
            "the validation data": "" if self.agreement else fingerprint(self.validation),
            **({"the unlabelled data": self.unlabelled.fingerprint} if self.unlabelled.files else {}),
            **({"the weak data": self.weak.fingerprint} if self.weak else {}),
            "the annotated types of the train data": hashlib.sha256(types.encode()).hexdigest(),
        }


def _nests(recipe: Recipe, corpora: Mapping[str, Corpus]) -> bool:
    """For model.nested=auto: whether the training data nests, or the model that is trained on does."""
    if not recipe.may_nest or "train" not in corpora:
        return False
    has_layer = any(problem.kind == NESTED_LAYER for problem in corpora["train"].findings.problems)
    old = stored_tags(recipe.model.backbone)
    is_trained_on = recipe.model.keep_types and not corpora["train"].types.isdisjoint(old.types)
    is_inherited = (recipe.partial.types == "new" or is_trained_on) and old.scheme == NESTED
    return has_layer or is_inherited or any(map(has_nesting, corpora["train"].documents))


def _checked_corpora(recipe: Recipe, given: Mapping[str, Data]) -> tuple[Recipe, dict[str, Corpus]]:
    corpora = read_corpora(recipe, given)
    if recipe.model.nested == "auto":
        recipe = load_recipe(recipe, {"model.nested": _nests(recipe, corpora)})
        corpora = read_corpora(recipe, given) if recipe.model.nested else corpora
    if recipe.model.scheme == "auto":
        recipe = load_recipe(recipe, {"model.scheme": inherited_scheme(recipe)})
    if recipe.data.task == "segmentation":
        corpora = {
            name: replace(corpus, documents=list(map(as_segmentation, corpus.documents)))
            for name, corpus in corpora.items()
        }
    for corpus in corpora.values():
        corpus.require_labels()
    announce([problem for problem in check_splits(corpora, nested=bool(recipe.model.nested)) if problem.kind != SHARED])
    train = corpora.get("train")
    if train and not (recipe.data.patterns or any(document.entities for document in train.documents)):
        raise NercrfError("the training data has no entities. `nercrf inspect` shows how it was read.", train.name)
    return recipe, corpora


def _with_patterns(splits: Splits) -> Splits:
    """The raw text joins the training data. Corrected texts are few and dear, so it is what is held out."""
    recipe, size = splits.recipe, len(splits.train)
    documents = with_pattern_labels([*splits.train, *splits.unlabelled], recipe)
    if splits.validation or (not documents[size + 1 :] and size):
        return replace(splits, train=documents, unlabelled=Unlabelled())
    with without_notices():
        raw, validation = hold_out(documents[size:], recipe)
    train = [*documents[:size], *raw]
    return replace(splits, train=train, validation=validation, unlabelled=Unlabelled(), agreement="the patterns")


def _ask_language_model(splits: Splits) -> WeakLabels:
    """It is sent the raw text alone, unless the user wants it scored on the text that models are validated on."""
    name = str(splits.recipe.distil.teacher)
    if process_count() > 1:
        message = "each process would ask it again. Run `nercrf predict` with it first, and pass that output as --weak."
        raise NercrfError(message, name)
    is_scored = splits.recipe.distil.score_teacher
    scored = splits.validation if is_scored else []
    if is_scored and splits.train and not scored:
        # `default` has yet to choose how much to hold out. Any smaller share is a part of the largest.
        most = load_recipe(splits.recipe, {"data.holdout": max(splits.recipe.data.holdout, LARGEST_HOLDOUT)})
        with without_notices():
            scored = hold_out(splits.train, most)[1]
    tagged = Tagger.load(name).predict([*splits.unlabelled, *scored])
    return WeakLabels(name, (renamed(segmented(document), splits.recipe.data.type_map) for document in tagged))


def _usable(weak: WeakLabels, splits: Splits) -> WeakLabels | None:
    if not weak.types:
        raise NercrfError("the weak labels have no entities. `nercrf inspect` shows how a file was read.", weak.name)
    gold = [*splits.train, *splits.validation]
    weak = weak.with_types_spelt_as(span.label for document in gold for span in document.entities)
    weak.require_types_of(splits.train or splits.validation)
    if splits.train and weak.is_unrelated_to(splits.train):
        notices.warning("The weak labels of %s hardly ever agree with yours, so they are not learnt.", weak.name)
        return None
    if splits.recipe.partial.types != "all":
        limited = (replace(document, coverage=document.coverage.limited_to(weak.types)) for document in weak.documents)
        return WeakLabels(weak.name, limited)
    return weak


def _with_teaching(splits: Splits, given: Mapping[str, Data]) -> Splits:
    """With the model that teaches, or else the weak labels."""
    teacher, weak = splits.recipe.distil.teacher or "", read_weak(splits.recipe, given)
    if weak and teacher:
        raise NercrfError("a run has one teacher. Label the text with `nercrf predict`, and pass both files as --weak.")
    if is_description(teacher):
        weak, splits = _ask_language_model(splits), replace(splits, unlabelled=Unlabelled())
    return replace(splits, weak=_usable(weak, splits)) if weak else replace(splits, teacher=teacher)


def _with_old_model(splits: Splits) -> Splits:
    recipe = splits.recipe
    types = frozenset(splits.types) | (splits.weak.types if splits.weak else frozenset())
    old = old_model(recipe, types)
    is_labelled = splits.teacher or recipe.data.patterns or recipe.partial.types == "new" or old
    if splits.unlabelled.count and not is_labelled and types_of_backbone(recipe):
        raise NercrfError(NOTHING_LABELS_RAW_TEXT)
    return replace(splits, old=old)


def _adapted(splits: Splits) -> Recipe:
    labelled = splits.train or ([] if splits.weak else list(islice(splits.unlabelled, _TEXTS_TO_JUDGE_BY)))
    sampled = 0 if splits.train else sum(len(document.text) for document in labelled)
    raw_characters = max(0, splits.unlabelled.characters - sampled)
    weak = splits.weak.documents if splits.weak else []
    is_taught = bool(splits.teacher or splits.recipe.data.patterns)
    return adapted(splits.recipe, Workload(labelled, splits.validation, weak, raw_characters, is_taught, splits.old))


def _with_validation(splits: Splits) -> Splits:
    if splits.train:
        train, validation = hold_out(splits.train, splits.recipe)
        return replace(splits, train=train, validation=validation, is_held_out=True)
    if splits.weak:
        with without_notices():
            _, validation = hold_out(without_text_of(splits.weak.documents, splits.test), splits.recipe)
        return replace(splits, validation=validation, agreement="the weak labels")
    unlabelled, validation = splits.unlabelled.split(splits.recipe.data)
    return replace(splits, validation=validation, unlabelled=unlabelled, agreement="the teacher")


def load_splits(recipe: Recipe, given: Mapping[str, Data]) -> Splits:
    """Read and check the data. `given` holds data from Python, in place of the recipe's keys of the same names."""
    recipe, corpora = _checked_corpora(recipe, given)
    train, validation, test = (
        corpora[name].documents if name in corpora else [] for name in ("train", "validation", "test")
    )
    unlabelled = Unlabelled.checked(raw_files(recipe, has_labels=bool(corpora)), [*train, *validation, *test])
    splits = Splits(recipe, train, with_sampling_of(train, validation, recipe), test, unlabelled)
    splits = _with_old_model(_with_teaching(splits, given))
    if recipe.adapt:
        splits = replace(splits, recipe=_adapted(splits))
    if recipe.data.patterns and (splits.train or splits.unlabelled.count):
        splits = _with_patterns(splits)
    if not splits.validation:
        splits = _with_validation(splits)
    if splits.old:
        validation = splits.old.leaving_open(splits.validation)
        splits = replace(splits, validation=validation, test=splits.old.leaving_open(splits.test))
    if splits.caveat:
        notices.warning(
            "The validation F1 is %s. For a true one, pass fully labelled --validation data.", splits.caveat
        )
    return splits
