"""What is in a corpus, and what is wrong with it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from nercrf.corpus.checks import check_splits
from nercrf.corpus.findings import Corpus, Findings
from nercrf.corpus.load import Data, read_splits
from nercrf.corpus.options import ReadOptions


def _spread(lengths: Sequence[int]) -> dict[str, int]:
    points = np.percentile(lengths or [0], [50, 95, 100], method="nearest").tolist()
    return dict(zip(("median", "p95", "max"), map(int, points), strict=True))


def _describe(corpora: Sequence[Corpus]) -> dict[str, Any]:
    documents, findings = [document for corpus in corpora for document in corpus.documents], Findings()
    for key, value in ((k, v) for corpus in corpora for k, values in corpus.findings.detected.items() for v in values):
        findings.detect(key, value)
    types = Counter(span.label for document in documents for span in document.entities)
    sentences = [stop - first for document in documents for first, stop in document.sentences()]
    entities = [len(range(*d.words_between(span.start, span.end))) for d in documents for span in d.entities]
    return {
        **{key: findings.get(key) for key in ("format", "scheme", "encoding", "columns")},
        "evidence": findings.detected.get("evidence", []),
        "documents": len(documents),
        "sentences": len(sentences),
        "words": sum(sentences),
        "entities": types.total(),
        "types": dict(sorted(types.items())),
        "lengths": {
            "document": _spread([len(d.words) for d in documents]),
            "sentence": _spread(sentences),
            "entity": _spread(entities),
        },
    }


def inspect_data(data: Data, *, reading: ReadOptions | None = None) -> dict[str, Any]:
    """What was detected, counts (also for each split), lengths in words, and the problems by file and line."""
    corpora = read_splits(data, reading, unnamed="all")
    return {
        **_describe(list(corpora.values())),
        "splits": {name: _describe([corpus]) for name, corpus in corpora.items() if name != "all"},
        "problems": [asdict(problem) for problem in check_splits(corpora)],
    }
