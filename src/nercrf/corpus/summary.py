"""What is in a corpus, and what is wrong with it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nercrf.core.result import Result
from nercrf.corpus.checks import check_splits
from nercrf.corpus.corpus import Corpus
from nercrf.corpus.load import Data, read_splits
from nercrf.files.findings import Findings, Problem
from nercrf.files.options import ReadOptions


@dataclass(frozen=True)
class Lengths(Result):
    """In words."""

    median: int
    p95: int
    max: int

    @classmethod
    def of(cls, lengths: Sequence[int]) -> "Lengths":
        return cls(*map(int, np.percentile(lengths or [0], [50, 95, 100], method="nearest")))


@dataclass(frozen=True, kw_only=True)
class Contents(Result):
    """What was detected and why, and the counts. `lengths` are those of a `document`, `sentence` and `entity`."""

    format: str | None
    scheme: str | None
    encoding: str | None
    columns: str | None
    evidence: list[str]
    documents: int
    sentences: int
    words: int
    entities: int
    types: dict[str, int]
    lengths: dict[str, Lengths]


@dataclass(frozen=True, kw_only=True)
class Inspection(Contents):
    splits: dict[str, Contents]
    problems: list[Problem]


def _contents(corpora: Sequence[Corpus]) -> Contents:
    documents, findings = [document for corpus in corpora for document in corpus.documents], Findings()
    for key, values in (entry for corpus in corpora for entry in corpus.findings.detected.items()):
        for value in values:
            findings.detect(key, value)
    types = Counter(span.label for document in documents for span in document.entities)
    sizes = {
        "document": [len(document.words) for document in documents],
        "sentence": [stop - first for document in documents for first, stop in document.sentences()],
        "entity": [
            len(range(*document.words_between(*span.key[:2]))) for document in documents for span in document.entities
        ],
    }
    return Contents(
        **{key: findings.get(key) for key in ("format", "scheme", "encoding", "columns")},
        evidence=findings.detected.get("evidence", []),
        documents=len(documents),
        sentences=len(sizes["sentence"]),
        words=sum(sizes["sentence"]),
        entities=types.total(),
        types=dict(sorted(types.items())),
        lengths={name: Lengths.of(lengths) for name, lengths in sizes.items()},
    )


def inspect_data(data: Data, *, reading: ReadOptions | None = None) -> Inspection:
    """What was detected, counts (also for each split), lengths in words, and the problems by file and line."""
    corpora = read_splits(data, reading, unnamed="all")
    splits = {name: _contents([corpus]) for name, corpus in corpora.items() if name != "all"}
    return Inspection(**vars(_contents(list(corpora.values()))), splits=splits, problems=check_splits(corpora))
