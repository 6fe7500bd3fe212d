"""Redacting one file: read, write, read the output again, and only then publish it."""

import hashlib
import io
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import tee
from pathlib import Path
from typing import BinaryIO, cast

from nercrf.core.errors import notices
from nercrf.core.span import Span
from nercrf.corpus.reading import named_format
from nercrf.corpus.texts import why_corpus
from nercrf.files.cells import Cell, Edits, Rewrite, Role
from nercrf.files.containers.base import Container, Patch, RefusedText, Rewriter
from nercrf.files.containers.mail import Mail
from nercrf.files.containers.text import Text
from nercrf.files.inputs import open_input
from nercrf.files.source import Source
from nercrf.privacy import placeholders
from nercrf.privacy.journal import Journal, file_digest
from nercrf.privacy.key import Key
from nercrf.privacy.known import Known
from nercrf.privacy.redacted import Redacted
from nercrf.privacy.redactor import Redactor
from nercrf.privacy.scope import Scope
from nercrf.text.people import common_surnames, given_names, is_person

Results = Callable[[Iterable[Sequence[Cell]]], Iterator[list[Redacted]]]
Listener = Callable[[Cell, Redacted], None]


class _Nowhere(io.BytesIO):
    def write(self, content: object) -> int:
        return len(content)  # type: ignore[arg-type]


class _Digested:
    def __init__(self, output: BinaryIO) -> None:
        self._output, self.digest = output, hashlib.sha256()

    def write(self, content: bytes) -> int:
        self.digest.update(content)
        return self._output.write(content)


def _may_be_a_keyword(name: Span, unread: str) -> bool:
    """A format's own words are also names by chance, such as gray, roman, and that of its maker."""
    if not name.text.isalnum():
        return False
    is_common = name.text.casefold() in given_names() or name.text.casefold() in common_surnames()
    return is_common or name.text != unread or not is_person(name.label)


def container_to_redact(source: Source) -> Container:
    container = open_input(source)
    if container.keeps_bytes:
        source.require_text()
    named = None if source.options.format == "text" else named_format(source)
    # Read line by line, its sentences would fall apart, and their names would be missed.
    if (named and named[0] != "brat") or (not source.options.format and why_corpus(source, container)):
        raise source.error(
            "this is a tagged corpus. For its sentences, pass --format jsonl; for its lines, --input-format text."
        )
    return container


def look_at(
    source: Source,
    container: Container,
    see: Callable[[Cell], object],
    see_unread: Callable[[str], None] = lambda _: None,
) -> None:
    """Shows every cell that redaction would read."""

    def rewrite(records: Iterable[Sequence[Cell]]) -> Iterator[Sequence[Edits]]:
        for cells in records:
            for cell in cells:
                see(cell)
            yield [()] * len(cells)

    container.write_back(
        source, _Nowhere(), Rewriter(rewrite, keeps_pictures=True, is_looking=True, note_unread=see_unread)
    )


def _as_read(source: Source, container: Container, path: Path, content: bytes | None = None) -> Source:
    """The output, to be read as the input was."""
    encoding = source.written_encoding if container.keeps_bytes else None
    output = Source(path, replace(source.options, encoding=encoding), name=source.name, content=content)
    output.suffix, output.keeps_inner_marks = source.suffix, True
    return output


class FileRedactor:
    def __init__(self, redactor: Redactor, *, keeps_pictures: bool = False) -> None:
        self._redactor, self._keeps_pictures = redactor, keeps_pictures
        self._left_out = Counter[str]()
        self.listener: Listener | None = None

    def _scope(self, source: Source, container: Container, outer: Scope) -> Scope:
        is_one_text = container.is_document or (isinstance(container, Text) and source.options.text_unit == "file")
        shares_numbers = is_one_text or container.is_one_whole
        known = Known(self._redactor.finder.is_ordinary, with_parts=shares_numbers)
        numbering = Key() if shares_numbers else None
        return Scope(outer.languages, known=known, numbering=numbering, evidence={} if container.is_one_whole else None)

    def _rewrite(self, results_of: Results, journal: Journal | None) -> Rewrite:
        def rewrite(records: Iterable[Sequence[Cell]]) -> Iterator[Sequence[Edits]]:
            ahead, behind = tee(records)
            for cells, results in zip(behind, results_of(ahead), strict=True):
                for cell, result in zip(cells, results, strict=True):
                    if journal and (result.edits or cell.role is Role.NAME or placeholders.look_alikes(cell.text)):
                        journal.note(cell, result.edits)
                    if self.listener and result.edits:
                        self.listener(cell, result)
                yield [result.edits for result in results]

        return rewrite

    def _write(
        self, source: Source, container: Container, output: BinaryIO, results_of: Results, journal: Journal
    ) -> None:
        has_key = self._redactor.key is not None
        rewrite = self._rewrite(results_of, journal if has_key and not container.keeps_bytes else None)
        rewriter = Rewriter(rewrite, keeps_pictures=self._keeps_pictures, left_out=self._left_out)
        if has_key and container.keeps_bytes:
            journal.passes.append(patches := list[Patch]())
            rewriter.note_patch = patches.append
        container.write_back(source, output, rewriter)

    def _first_pass(
        self, source: Source, container: Container, output: BinaryIO, scope: Scope, journal: Journal
    ) -> None:
        if container.is_one_whole:
            preview = Rewriter(partial(self._redactor.preview, scope=scope), self._keeps_pictures, is_looking=True)
            container.write_back(source.silenced(), _Nowhere(), preview)
        self._write(source, container, output, partial(self._redactor.records, scope=scope), journal)

    def _remaining(self, output: Source, container: Container, scope: Scope) -> Counter[str]:
        """By type, the removed values that the output still holds."""
        found = Counter[str]()

        def see(cell: Cell) -> None:
            found.update(removal.name.label for removal in self._redactor.repeats(cell, scope))

        def see_unread(text: str) -> None:
            names = (removal.name for removal in self._redactor.repeats(Cell(text), scope))
            found.update(name.label for name in names if not _may_be_a_keyword(name, text))

        if scope.known and container.has_text_once_written:
            look_at(output, container, see, see_unread)
        return found

    def _require_clean(self, output: Source, container: Container, scope: Scope) -> None:
        if found := self._remaining(output, container, scope):
            raise output.error(
                f"a removed value ({', '.join(found)}) also stands where it cannot be replaced, so nothing is written. "
                "Save the file in a plainer format, such as CSV or text, and redact that."
            )

    def _write_member(self, outer: Scope, journal: Journal, mail: Source, output: BinaryIO) -> None:
        container, written = Mail(), io.BytesIO()
        scope = self._scope(mail, container, outer)
        self._first_pass(mail, container, written, scope, journal)
        self._require_clean(_as_read(mail, container, Path(), written.getvalue()), container, scope)
        output.write(written.getvalue())

    def _write_checked(self, source: Source, container: Container, path: Path, journal: Journal) -> None:
        outer = self._redactor.new_scope()
        with path.open("wb") as output:
            if container.has_members:
                apart = partial(self._write_member, outer, journal)
                container.write_back(source, output, Rewriter(self._redactor.rewrite, rewrite_apart=apart))
                return
            self._first_pass(source, container, output, scope := self._scope(source, container, outer), journal)
        if container.is_one_whole or container.is_document:
            self._require_clean(_as_read(source, container, path), container, scope)
        elif self._remaining(_as_read(source, container, path), container, scope):
            self._second_pass(source, container, path, scope, journal)

    def _second_pass(self, source: Source, container: Container, path: Path, scope: Scope, journal: Journal) -> None:
        """A name may have been found only after a record in which it was missed."""

        def results_of(records: Iterable[Sequence[Cell]]) -> Iterator[list[Redacted]]:
            return (self._redactor.without_repeats(cells, scope) for cells in records)

        first = path.rename(path.with_name(f"{path.name}-first"))
        try:
            with path.open("wb") as output:
                self._write(_as_read(source, container, first), container, output, results_of, journal)
        finally:
            first.unlink()
        self._require_clean(_as_read(source, container, path), container, scope)

    def pass_through(self, source: Source, container: Container, output: BinaryIO) -> Journal:
        """For a stream that may never end. Each line is given out at once, so it cannot be read again first."""
        journal, digested = Journal(), _Digested(output)
        scope = self._scope(source, container, self._redactor.new_scope())
        self._first_pass(source, container, cast(BinaryIO, digested), scope, journal)
        journal.output, journal.encoding = digested.digest.hexdigest(), source.written_encoding
        return journal

    def redact(self, source: Source, container: Container, path: Path) -> Journal:
        """`path` is only staged, and is the caller's to publish once the journal is in the key."""
        if source.is_stream and not container.keeps_bytes:
            source = source.held()
        journal = Journal()
        if self._redactor.review:
            self._redactor.review.place = source.name
        try:
            self._write_checked(source, container, path, journal)
        except RefusedText as error:
            raise RefusedText(str(error), source.name) from None
        if self._redactor.key:
            journal.output = file_digest(path)
            journal.encoding = source.written_encoding if container.keeps_bytes else ""
        return journal

    def report(self) -> None:
        if left_out := +self._left_out:
            notices.warning("Left out: %s.", ", ".join(f"{what} ({count})" for what, count in left_out.items()))
