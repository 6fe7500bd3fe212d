"""Reading a recipe's files, each by the options that suit it, and stating what its labels cover."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from nercrf.core.coverage import Coverage
from nercrf.core.document import Document
from nercrf.core.errors import MissingColumn, NercrfError, without_notices
from nercrf.core.type_map import require_known
from nercrf.corpus.corpus import Corpus
from nercrf.corpus.load import Data, read_corpus, read_splits
from nercrf.corpus.merge import merged
from nercrf.corpus.texts import read_texts
from nercrf.files.findings import Findings, announce
from nercrf.files.options import ReadOptions
from nercrf.files.source import suited
from nercrf.training.labels.old_model import types_of_backbone
from nercrf.training.labels.unlabelled import holds_records
from nercrf.training.labels.weak import WeakLabels
from nercrf.training.recipe import Recipe, TrainingFile

Read = TypeVar("Read")


def raw_files(recipe: Recipe, *, has_labels: bool) -> list[tuple[str, ReadOptions]]:
    """Beside labelled data, the flags that describe labels are for that."""
    read, files = recipe.data.read, []
    for path in recipe.data.unlabelled:
        reading = ReadOptions(encoding=read.encoding, text_unit=read.text_unit) if has_labels else read
        reading = replace(reading, text_column=read.text_column if holds_records(path) else None)
        reading = suited(reading, path)
        try:
            with without_notices():
                next(read_texts(path, reading) if has_labels and Path(path).is_file() else iter(()), None)
        except MissingColumn:
            reading = replace(reading, text_column=None)
        files.append((path, reading))
    return files


def _read_labelled(read: Callable[[Data, ReadOptions], Read], data: Data, recipe: Recipe) -> Read:
    reading = suited(recipe.reading, data) if isinstance(data, str) else recipe.reading
    if not (recipe.data.unlabelled or recipe.data.weak):
        return read(data, reading)
    reading = replace(reading, text_unit="line")
    is_number = str(reading.text_column).lstrip("-").isdecimal()
    if not (is_number and any(map(holds_records, recipe.data.unlabelled))):
        with suppress(MissingColumn):
            return read(data, reading)
    return read(data, replace(reading, text_column=None))


def _shows_no_outside(documents: Sequence[Document]) -> bool:
    """Whether every unmarked word is tagged as unknown."""

    def is_covered(document: Document) -> bool:
        ranges = (*document.unlabelled, *(span.key[:2] for span in document.entities))
        return len({word for gap in ranges for word in range(*document.words_between(*gap))}) == len(document.words)

    return any(document.unlabelled for document in documents) and all(map(is_covered, documents))


def _covering(corpus: Corpus, types: Sequence[str] | None, *, by_presence: bool, is_sample: bool = False) -> Corpus:
    """The corpus, speaking only for `types`, or else `by_presence` for those that occur in it."""
    present = frozenset(span.label for document in corpus.documents for span in document.entities)
    if types is not None and (unlisted := present - set(types)):
        raise NercrfError(f"the data has the type {min(unlisted)}, which its `types` do not list.", corpus.name)
    is_unknown = _shows_no_outside(corpus.documents)

    def stated(coverage: Coverage) -> Coverage:
        if types is not None or (by_presence and not coverage.all_of):
            coverage = coverage.limited_to(present if types is None else frozenset(types))
        coverage = replace(coverage, open_ranges=()) if is_unknown else coverage
        return coverage.as_sample() if is_sample or is_unknown else coverage

    return replace(
        corpus, documents=[replace(document, coverage=stated(document.coverage)) for document in corpus.documents]
    )


def _joined(corpora: list[Corpus], reading: ReadOptions) -> Corpus:
    findings = Findings(problems=[problem for corpus in corpora for problem in corpus.findings.problems])
    parts = (corpus.documents for corpus in corpora)
    documents = merged(parts, lambda document: reading.merges_copies and document.text, findings, nested=reading.layers)
    return Corpus(", ".join(corpus.name for corpus in corpora), documents, findings)


def read_corpora(recipe: Recipe, given: Mapping[str, Data]) -> dict[str, Corpus]:
    """`given` holds data from Python, in place of the recipe's keys of the same names."""
    data, partial_labels = recipe.data, recipe.partial
    source = given.get("source", data.source)
    placed = [
        path
        for path in (data.validation, data.test, *(file.path for file in data.train), *data.unlabelled, *data.weak)
        if path
    ]
    corpora = {} if source is None else _read_labelled(partial(read_splits, placed=placed), source, recipe)
    types_read = set[str]()

    def renamed(corpus: Corpus) -> Corpus:
        types_read.update(corpus.types)
        return corpus.renamed(data.type_map) if data.map else corpus

    for name in ("validation", "test"):
        if (location := given.get(name, getattr(data, name))) is not None:
            corpora[name] = _read_labelled(partial(read_corpus, split=name), location, recipe)
        if name in corpora:  # Beside new types, they say nothing of the old ones.
            corpora[name] = _covering(renamed(corpora[name]), None, by_presence=partial_labels.types == "new")
    read_train, unstated = partial(read_corpus, split="train"), TrainingFile(path="")
    if "train" in given:
        parts = [(_read_labelled(read_train, given["train"], recipe), unstated)]
    else:
        parts = [(_read_labelled(read_train, file.path, recipe), file) for file in data.train]
    parts = parts or ([(corpora["train"], unstated)] if "train" in corpora else [])
    if parts:
        by_presence, mentions = partial_labels.types != "all", partial_labels.mentions
        covered = [
            _covering(
                renamed(corpus), file.types, by_presence=by_presence, is_sample=(file.mentions or mentions) == "some"
            )
            for corpus, file in parts
        ]
        corpora["train"] = _joined(covered, recipe.reading)
    elif not (data.unlabelled or data.weak or "weak" in given):
        found = (
            f"{source} has no train split, only: {', '.join(corpora)}"
            if isinstance(source, str)
            else "there is no training data"
        )
        raise NercrfError(f"{found}. Pass --data DIR with a file named train, or --train FILE.")
    if data.map and not (data.weak or "weak" in given or recipe.distil.teacher or data.patterns):
        require_known(data.type_map, types_read.union(types_of_backbone(recipe)))
    return {name: corpora[name] for name in ("train", "validation", "test") if name in corpora}


def read_weak(recipe: Recipe, given: Mapping[str, Data]) -> WeakLabels | None:
    sources: list[Data] = [given["weak"]] if "weak" in given else list(recipe.data.weak)
    corpora = [_read_labelled(partial(read_corpus, split="train"), source, recipe) for source in sources]
    for corpus in corpora:
        corpus.require_labels()
    if not corpora:
        return None
    joined = _joined([corpus.renamed(recipe.data.type_map) for corpus in corpora], recipe.reading)
    announce(joined.findings.problems)
    return WeakLabels(joined.name, joined.documents)
