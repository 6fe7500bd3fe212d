"""From a recipe's data section to training, validation and test documents."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError, notices, without_notices
from nercrf.core.nesting import NESTED, has_nesting
from nercrf.corpus.checks import SHARED, check_splits
from nercrf.corpus.corpus import Corpus
from nercrf.corpus.formats.column_jobs import NESTED_LAYER
from nercrf.corpus.load import Data
from nercrf.corpus.patterns import read_patterns
from nercrf.files.findings import announce
from nercrf.tagging.engine import stored_tags
from nercrf.text.segment import as_segmentation
from nercrf.training.choices import adapted
from nercrf.training.labels.corpora import raw_files, read_corpora
from nercrf.training.labels.holdout import hold_out
from nercrf.training.labels.patterns import with_pattern_labels
from nercrf.training.labels.sampling import with_sampling_of
from nercrf.training.labels.unlabelled import Unlabelled
from nercrf.training.recipe import Recipe
from nercrf.training.recipe_file import load_recipe

_TEXTS_TO_JUDGE_BY = 10_000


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
    earlier: Path | None = None
    """The folder of the first round, if this is the second."""
    reads_all: bool = False
    """Whether the first pass over the data is finished even if that takes more than `training.max_steps`."""

    @property
    def types(self) -> set[str]:
        return {span.label for document in self.train for span in document.entities}

    @property
    def caveat(self) -> str:
        if self.agreement:
            return f"only agreement with {self.agreement}"
        if not self.validation:
            return "that of the first round, on labels that the second then learnt"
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
            "the annotated types of the train data": hashlib.sha256(types.encode()).hexdigest(),
        }


def fingerprint(documents: Sequence[Document]) -> str:
    digest = hashlib.sha256()
    for document in documents:
        keys, gaps = [span.key for span in document.entities], list(document.unlabelled)
        digest.update(ascii((document.text, keys, document.words, document.sentence_starts, gaps)).encode())
    return digest.hexdigest()


def _nests(recipe: Recipe, corpora: Mapping[str, Corpus]) -> bool:
    """For model.nested=auto: whether the training data nests, or the model that gains new types does."""
    if not recipe.may_nest or "train" not in corpora:
        return False
    has_layer = any(problem.kind == NESTED_LAYER for problem in corpora["train"].findings.problems)
    is_inherited = recipe.partial.types == "new" and stored_tags(recipe.model.backbone).scheme == NESTED
    return has_layer or is_inherited or any(map(has_nesting, corpora["train"].documents))


def _checked_corpora(recipe: Recipe, given: Mapping[str, Data]) -> tuple[Recipe, dict[str, Corpus]]:
    corpora = read_corpora(recipe, given)
    if recipe.model.nested == "auto":
        recipe = load_recipe(recipe, {"model.nested": _nests(recipe, corpora)})
        corpora = read_corpora(recipe, given) if recipe.model.nested else corpora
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
    recipe, patterns, size = splits.recipe, read_patterns(splits.recipe.data.patterns), len(splits.train)
    documents = with_pattern_labels([*splits.train, *splits.unlabelled], recipe, patterns)
    if splits.validation or (not documents[size + 1 :] and size):
        return replace(splits, train=documents, unlabelled=Unlabelled())
    with without_notices():
        raw, validation = hold_out(documents[size:], recipe)
    train = [*documents[:size], *raw]
    return replace(splits, train=train, validation=validation, unlabelled=Unlabelled(), agreement="the patterns")


def load_splits(recipe: Recipe, given: Mapping[str, Data]) -> Splits:
    """Read and check the data. `given` holds data from Python, in place of the recipe's keys of the same names."""
    recipe, corpora = _checked_corpora(recipe, given)
    train, validation, test = (
        corpora[name].documents if name in corpora else [] for name in ("train", "validation", "test")
    )
    unlabelled = Unlabelled.checked(raw_files(recipe, has_labels=bool(corpora)), [*train, *validation, *test])
    if recipe.adapt:
        recipe = adapted(recipe, train or list(islice(unlabelled, _TEXTS_TO_JUDGE_BY)), validation)
    splits = Splits(recipe, train, with_sampling_of(train, validation, recipe), test, unlabelled)
    splits = _with_patterns(splits) if recipe.data.patterns else splits
    if splits.train and not splits.validation:
        train, validation = hold_out(splits.train, recipe)
        splits = replace(splits, train=train, validation=validation, is_held_out=True)
    elif not splits.validation:
        unlabelled, validation = unlabelled.split(recipe.data)
        splits = replace(splits, validation=validation, unlabelled=unlabelled, agreement="the teacher")
    if splits.caveat:
        notices.warning(
            "The validation F1 is %s. For a true one, pass fully labelled --validation data.", splits.caveat
        )
    return splits
