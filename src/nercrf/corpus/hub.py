"""Datasets on the Hugging Face Hub, through `datasets`."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError, first_line, notices
from nercrf.corpus.findings import Findings
from nercrf.corpus.options import ReadOptions
from nercrf.corpus.records import read_records
from nercrf.corpus.source import Source
from nercrf.corpus.tables import class_names

CONLL2003 = "conll2003"
# Only the first has document boundaries, which are worth about one point of F1.
CONLL2003_COPIES = ("tomaarsen/conll2003", "eriktks/conll2003", "tner/conll2003")
_TNER_CONLL2003_LABELS = ("O", "B-ORG", "B-MISC", "B-PER", "I-PER", "B-LOC", "I-ORG", "I-MISC", "I-LOC")
# Loading scripts no longer run, but the Hub keeps a Parquet copy of such datasets on this branch.
_PARQUET_BRANCH = "refs/convert/parquet"
_HUB_ID = re.compile(r"([A-Za-z0-9][\w.-]*)/[\w.-]+(?::[\w.-]+)?")
_FILE_NAME = re.compile(r".*\.[A-Za-z]\w{1,7}")


@dataclass(frozen=True)
class HubDataset:
    name: str
    splits: dict[str, Any]
    options: ReadOptions


def is_hub_id(name: str) -> bool:
    match = _HUB_ID.fullmatch(name)
    return name == CONLL2003 or bool(match and not Path(match[1]).is_dir() and not _FILE_NAME.fullmatch(name))


def _load(name: str) -> dict[str, Any]:
    import datasets

    repository, _, config = name.partition(":")
    try:
        return dict(datasets.load_dataset(repository, config or None))
    except Exception as error:  # datasets, the Hub and the network share no base class.
        with suppress(Exception):
            return dict(datasets.load_dataset(repository, data_dir=config or None, revision=_PARQUET_BRANCH))
        raise NercrfError(first_line(error), name) from error


def _with_labels(name: str, options: ReadOptions) -> ReadOptions:
    """T-NER's datasets hold plain integers, and name them in a file of their own."""
    if options.labels or not name.startswith("tner/"):
        return options
    if name == CONLL2003_COPIES[-1]:
        return replace(options, labels=_TNER_CONLL2003_LABELS)
    from huggingface_hub import hf_hub_download

    with suppress(Exception):  # Without the file, the reader asks for the names.
        return replace(
            options, labels=hf_hub_download(name.partition(":")[0], "dataset/label.json", repo_type="dataset")
        )
    return options


def load_hub_dataset(name: str, options: ReadOptions) -> HubDataset:
    """`name` is `owner/dataset`, `owner/dataset:config` or `conll2003`."""
    failures = []
    for copy in CONLL2003_COPIES if name == CONLL2003 else [name]:
        try:
            splits = _load(copy)
        except NercrfError as error:
            failures.append(str(error))
            continue
        if failures:
            notices.warning("Using %s, which has no document boundaries, because of %s.", copy, "; ".join(failures))
        return HubDataset(copy, splits, _with_labels(copy, options))
    raise NercrfError(
        f"there is no such file or folder, and downloading it from the Hub failed ({'; '.join(failures)}). To use "
        "local files, pass their folder (for train: --data DIR, with files named like eng.train, eng.testa, "
        "eng.testb).",
        name,
    )


def read_dataset(dataset: Any, name: str, options: ReadOptions, findings: Findings) -> Iterator[Document]:
    """A `datasets.Dataset`, or any iterable of records. Its rows count as lines, from 1."""
    findings.detect("format", "dataset")
    features = getattr(dataset, "features", None)
    rows = dataset.with_format(None) if features else dataset
    return read_records(
        Source(name, options, findings),
        enumerate(rows, 1),
        class_names(features.to_dict() if features else {}),
    )
