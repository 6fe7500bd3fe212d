"""Reading data from wherever it is: a file, a folder, the Hub, or Python."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError, notices
from nercrf.core.files import STDIN
from nercrf.core.memory import collection_paused
from nercrf.core.notebook import Documents
from nercrf.corpus import hub
from nercrf.corpus.corpus import Corpus
from nercrf.corpus.folders import data_files, files_by_split, split_named
from nercrf.corpus.formats import records
from nercrf.corpus.merge import without_copies
from nercrf.corpus.reading import read_file
from nercrf.files.containers.parquet import class_names
from nercrf.files.findings import Findings
from nercrf.files.frames import frame_records
from nercrf.files.json_values import Records
from nercrf.files.options import ReadOptions
from nercrf.files.source import Source, suited
from nercrf.text.segment import segmented

Data = str | os.PathLike[str] | Iterable[Any]
"""A file, a folder, a Hub id, `conll2003`, `demo`, a `Dataset` or `DatasetDict`, or documents or records."""
_Reader = Callable[[Findings], Iterator[Document]]
# Recipes write `builtin:demo`, so that a folder which happens to be called demo cannot take its place.
_BUILTIN = "builtin:"
_DEMO = Path(__file__).parent / "demo"
_DOCUMENTS_SAMPLED = 1000


def _joined(files: Iterable[Iterator[Document]], options: ReadOptions, findings: Findings) -> Iterator[Document]:
    if options.merges_copies:
        return iter(without_copies(list(map(list, files)), findings, nested=options.layers))
    return chain.from_iterable(files)


def _read_files(paths: Sequence[Path | str], options: ReadOptions, findings: Findings) -> Iterator[Document]:
    sources = (Source(path, suited(options, path) if isinstance(path, Path) else options, findings) for path in paths)
    return _joined((read_file(source) for source in sources), options, findings)


def _read_folder(folder: Path, options: ReadOptions, findings: Findings) -> Iterator[Document]:
    """All of its files, whatever their splits. A text that is in two splits stays in both."""
    groups = files_by_split(folder).values()
    documents = [document for paths in groups for document in _read_files(paths, options, findings)]
    order = {str(path): index for index, path in enumerate(data_files(folder))}
    yield from sorted(documents, key=lambda document: order[document.source])


def dataset_rows(dataset: Any) -> Records:
    """Of a `datasets.Dataset`, or any iterable of records. Its rows count as lines, from 1."""
    return enumerate(dataset.with_format(None) if getattr(dataset, "features", None) else dataset, 1)


def _read_dataset(dataset: Any, name: str, options: ReadOptions, findings: Findings) -> Iterator[Document]:
    classes = class_names(dataset.features.to_dict() if getattr(dataset, "features", None) else {})
    findings.detect("format", "dataset")
    documents = records.read(Source(name, options, findings), "dataset", dataset_rows(dataset), classes)
    return _joined([documents], options, findings)


def locate(name: str, options: ReadOptions) -> Path | hub.HubDataset:
    """A file, a folder or standard input; or else the demo corpus, or a dataset from the Hub."""
    if name == STDIN or Path(name).exists():
        return Path(name)
    if (name := name.removeprefix(_BUILTIN)) == "demo":
        return _DEMO
    if not hub.is_hub_id(name):
        raise NercrfError("there is no such file or folder. Check the path.", name)
    return hub.load_hub_dataset(name, options)


def _read_python(data: Any, name: str, options: ReadOptions, findings: Findings) -> Iterator[Document]:
    if isinstance(data, str | os.PathLike):
        return _stream(data, options, None, findings)
    if hasattr(type(data), "columns"):  # A DataFrame of pandas or Polars, or an Arrow table.
        data = frame_records(data)
    data = data if hasattr(data, "features") else list(data)
    if isinstance(data, list) and all(isinstance(item, Document) for item in data):
        findings.detect("format", "documents")
        numbered = enumerate(data, 1)
        return (item if item.source else replace(item, source=name, line=row) for row, item in numbered)
    return _read_dataset(data, name, options, findings)


def name_of(data: Data) -> str:
    return os.fspath(data) if isinstance(data, str | os.PathLike) else "the dataset"


def _has_entities(path: Path, options: ReadOptions) -> bool:
    with suppress(NercrfError):
        return any(document.entities for document in islice(read_file(Source(path, options)), _DOCUMENTS_SAMPLED))
    return False


def _leave_out(paths: Sequence[Path], options: ReadOptions, *, may_be_wanted: bool) -> None:
    """For the files whose names tell no split, beside files whose names do."""
    if may_be_wanted and (labelled := next((path for path in paths if _has_entities(path, options)), None)):
        raise NercrfError(
            "this file has labels, and its name tells no split. Is it for training, validation or test? "
            "Put train, dev or test in its name, pass each file by --train or --validation, or move it out.",
            str(labelled),
        )
    if paths:
        notices.warning("These files' names tell no split, so they are not read: %s", ", ".join(map(str, paths[:10])))


def _readers(
    data: Data, options: ReadOptions, split: str | None, placed: Collection[str] = ()
) -> dict[str | None, _Reader]:
    """A reader for each named split, and under `None` one for data of no split. `split` is the one that is wanted."""
    name = name_of(data)
    if isinstance(data, Mapping):
        return {
            split_named(key): partial(_read_python, part, f"the {key} split", options) for key, part in data.items()
        }
    if not isinstance(data, str | os.PathLike):
        return {None: partial(_read_python, data, name, options)}
    if not isinstance(path := locate(name, options), Path):
        return {
            split_named(key): partial(_read_dataset, part, f"{path.name} ({key})", path.options)
            for key, part in path.splits.items()
        }
    if not path.is_dir():
        return {None: partial(_read_files, [name], options)}
    if split is None:
        return {None: partial(_read_folder, path, options)}
    groups = files_by_split(path)
    if None in groups and len(groups) > 1:
        known = {Path(name).resolve() for name in placed}
        unnamed = [path for path in groups.pop(None) if path.resolve() not in known]
        _leave_out(unnamed, options, may_be_wanted=split_named(split) == "train")
    return {key: partial(_read_files, paths, options) for key, paths in groups.items()}


def _stream(data: Data, options: ReadOptions, split: str | None, findings: Findings) -> Iterator[Document]:
    """The documents of one split, or with no `split` of all the data."""
    readers = _readers(data, options, split)
    if split is not None and None not in readers:
        if (split := split_named(split)) not in readers:
            raise NercrfError(
                f"there is no {split} split, only: {', '.join(map(str, readers))}. Choose one with --split.",
                name_of(data),
            )
        readers = {split: readers[split]}
    return chain.from_iterable(reader(findings) for reader in readers.values())


@collection_paused()
def _collect(name: str, reader: _Reader) -> Corpus:
    findings = Findings()
    documents = Documents(document if document.words else segmented(document) for document in reader(findings))
    return Corpus(name, documents, findings)


def read_corpus(data: Data, options: ReadOptions | None = None, split: str | None = None) -> Corpus:
    """Read data in any supported format. `split` chooses within a folder or dataset that has splits."""
    return _collect(name_of(data), partial(_stream, data, options or ReadOptions(), split))


def read_splits(
    data: Data, options: ReadOptions | None = None, *, unnamed: str = "train", placed: Collection[str] = ()
) -> dict[str, Corpus]:
    """Each split by its name. Data that has no splits is returned under `unnamed`.

    `placed` are files to which the caller gives a part of their own.
    """
    readers = _readers(data, options or ReadOptions(), "train", placed)
    order = {"train": 0, "validation": 1, "test": 2}
    named = sorted(readers.items(), key=lambda entry: order.get(entry[0] or "", len(order)))
    return {split or unnamed: _collect(name_of(data), reader) for split, reader in named}
