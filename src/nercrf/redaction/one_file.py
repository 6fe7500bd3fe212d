"""Redacting one file: read all of it, write it without what was found, and read the output again."""

import hashlib
import pickle
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, BinaryIO, cast

from nercrf.core.errors import notices
from nercrf.core.memory import collection_paused
from nercrf.core.span import Span
from nercrf.corpus.reading import named_format
from nercrf.corpus.texts import why_corpus
from nercrf.files.cells import Cell, Edits, Role
from nercrf.files.containers.base import Batch, Container, Field, Patch, Writing
from nercrf.files.inputs import open_input
from nercrf.files.source import Source
from nercrf.redaction import placeholders
from nercrf.redaction.finder import Sighted
from nercrf.redaction.journal import Journal, file_digest
from nercrf.redaction.key import Key
from nercrf.redaction.known import Known
from nercrf.redaction.languages import RefusedText
from nercrf.redaction.redacted import Redacted
from nercrf.redaction.redactor import Redactor, groups
from nercrf.redaction.scope import Scope
from nercrf.redaction.tables import Tables
from nercrf.text.people import common_surnames, given_names, is_person

_MOST_NUMBERED_WITHOUT_A_KEY = 100_000
_BYTES_OF_NOTES_IN_MEMORY = 1 << 22


class _Digested:
    def __init__(self, output: BinaryIO) -> None:
        self._output = output
        self.digest = hashlib.sha256()

    def write(self, content: bytes) -> int:
        self.digest.update(content)
        return self._output.write(content)


def _may_be_a_keyword(name: Span, unread: str) -> bool:
    """A format's own words are also names by chance, such as gray, roman, and that of its maker."""
    if not name.text.isalnum():
        return False
    is_common = name.text.casefold() in given_names() or name.text.casefold() in common_surnames()
    return is_common or name.text != unread or not is_person(name.label)


def is_corpus(source: Source, container: Container) -> bool:
    named = None if source.options.format == "text" else named_format(source)
    return bool((named and named[0] != "brat") or (not source.options.format and why_corpus(source, container)))


def container_to_redact(source: Source) -> Container:
    container = open_input(source)
    if container.keeps_bytes:
        source.require_text()
    # Read line by line, its sentences would fall apart, and their names would be missed.
    if is_corpus(source, container):
        raise source.error(
            "this is a tagged corpus. For its sentences, pass --format jsonl; for its lines, --input-format text."
        )
    return container


def as_read(source: Source, container: Container, path: Path) -> Source:
    """The output, to be read as the input was."""
    encoding = source.written_encoding if container.keeps_bytes else None
    output = Source(path, replace(source.options, encoding=encoding), name=source.name)
    output.suffix = source.suffix
    output.keeps_inner_marks = True
    return output


def _fingerprint(record: Sequence[Cell]) -> int:
    return hash(tuple(cell.text for cell in record))


def _noted(notes: IO[bytes]) -> Iterator[tuple[int, list[Sighted]]]:
    end = notes.tell()
    notes.seek(0)
    while notes.tell() < end:
        yield from pickle.load(notes)  # This process wrote it, to a file that has no name.


@dataclass
class FileRedactor:
    """
    Attributes:
        listener: Is told of each cell that changes.
        edits_of: Gives the edits to write in place of a result's own. Such an output is only made to be read again.
    """

    redactor: Redactor
    keeps_pictures: bool = False
    listener: Callable[[Cell, Redacted], None] | None = None
    edits_of: Callable[[Redacted], Edits] | None = None
    left_out: Counter[str] = field(default_factory=Counter)

    def new_scope(self) -> Scope:
        return self.redactor.new_scope(Known(self.redactor.finder.is_ordinary))

    def _look(self, source: Source, container: Container, writing: Writing, scope: Scope, notes: IO[bytes]) -> None:
        """A name may be found only after a record in which it was missed, so nothing is written yet."""

        def records() -> Iterator[Sequence[Cell]]:
            tables = Tables()
            for batch in container.batches(source.silenced(), writing):
                assert scope.known is not None
                scope.known.with_parts = batch.whole is not None
                yield from tables.judged(batch.cells)

        for group in groups(records()):
            sighted = self.redactor.sighted(group, scope)
            pickle.dump(list(zip(map(_fingerprint, group), sighted, strict=True)), notes)

    def _put(self, record: Sequence[Field], results: Sequence[Redacted], journal: Journal | None) -> None:
        for (cell, put), result in zip(record, results, strict=True):
            if journal and (result.edits or cell.role is Role.NAME or placeholders.look_alikes(cell.text)):
                journal.note(cell, result.edits)
            if result.edits:
                put(self.edits_of(result) if self.edits_of else result.edits)
                if self.listener:
                    self.listener(cell, result)

    def _write(
        self,
        source: Source,
        container: Container,
        writing: Writing,
        scope: Scope,
        results_of: Callable[[Sequence[Sequence[Cell]]], Sequence[Sequence[Redacted]]],
    ) -> Journal:
        journal = Journal()
        has_journal = self.redactor.key is not None and not self.edits_of
        if has_journal and container.keeps_bytes:
            patches: list[Patch] = []
            journal.passes.append(patches)
            writing.note_patch = patches.append
        journal_of_cells = journal if has_journal and not container.keeps_bytes else None
        tables = Tables()
        before = Batch(())
        for batch in container.batches(source, writing):
            if batch.whole != before.whole:
                scope.numbering = Key()
            elif container.keeps_bytes and scope.numbering and scope.numbering.size > _MOST_NUMBERED_WITHOUT_A_KEY:
                scope.numbering.forget_values()
            before = batch
            for record, results in zip(batch.records, results_of(tables.judged(batch.cells)), strict=True):
                self._put(record, results, journal_of_cells)
        journal.encoding = source.written_encoding if container.keeps_bytes else ""
        return journal

    def _require_clean(self, output: Source, container: Container, writing: Writing, scope: Scope) -> None:
        found: set[str] = set()

        def see_unread(text: str) -> None:
            names = self.redactor.left_in(Cell(text), scope)
            found.update(name.label for name in names if not _may_be_a_keyword(name, text))

        reading = replace(writing, keeps_pictures=True, note_unread=see_unread)
        for cell in container.written_cells(output, reading) if scope.known else ():
            found.update(name.label for name in self.redactor.left_in(cell, scope))
        if found:
            raise output.error(
                f"a removed value ({', '.join(sorted(found))}) also stands where it cannot be replaced, so nothing is "
                "written. Save the file in a plainer format, such as CSV or text, and redact that."
            )

    def pass_through(self, source: Source, container: Container, output: BinaryIO) -> Journal:
        """For a stream that may never end. Each batch is given out at once, so it cannot be read again first."""
        digested = _Digested(output)
        scope = self.new_scope()

        def results_of(records: Sequence[Sequence[Cell]]) -> list[list[Redacted]]:
            results = self.redactor.at_once(records, scope)
            if self.redactor.key:
                self.redactor.key.save()
            return results

        journal = self._write(source, container, Writing(cast(BinaryIO, digested), source.suffix), scope, results_of)
        journal.output = digested.digest.hexdigest()
        return journal

    def redact(self, source: Source, container: Container, path: Path, suffix: str | None, scope: Scope) -> Journal:
        """`path` is only staged, and is the caller's to publish once the journal is in the key."""
        writing = Writing(suffix=suffix, keeps_pictures=self.keeps_pictures)
        if self.redactor.review:
            self.redactor.review.begin(source.name)
        with tempfile.SpooledTemporaryFile(_BYTES_OF_NOTES_IN_MEMORY) as notes, path.open("wb") as output:
            try:
                self._look(source, container, writing, scope, notes)
            except RefusedText as error:
                raise RefusedText(str(error), source.name) from None
            noted = _noted(notes)

            @collection_paused()
            def results_of(records: Sequence[Sequence[Cell]]) -> list[list[Redacted]]:
                results = []
                for record in records:
                    fingerprint, sighted = next(noted, (None, []))
                    if fingerprint != _fingerprint(record):
                        raise source.error("the file changed while it was read. Run the command again.")
                    results.append(self.redactor.results(record, sighted, scope))
                return results

            copying = replace(writing, output=output, left_out=self.left_out)
            journal = self._write(source, container, copying, scope, results_of)
        self._require_clean(as_read(source, container, path), container, writing, scope)
        journal.output = file_digest(path) if self.redactor.key else ""
        return journal

    def report(self) -> None:
        if left_out := +self.left_out:
            notices.warning("Left out: %s.", ", ".join(f"{what} ({count})" for what, count in left_out.items()))
