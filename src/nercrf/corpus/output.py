"""Writing documents in the format that a flag or the output's name says."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from nercrf.core.document import Document, beside
from nercrf.core.files import atomic_path, atomic_text, suffix_of
from nercrf.corpus.formats import columns, docbin, doccano, entity_tables, label_studio, prodigy
from nercrf.corpus.formats.jsonl import json_line
from nercrf.files import names
from nercrf.files.containers.parquet import Parquet, arrow_batches
from nercrf.files.json_values import Record
from nercrf.files.output_formats import TABLES
from nercrf.files.source import Source

FORMATS = ("conll", "jsonl", "doccano", "label-studio", "prodigy", "csv", "parquet", "xlsx", "spacy")


def as_task(document: Document) -> Document:
    """A labelling tool exports a record's fields again, where its earlier labels would pass for the new ones."""
    stale = names.ranked(document.fields, (*names.LABELS, "tokens", "words", "answer"))
    fields = beside(document.fields, dict.fromkeys(stale))
    return replace(document, fields={key: value for key, value in fields.items() if key not in stale})


def write_table(records: entity_tables.Replay, output: Path, format: str, input: str | None = None) -> None:
    """If `input` is a Parquet file, its columns keep their types."""
    if format == "parquet":
        stated = {}
        if input and suffix_of(input) in Parquet.suffixes and Path(input).is_file():
            with arrow_batches(Source(input)) as (schema, _):
                stated = {column.name: column.type for column in schema}
        with atomic_path(output) as staged:
            entity_tables.write_parquet(records, staged, stated)
        return
    if format == "xlsx":
        with atomic_path(output) as staged:
            entity_tables.write_workbook(records, staged)
        return
    with atomic_text(output) as file:
        file.write("\ufeff")  # Without it, Excel takes the file for Windows-1252.
        entity_tables.write_csv(records, file.write)


def stored_records(lines: Path) -> Iterator[Record]:
    with lines.open("rb") as file:
        yield from map(json.loads, file)


def write_documents(documents: Sequence[Document], output: Path, format: str, scheme: str = "iob2") -> None:
    writers: dict[str, Callable[[], Iterable[str]]] = {
        "conll": lambda: columns.write_conll(documents, scheme),
        "jsonl": lambda: map(json_line, documents),
        "doccano": lambda: map(doccano.record_line, documents),
        "prodigy": lambda: map(prodigy.task_line, documents),
        "label-studio": lambda: label_studio.write_tasks(documents),
    }
    if format in TABLES:
        input = documents[0].source if documents and documents[0].source == documents[-1].source else None
        write_table(lambda: (json.loads(json_line(document)) for document in documents), output, format, input)
    elif format == "spacy":
        with atomic_path(output) as staged:
            docbin.write(documents, staged)
    else:
        with atomic_text(output) as file:
            file.writelines(writers[format]())
