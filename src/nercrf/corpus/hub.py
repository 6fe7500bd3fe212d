"""Datasets on the Hugging Face Hub, through `datasets`."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from nercrf.core.errors import NercrfError, first_line, notices
from nercrf.files.options import ReadOptions

CONLL2003 = "conll2003"
# Only the first has document boundaries, which are worth about one point of F1.
CONLL2003_COPIES = ("tomaarsen/conll2003", "eriktks/conll2003", "tner/conll2003")
_TNER_CONLL2003_LABELS = ("O", "B-ORG", "B-MISC", "B-PER", "I-PER", "B-LOC", "I-ORG", "I-MISC", "I-LOC")
# Loading scripts no longer run, but the Hub keeps a Parquet copy of such datasets on this branch.
_PARQUET_BRANCH = "refs/convert/parquet"
_HUB_ID = re.compile(r"([A-Za-z0-9][\w.-]*)/[\w.-]+(?::[\w.-]+)?")
_FILE_NAME = re.compile(r".*\.[A-Za-z]\w{1,7}")
_CONFIGURATIONS = re.compile(
    r"(?:available configs|several configurations|multiple '\S+' configurations in the cache): (.*)"
)


class _Ambiguous(NercrfError):
    """The dataset is there, so advice on failed downloads would mislead."""


@dataclass(frozen=True)
class HubDataset:
    name: str
    splits: dict[str, Any]
    options: ReadOptions


def is_hub_id(name: str) -> bool:
    match = _HUB_ID.fullmatch(name)
    return name == CONLL2003 or bool(match and not Path(match[1]).is_dir() and not _FILE_NAME.fullmatch(name))


def _from_parquet_branch(name: str) -> dict[str, Any]:
    """Each configuration is a folder there. Loading them all would mix, for example, every language."""
    import datasets
    from huggingface_hub import list_repo_files

    repository, _, config = name.partition(":")
    if not config and repository not in CONLL2003_COPIES:
        files = list_repo_files(repository, repo_type="dataset", revision=_PARQUET_BRANCH)
        if len(configs := sorted({file.partition("/")[0] for file in files if file.endswith(".parquet")})) > 1:
            raise ValueError(f"it has several configurations: {', '.join(configs)}")
    return dict(datasets.load_dataset(repository, data_dir=config or None, revision=_PARQUET_BRANCH))


def _load(name: str) -> dict[str, Any]:
    import datasets

    repository, _, config = name.partition(":")
    try:
        try:
            return dict(datasets.load_dataset(repository, config or None))
        except (RuntimeError, ConnectionError) as error:
            # Offline, only the branch that was downloaded is in the cache.
            if isinstance(error, RuntimeError) and "script" not in str(error):
                raise
            return _from_parquet_branch(name)
    except Exception as error:  # datasets, the Hub and the network share no base class.
        if listed := _CONFIGURATIONS.search(str(error)):
            message = f"the dataset has several configurations: {listed[1]}. Name one, as {repository}:NAME."
            raise _Ambiguous(message, name) from error
        raise NercrfError(first_line(error), name) from error


def _with_labels(name: str, options: ReadOptions) -> ReadOptions:
    """T-NER's datasets hold plain integers, and name them in a file of their own."""
    if options.labels or not name.startswith("tner/"):
        return options
    if name == CONLL2003_COPIES[-1]:
        return replace(options, labels=_TNER_CONLL2003_LABELS)
    from huggingface_hub import hf_hub_download

    with suppress(OSError):  # Without the file, the reader asks for the names.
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
        except _Ambiguous:
            raise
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
