"""Reading data from wherever it is: a file, a folder, the Hub, or Python."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from nercrf.core.document import Document, beside
from nercrf.core.errors import NercrfError, notices
from nercrf.corpus import hub
from nercrf.corpus.detect import detect
from nercrf.corpus.detect.fields import record_layout
from nercrf.corpus.findings import Corpus, Findings, LiveFindings
from nercrf.corpus.folders import data_files, files_by_split, files_to_tag, split_named
from nercrf.corpus.formats import brat, columns, docbin, plain, pubtator, records, webanno
from nercrf.corpus.formats.json_files import Records
from nercrf.corpus.formats.tables import class_names
from nercrf.corpus.layout import Layout
from nercrf.corpus.merge import without_copies
from nercrf.corpus.options import ReadOptions
from nercrf.corpus.source import STDIN, Source
from nercrf.text.segment import segmented

Data = str | os.PathLike[str] | Iterable[Any]
"""A file, a folder, a Hub id, `conll2003`, `demo`, a `Dataset` or `DatasetDict`, or documents or records."""
_Reader = Callable[[Findings], Iterator[Document]]
# Recipes write `builtin:demo`, so that a folder which happens to be called demo cannot take its place.
_BUILTIN = "builtin:"
_DEMO = Path(__file__).parent / "demo"
_READERS = {"brat": brat, "pubtator": pubtator, "spacy": docbin, "text": plain, "webanno": webanno}


def read_source(source: Source, layout: Layout, rows: Records | None) -> Iterator[Document]:
    source.findings.detect("format", layout.format)
    if described := layout.describe():
        source.findings.detect("columns", described)
    for subject, reason in layout.evidence.items():
        source.findings.detect("evidence", f"{subject}: {reason}")
    reader = _READERS.get(layout.format, columns)
    for document in reader.read(source, layout) if rows is None else records.read(source, layout, rows):
        document.edition = source.options.edition
        yield document


def _joined(files: Iterable[Iterator[Document]], options: ReadOptions, findings: Findings) -> Iterator[Document]:
    if options.merges_copies:
        return iter(without_copies(list(map(list, files)), findings))
    return chain.from_iterable(files)


def _read_files(paths: Sequence[Path | str], options: ReadOptions, findings: Findings) -> Iterator[Document]:
    sources = (Source(path, options, findings) for path in paths)
    return _joined((read_source(source, *detect(source)) for source in sources), options, findings)


def _read_folder(folder: Path, options: ReadOptions, findings: Findings) -> Iterator[Document]:
    """All of its files, whatever their splits. A text that is in two splits stays in both."""
    if options.ignore_labels:
        for path in files_to_tag(folder, options):
            for document in _read_files([path], options, findings):
                document.fields = beside(document.fields, {"source_file": path.relative_to(folder).as_posix()})
                yield document
        return
    groups = files_by_split(folder, options.edition).values()
    documents = [document for paths in groups for document in _read_files(paths, options, findings)]
    order = {str(path): index for index, path in enumerate(data_files(folder))}
    yield from sorted(documents, key=lambda document: order[document.source])


def _read_dataset(dataset: Any, name: str, options: ReadOptions, findings: Findings) -> Iterator[Document]:
    """A `datasets.Dataset`, or any iterable of records. Its rows count as lines, from 1."""
    features, source = getattr(dataset, "features", None), Source(name, options, findings)
    rows = enumerate(dataset.with_format(None) if features else dataset, 1)
    layout, rows_again = record_layout(source, "dataset", rows, class_names(features.to_dict() if features else {}))
    return _joined([read_source(source, layout, rows_again)], options, findings)


def _read_python(data: Any, name: str, options: ReadOptions, findings: Findings) -> Iterator[Document]:
    if isinstance(data, str | os.PathLike):
        return stream_documents(data, options, findings=findings)
    data = data if hasattr(data, "features") else list(data)
    if isinstance(data, list) and all(isinstance(item, Document) for item in data):
        findings.detect("format", "documents")
        return iter(data)
    return _read_dataset(data, name, options, findings)


def name_of(data: Data) -> str:
    return os.fspath(data) if isinstance(data, str | os.PathLike) else "the dataset"


def _readers(data: Data, options: ReadOptions, *, by_split: bool) -> dict[str | None, _Reader]:
    """A reader for each named split, and under `None` one for data of no split."""
    name = name_of(data)
    if isinstance(data, Mapping):
        return {
            split_named(key): partial(_read_python, part, f"the {key} split", options) for key, part in data.items()
        }
    if not isinstance(data, str | os.PathLike):
        return {None: partial(_read_python, data, name, options)}
    path = Path(name)
    if name != STDIN and not path.exists():
        if (name := name.removeprefix(_BUILTIN)) == "demo":
            path = _DEMO
        elif hub.is_hub_id(name):
            dataset = hub.load_hub_dataset(name, options)
            return {
                split_named(key): partial(_read_dataset, part, f"{dataset.name} ({key})", dataset.options)
                for key, part in dataset.splits.items()
            }
        else:
            raise NercrfError("there is no such file or folder. Check the path.", name)
    if not path.is_dir():
        return {None: partial(_read_files, [name], options)}
    if not by_split:
        return {None: partial(_read_folder, path, options)}
    groups = files_by_split(path, options.edition)
    if None in groups and len(groups) > 1:
        notices.warning(
            "These files' names tell no split, so they are not read: %s",
            ", ".join(map(str, groups.pop(None)[:10])),
        )
    return {split: partial(_read_files, paths, options) for split, paths in groups.items()}


def stream_documents(
    data: Data,
    options: ReadOptions | None = None,
    split: str | None = None,
    *,
    findings: Findings | None = None,
) -> Iterator[Document]:
    """The documents of one split, or with no `split` of all the data, lazily and without splitting raw text."""
    readers = _readers(data, options or ReadOptions(), by_split=split is not None)
    if split is not None and None not in readers:
        if (split := split_named(split)) not in readers:
            raise NercrfError(
                f"there is no {split} split, only: {', '.join(map(str, readers))}. Choose one with --split.",
                name_of(data),
            )
        readers = {split: readers[split]}
    findings = findings or LiveFindings()
    return chain.from_iterable(reader(findings) for reader in readers.values())


def _collect(name: str, reader: _Reader) -> Corpus:
    findings = Findings()
    return Corpus(
        name, [document if document.words else segmented(document) for document in reader(findings)], findings
    )


def read_corpus(data: Data, options: ReadOptions | None = None, split: str | None = None) -> Corpus:
    """Read data in any supported format. `split` chooses within a folder or dataset that has splits."""
    return _collect(name_of(data), lambda findings: stream_documents(data, options, split, findings=findings))


def read_splits(data: Data, options: ReadOptions | None = None, *, unnamed: str = "train") -> dict[str, Corpus]:
    """Each split by its name. Data that has no splits is returned under `unnamed`."""
    readers = _readers(data, options or ReadOptions(), by_split=True)
    order = {"train": 0, "validation": 1, "test": 2}
    named = sorted(readers.items(), key=lambda entry: order.get(entry[0] or "", len(order)))
    return {split or unnamed: _collect(name_of(data), reader) for split, reader in named}
