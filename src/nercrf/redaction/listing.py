"""An input's redacted texts, as `predict` reads them from the redacted file. So they lose what that file loses."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from nercrf.core.document import Document, beside
from nercrf.core.errors import NercrfError, notices
from nercrf.core.files import STDIN, open_text
from nercrf.corpus.texts import file_texts, files_to_tag, read_texts
from nercrf.files.cells import Cell, Edits, edited
from nercrf.files.containers.base import RECORDS_AT_ONCE, Batch, Container, Field, Writing, held_fields
from nercrf.files.containers.json import Json
from nercrf.files.containers.paragraphs import in_units, paragraphs_of
from nercrf.files.findings import Findings
from nercrf.files.inputs import open_input
from nercrf.files.json_values import Records, to_json
from nercrf.files.options import ReadOptions
from nercrf.files.source import TITLES, Source, suited
from nercrf.redaction.folders import source_to_rewrite
from nercrf.redaction.languages import RefusedText
from nercrf.redaction.marks import Marks
from nercrf.redaction.one_file import FileRedactor, as_read, is_corpus
from nercrf.redaction.scope import Scope

Listed = dict[str, Any]


class _Paragraphs(Container):
    """A document that is written as its paragraphs, each in a line of JSON with its place."""

    is_document = True

    def __init__(self, document: Container) -> None:
        self._document = document

    def looks_like(self, source: Source) -> bool:
        return self._document.looks_like(source)

    def records(self, source: Source) -> Records:
        paragraphs = map(json.loads, source.byte_lines())
        return ((0, record) for record in in_units(paragraphs, source.options.text_unit))

    def batches(self, source: Source, writing: Writing) -> Iterator[Batch]:
        for batch in self._document.batches(source, replace(writing, output=None)):
            held = list(map(held_fields, batch.cells))
            yield Batch([fields for fields, _ in held], batch.whole)
            for record, (_, edits) in zip(batch.records, held, strict=True):
                if writing.output:
                    paragraphs = paragraphs_of(map(_changed, record, edits))
                    writing.output.writelines(json.dumps(paragraph).encode() + b"\n" for paragraph in paragraphs)

    def written_cells(self, output: Source, writing: Writing) -> Iterator[Cell]:
        return (Cell(text) for _, text in map(json.loads, output.byte_lines()))


def _changed(field: Field, edits: Edits) -> Cell:
    """The document is changed too, since an attachment's new name is the place of its texts."""
    if edits:
        field.put(edits)
    return field.cell._replace(text=edited(field.cell.text, edits))


def _documents(source: Source) -> Iterator[Document]:
    for document in file_texts(source, needs_text=False):
        if isinstance(document, NercrfError):
            raise document
        yield document


def _is_made_of_words(source: Source, container: Container) -> bool:
    """Then no cell holds a sentence."""
    if container.is_document:
        return False
    return is_corpus(source, container) or any(first.tokenized for first in islice(_documents(source.silenced()), 1))


@dataclass
class Listing:
    _writer: FileRedactor
    _marks: Marks
    _folder: Path

    def _read_again(self, source: Source, container: Container, scope: Scope) -> Iterator[Listed]:
        if container.is_document:
            container = _Paragraphs(container)
        staged = self._folder / "redacted"
        self._writer.redact(source, container, staged, None, scope)
        if self._writer.redactor.key:
            self._writer.redactor.key.save()
        written = as_read(source, container, staged)
        if container.is_document:
            for _, record in container.records(written):
                yield self._marks.resolved(record) | self._marks.listed(record["text"])
            return
        for document in _documents(written):
            fields = self._marks.resolved(document.fields)
            yield beside(fields, self._marks.listed(document.text)) if document.text or not fields else fields
        self._writer.left_out[TITLES] += sum(problem.kind == TITLES for problem in written.findings.problems)

    def _of_texts(self, documents: Iterable[Document], name: str, scope: Scope) -> Iterator[Listed]:
        """Of an input that has no cells to write back. It is made into JSON Lines first."""
        converted = self._folder / "texts.jsonl"
        with open_text(converted, "w") as file:
            for document in documents:
                is_textless = document.fields and not document.text
                file.write(to_json(beside(document.fields, {} if is_textless else {"text": document.text})) + "\n")
        source = source_to_rewrite(converted, ReadOptions(format="jsonl"))
        source.name = name
        return self._read_again(source, Json(), scope)

    def of_file(self, source: Source, scope: Scope) -> Iterator[Listed]:
        container = open_input(source)
        if _is_made_of_words(source, container):
            sentences = _documents(source.with_options(replace(source.options, text_unit="line")))
            return self._of_texts(sentences, source.name, scope)
        return self._read_again(source, container, scope)

    def _of_folder(self, folder: Path, reading: ReadOptions) -> Iterator[Listed]:
        for path in files_to_tag(folder, reading):
            source = source_to_rewrite(path, suited(reading, path))
            scope = self._writer.new_scope()
            records = self.of_file(source, scope)
            try:
                first = list(islice(records, 1))
            except NercrfError as error:
                if isinstance(error, RefusedText) or not open_input(source).is_document:
                    raise
                notices.warning("%s It is left out.", error)
                continue
            ((name,),) = self._writer.redactor.at_once([[Cell(path.relative_to(folder).as_posix())]], scope)
            if self._writer.redactor.key:
                self._writer.redactor.key.save()
            yield from (beside(record, {"source_file": name.text}) for record in chain(first, records))

    def of(self, input: str | Path, reading: ReadOptions) -> Iterator[Listed]:
        if Path(input).is_dir():
            yield from self._of_folder(Path(input), reading)
            return
        source = source_to_rewrite(input, reading)
        is_dataset = str(input) != STDIN and not Path(input).exists()
        if not (is_dataset or (source.is_stream and reading.text_unit != "file")):
            yield from self.of_file(source.held(), self._writer.new_scope())
            return
        scope = self._writer.new_scope()
        # Reading's notices quote the text, and so are not shown.
        documents = read_texts(input, reading, needs_text=False, findings=Findings())
        for first in documents:
            others = islice(documents, None if is_dataset else RECORDS_AT_ONCE - 1)
            yield from self._of_texts(chain([first], others), source.name, scope)


@contextmanager
def listing(writer: FileRedactor) -> Iterator[Listing]:
    with tempfile.TemporaryDirectory(prefix="nercrf-") as folder, tempfile.TemporaryFile() as notes:
        marks = Marks(notes)
        yield Listing(replace(writer, edits_of=marks.edits_of), marks, Path(folder))
