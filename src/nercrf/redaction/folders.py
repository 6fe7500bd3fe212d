"""Redacting a folder into another, whose file names repeat nothing that was removed."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from pathlib import Path

from nercrf.core.errors import NercrfError, notices
from nercrf.core.files import STAGING_PREFIX, atomic_folder, pack_if_named
from nercrf.files.cells import Cell, Role
from nercrf.files.containers.base import Writing
from nercrf.files.inputs import split_suffix, walk
from nercrf.files.options import ReadOptions
from nercrf.files.source import Source, suited
from nercrf.redaction.key import Key
from nercrf.redaction.mentions import without_accents
from nercrf.redaction.one_file import FileRedactor, container_to_redact
from nercrf.redaction.redacted import Redacted
from nercrf.redaction.redactor import Redactor
from nercrf.text.names import folded_words
from nercrf.text.people import is_person
from nercrf.text.view import View

_NAME_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?<=[^\W\d])(?=\d)")
_MOST_LISTED = 50


def _spaced(name: str) -> str:
    """A file's name as the words that it is made of."""
    return _NAME_BREAK.sub(" ", name).strip()


def _words(text: str) -> list[str]:
    return folded_words(without_accents(_spaced(text)))


def source_to_rewrite(path: str | Path, options: ReadOptions) -> Source:
    source = Source(path, options)
    source.keeps_inner_marks = True
    return source


def readable_files(folder: Path, options: ReadOptions, see: Callable[[Cell], object], *, skips: bool) -> list[Path]:
    """Each is read once before any is redacted, so that a refusal comes early. Hidden ones are left out."""
    (files, hidden), readable, causes = walk(folder), [], []
    for path in files:
        source = source_to_rewrite(path, suited(options, path))
        try:
            for cell in container_to_redact(source).cells(source, Writing(suffix=source.suffix)):
                see(cell)
            readable.append(path)
        except NercrfError as error:
            causes.append(str(error))
    listed = "".join(f"\n  {cause}" for cause in causes[:_MOST_LISTED]) + "\n  and more" * (len(causes) > _MOST_LISTED)
    if causes and not skips:
        remedy = "Move them out, or pass --skip-unreadable to leave them out"
        raise NercrfError(f"{len(causes)} files cannot be read, so nothing is written. {remedy}:{listed}", str(folder))
    if causes:
        notices.warning("%d files cannot be read, and are left out:%s", len(causes), listed)
    if not readable:
        raise NercrfError("the folder holds no text files.", str(folder))
    if hidden:
        notices.warning("%d hidden files are left out.", len(hidden))
    return readable


class _Names:
    """Watches for the words of the files' names among what is removed, so that memory does not grow with the files."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._stems = {part: split_suffix(part)[0] for path in paths for part in path.parts}
        self._watched = {word for stem in self._stems.values() for word in _words(stem) if len(word) > 1}
        self._removed = set[str]()

    def note(self, cell: Cell, result: Redacted) -> None:
        for span in result.redactions:
            words = _words(View(cell.text[span.start : span.end]).text)
            parts = words if is_person(span.label) or len(words) == 1 else ()
            self._removed |= self._watched.intersection([*parts, "".join(words)])

    def telling(self, redactor: Redactor) -> Iterator[str]:
        records = [[Cell(stem, role=Role.NAME), Cell(_spaced(stem), role=Role.NAME)] for stem in self._stems.values()]
        for (part, stem), has_a_name in zip(self._stems.items(), redactor.would_change(records), strict=True):
            if has_a_name or self._removed.intersection(_words(stem)):
                yield part


def _new_names(parts: Sequence[str], taken: set[str], key: Key | None) -> dict[str, str]:
    """With a key, the numbers go on from the last run's."""
    names, numbers = {}, count(1 + len(key.file_names) if key else 1)
    for part in parts:
        candidates = (f"redacted-{number}{split_suffix(part)[1]}" for number in numbers)
        names[part] = next(name for name in candidates if name not in taken and not (key and name in key.file_names))
        if key:
            key.add_file_name(names[part], part)
    return names


def redact_folder(
    folder: Path, files: Sequence[Path], output: Path, options: ReadOptions, writer: FileRedactor
) -> None:
    paths = [path.relative_to(folder) for path in files]
    watcher = _Names(paths)
    key = writer.redactor.key
    writer.listener = watcher.note
    with atomic_folder(output) as staged:
        journals = []
        for number, path in enumerate(files):
            source = source_to_rewrite(path, suited(options, path))
            target = staged / f"{STAGING_PREFIX}{number}"
            journals.append(
                writer.redact(source, container_to_redact(source), target, source.suffix, writer.new_scope())
            )
        names = _new_names(list(watcher.telling(writer.redactor)), {part for path in paths for part in path.parts}, key)
        for number, (path, journal) in enumerate(zip(paths, journals, strict=True)):
            target = Path(*(names.get(part, part) for part in path.parts))
            (staged / target).parent.mkdir(parents=True, exist_ok=True)
            pack_if_named((staged / f"{STAGING_PREFIX}{number}").rename(staged / target))
            if key:
                journal.name = target.as_posix()
                key.add_journal(journal)
        if key:
            key.save()
    if names:
        notices.warning(
            "%d names of files or folders hold something that was removed, and are now redacted-N.", len(names)
        )
