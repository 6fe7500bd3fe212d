"""From a recipe's data section to training, validation and test documents."""

import hashlib
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError, notices, without_notices
from nercrf.core.settings import WordRule
from nercrf.core.span import Span
from nercrf.corpus.checks import check_splits
from nercrf.corpus.findings import Corpus, Findings, announce
from nercrf.corpus.load import Data, read_corpus, read_splits
from nercrf.corpus.merge import merged
from nercrf.corpus.options import ReadOptions
from nercrf.corpus.patterns import read_patterns
from nercrf.text.alignment import cuts_word
from nercrf.text.segment import as_segmentation, sentence_documents
from nercrf.training.recipe import Recipe
from nercrf.training.unlabelled import Unlabelled
from nercrf.training.weak import with_weak_labels

_FEWEST_DOCUMENTS_TO_HOLD_OUT = 20


@dataclass(frozen=True)
class Splits:
    train: list[Document]
    validation: list[Document]
    test: list[Document]
    unlabelled: Unlabelled = field(default_factory=Unlabelled)
    agreement: str = ""
    """What labelled the validation data, if no person did."""

    @property
    def types(self) -> set[str]:
        return {span.label for document in self.train for span in document.entities}

    def identity(self) -> dict[str, str]:
        """What must be the same for a run to go on."""
        types = ascii([document.annotated_types and sorted(document.annotated_types) for document in self.train])
        return {
            "the train data": fingerprint(self.train),
            "the validation data": "" if self.agreement else fingerprint(self.validation),
            **({"the unlabelled data": self.unlabelled.fingerprint} if self.unlabelled.paths else {}),
            "the annotated types of the train data": hashlib.sha256(types.encode()).hexdigest(),
        }


def fingerprint(documents: Sequence[Document]) -> str:
    digest = hashlib.sha256()
    for document in documents:
        content = (
            document.text,
            [span.key for span in document.entities],
            document.words,
            document.sentence_starts,
            document.unlabelled,
        )
        digest.update(ascii(content).encode())
    return digest.hexdigest()


def _annotating(corpus: Corpus, types: Sequence[str] | None) -> Corpus:
    """The corpus, marked as complete only for `types`; by default, for those that occur in it."""
    present = {span.label for document in corpus.documents for span in document.entities}
    if types is not None and (unlisted := present - set(types)):
        raise NercrfError(f"the data has the type {min(unlisted)}, which its `types` do not list.", corpus.name)
    annotated = frozenset(present if types is None else types)
    return replace(corpus, documents=[replace(document, annotated_types=annotated) for document in corpus.documents])


def _with_some_mentions(corpus: Corpus) -> Corpus:
    return replace(corpus, documents=[replace(document, annotated_types=frozenset()) for document in corpus.documents])


def _read(recipe: Recipe, given: Mapping[str, Data]) -> dict[str, list[Corpus]]:
    data, corpora = recipe.data, {}
    source = given.get("source", data.source)
    if source is not None:
        corpora = {name: [corpus] for name, corpus in read_splits(source, recipe.reading).items()}
    if "train" in given:
        corpora["train"] = [read_corpus(given["train"], recipe.reading, "train")]
    elif data.train:
        parts = [(read_corpus(file.path, recipe.reading, "train"), file.types) for file in data.train]
        corpora["train"] = [corpus if types is None else _annotating(corpus, types) for corpus, types in parts]
    for name in ("validation", "test"):
        if (location := given.get(name, getattr(data, name))) is not None:
            corpora[name] = [read_corpus(location, recipe.reading, name)]
    if "train" not in corpora and not data.unlabelled:
        found = (
            f"{source} has no train split, only: {', '.join(corpora)}"
            if isinstance(source, str)
            else "there is no training data"
        )
        raise NercrfError(f"{found}. Pass --data DIR with a file named train, or --train FILE.")
    for name in corpora.keys() & {"validation", "test"} if recipe.partial.types == "new" else ():
        corpora[name] = [_annotating(corpus, None) for corpus in corpora[name]]  # They say nothing of other types.
    if recipe.partial.types != "all" and "train" in corpora:
        corpora["train"] = [
            corpus if any(document.annotated_types for document in corpus.documents) else _annotating(corpus, None)
            for corpus in corpora["train"]
        ]
    if recipe.marks_files and "train" in corpora:
        stated = [file.mentions for file in data.train if "train" not in given] or [None]
        corpora["train"] = [
            _with_some_mentions(corpus) if (mentions or recipe.partial.mentions) == "some" else corpus
            for corpus, mentions in zip(corpora["train"], stated, strict=True)
        ]
    return {name: corpora[name] for name in ("train", "validation", "test") if name in corpora}


def _joined(corpora: list[Corpus], *, merges_copies: bool) -> Corpus:
    findings = Findings(problems=[problem for corpus in corpora for problem in corpus.findings.problems])
    parts = (corpus.documents for corpus in corpora)
    documents = merged(parts, lambda document: merges_copies and document.text, findings)
    return Corpus(", ".join(corpus.name for corpus in corpora), documents, findings)


def _hold_out(documents: list[Document], share: float, seed: int) -> tuple[list[Document], list[Document]]:
    unit = "documents"
    if len(documents) < _FEWEST_DOCUMENTS_TO_HOLD_OUT:
        documents, unit = (
            [part for document in documents for part in sentence_documents(document)],
            "sentences",
        )
    if len(documents) < 2:
        raise NercrfError("one sentence is too little to train and validate on. Add data, or pass --validation FILE.")
    generator, held = random.Random(seed), set()
    # Drawing from those with and without entities alike keeps both sides from having none.
    for has_entities in (True, False):
        group = [index for index, document in enumerate(documents) if bool(document.entities) == has_entities]
        held.update(
            generator.sample(group, max(0, min(len(group) - 1, max(int(has_entities), round(share * len(group))))))
        )
    held = held or {len(documents) - 1}
    notices.warning(
        "There is no validation data, so %d of the %d training %s are held out.",
        len(held),
        len(documents),
        unit,
    )
    return [d for i, d in enumerate(documents) if i not in held], [d for i, d in enumerate(documents) if i in held]


def _by_agreement(splits: Splits, labeller: str) -> Splits:
    notices.warning(
        "There is no labelled validation data, so its F1 is only agreement with %s, on %d held-out texts.",
        labeller,
        len(splits.validation),
    )
    return replace(splits, agreement=labeller)


def _from_patterns(recipe: Recipe, splits: Splits) -> Splits:
    """Corrected texts are few and dear, so none of them is held out."""
    data = recipe.data
    rule = "standard" if data.word_rule == "auto" else data.word_rule
    documents = with_weak_labels(
        splits.train, splits.unlabelled, read_patterns(data.patterns), rule, ", ".join(data.patterns)
    )
    if splits.validation:
        return Splits(documents, splits.validation, splits.test)
    corrected, others = documents[: len(splits.train)], documents[len(splits.train) :]
    if not others:
        raise NercrfError("all of the text has been corrected. Train the recipe `default` on that.")
    with without_notices():
        others, validation = _hold_out(others, data.holdout, recipe.seed)
    return _by_agreement(Splits([*corrected, *others], validation, splits.test), "the patterns")


def load_splits(recipe: Recipe, given: Mapping[str, Data]) -> Splits:
    """Read and check the data. `given` holds data from Python, in place of the recipe's keys of the same names."""
    corpora = {
        name: _joined(parts, merges_copies=recipe.data.read.merges_copies)
        for name, parts in _read(recipe, given).items()
    }
    if recipe.data.task == "segmentation":
        corpora = {
            name: replace(corpus, documents=list(map(as_segmentation, corpus.documents)))
            for name, corpus in corpora.items()
        }
    for corpus in corpora.values():
        corpus.require_labels()
    announce(check_splits(corpora, nested=recipe.model.nested))
    documents = {name: corpus.documents for name, corpus in corpora.items()}
    if "train" in corpora and not (recipe.data.patterns or any(document.entities for document in documents["train"])):
        raise NercrfError(
            "the training data has no entities. `nercrf inspect` shows how it was read.",
            corpora["train"].name,
        )
    train, validation, test = (documents.get(name, []) for name in ("train", "validation", "test"))
    read = recipe.data.read
    if corpora:  # The other options describe the labelled data.
        read = ReadOptions(text_column=read.text_column, text_unit=read.text_unit)
    unlabelled = Unlabelled.checked(recipe.data.unlabelled, read, validation + test)
    if recipe.data.patterns:
        return _from_patterns(recipe, Splits(train, validation, test, unlabelled))
    if train and not validation:
        train, validation = _hold_out(train, recipe.data.holdout, recipe.seed)
    if validation:
        return Splits(train, validation, test, unlabelled)
    unlabelled, validation = unlabelled.split(recipe.data.holdout)
    return _by_agreement(Splits(train, validation, test, unlabelled), "the teacher")


def _cut_at_hyphen(document: Document, span: Span) -> bool:
    return any(
        cuts_word(document, edge) and "-" in document.text[edge - 1 : edge + 1] for edge in (span.start, span.end)
    )


def choose_word_rule(documents: Sequence[Document]) -> WordRule:
    """The rule that splits raw text most as the training data is split."""
    words = single = joined = split = cut = entities = 0
    for document in documents:
        texts = document.word_texts
        entities += len(document.entities)
        cut += sum(_cut_at_hyphen(document, span) for span in document.entities)
        if document.tokenized:
            words += len(texts)
            single += sum(len(word) == 1 for word in texts)
            joined += sum("-" in word[1:-1] and word[0].isalpha() for word in texts)
            split += sum(before.isalpha() and word == "-" for before, word in pairwise(texts))
    if words > 1000 and single > 0.99 * words:
        return "characters"
    return "split-hyphens" if split > 2 * joined or cut > 0.005 * entities else "standard"
