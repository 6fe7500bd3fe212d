"""Putting back what was removed from a file or a folder."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from nercrf.core.errors import NercrfError, notices
from nercrf.core.files import atomic_folder
from nercrf.core.outputs import refuse_inside, refuse_replacing
from nercrf.files.cells import Cell, Edits, Rewrite
from nercrf.files.containers.base import Container, Rewriter
from nercrf.files.containers.parquet import Parquet
from nercrf.files.containers.pdf import Pdf
from nercrf.files.containers.text import Text
from nercrf.files.inputs import TEXT, named_container, open_input, walk
from nercrf.files.options import ReadOptions
from nercrf.files.source import Source, suited
from nercrf.privacy.files import Output, as_path, opened, require_same_format
from nercrf.privacy.folders import source_to_rewrite
from nercrf.privacy.journal import Journal
from nercrf.privacy.key import Key, read_key


def _container_of(source: Source, journal: Journal | None) -> Container:
    """An answer may look like anything, so it is a table, JSON or a mail only if it is named so."""
    named = named_container(source.suffix)
    if journal or source.options.format or (named and not isinstance(named, Text)):
        return open_input(source)
    container = open_input(source)
    return container if container.is_binary else TEXT


def _restoring(key: Key, journal: Journal | None) -> Rewrite:
    undo = journal.undoer() if journal else None

    def edits_of(cell: Cell) -> Edits:
        if undo and (edits := undo(cell)) is not None:
            return edits
        return key.restoring(cell.text) if cell.column else key.restoring_text(cell.text)

    def rewrite(records: Iterable[Sequence[Cell]]) -> Iterator[Sequence[Edits]]:
        return (list(map(edits_of, cells)) for cells in records)

    return rewrite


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
        if isinstance(container, Parquet):
            notices.warning("A number or a date that went from Parquet is null, and stays so.")
        require_same_format(source, container, output)
        container.write_back(source, file, Rewriter(_restoring(key, journal), keeps_pictures=True, is_restoring=True))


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
