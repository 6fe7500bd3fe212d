"""Putting back what was removed from a file or a folder."""

import hashlib
from itertools import chain
from pathlib import Path

from nercrf.core.errors import NercrfError, notices
from nercrf.core.files import atomic_folder, suffix_of
from nercrf.core.outputs import refuse_inside, refuse_replacing
from nercrf.files.cells import Cell, Edits
from nercrf.files.containers.base import Container, Writing
from nercrf.files.containers.documents import Pdf
from nercrf.files.containers.text import Text
from nercrf.files.inputs import TEXT, named_container, open_input, walk
from nercrf.files.options import ReadOptions
from nercrf.files.source import Source, suited
from nercrf.redaction.files import Output, as_path, opened, require_same_format
from nercrf.redaction.folders import source_to_rewrite
from nercrf.redaction.journal import Journal
from nercrf.redaction.key import Key, read_key


def _container_of(source: Source, journal: Journal | None) -> Container:
    """An answer may look like anything, so it is a table, JSON or a mail only if it is named so."""
    named = named_container(source.suffix)
    if journal or source.options.format or (named and not isinstance(named, Text)):
        return open_input(source)
    container = open_input(source)
    return container if container.is_binary else TEXT


def _put_back(source: Source, container: Container, writing: Writing, key: Key, journal: Journal | None) -> None:
    undo = journal.undoer() if journal else None

    def edits_of(cell: Cell) -> Edits:
        if undo and (edits := undo(cell)) is not None:
            return edits
        return key.restoring(cell.text) if cell.column or cell.spot else key.restoring_text(cell.text)

    for batch in container.batches(source, writing):
        for cell, put in chain(*batch.records):
            if edits := edits_of(cell):
                put(edits)


def _restore_file(source: Source, output: Output, key: Key, name: str) -> None:
    with opened(output) as file:
        source = source.held()
        with source.unpacked() as redacted:
            journal = key.journal_of(hashlib.file_digest(redacted, "sha256").hexdigest(), name)
        if journal and journal.passes:
            with source.unpacked() as redacted:
                journal.write_original(redacted, file)
            return
        container = _container_of(source, journal)
        require_same_format(source, container, output)
        suffix = suffix_of(as_path(output) or source.name)
        _put_back(source, container, Writing(file, suffix, keeps_pictures=True, is_restoring=True), key, journal)


def _restore_folder(folder: Path, output: Path, key: Key, reading: ReadOptions) -> None:
    files, hidden = walk(folder)
    pictures = [path for path in files if isinstance(named_container(path.suffix.lower()), Pdf)]
    with atomic_folder(output) as staged:
        for path in (path for path in files if path not in pictures):
            name = path.relative_to(folder)
            target = staged.joinpath(*(Path(key.file_names.get(part, part)).name for part in name.parts))
            if target.exists():
                raise NercrfError(f"two files would be called {target.name}. Rename one.", str(path))
            _restore_file(source_to_rewrite(path, suited(reading, path)), target, key, name.as_posix())
    if pictures:
        notices.warning("%d PDFs are left out: a redacted one is only pictures, and cannot be restored.", len(pictures))
    if hidden:
        notices.warning("%d hidden files are left out.", len(hidden))


def restore_files(input: str | Path, output: Output, *, key: str | Path, reading: ReadOptions | None = None) -> None:
    """Put back what `redact_files` removed. An output that has not been changed gives back exactly its original."""
    path, reading = as_path(output), reading or ReadOptions(text_unit="file")
    refuse_inside(path, input)
    refuse_replacing(path, input, key)
    stored = read_key(key)
    if not Path(input).is_dir():
        _restore_file(source_to_rewrite(input, reading), output, stored, Path(input).name)
    elif path:
        _restore_folder(Path(input), path, stored, reading)
    else:
        raise NercrfError("a folder is restored into another. Pass --output FOLDER.", str(input))
    stored.report_unknown()
