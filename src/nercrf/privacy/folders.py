"""Redacting a folder into another, whose file names repeat nothing that was removed."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from nercrf.core.errors import NercrfError, notices
from nercrf.core.files import STAGING_PREFIX, atomic_folder
from nercrf.corpus.folders import is_hidden
from nercrf.files.options import ReadOptions
from nercrf.files.source import Source
from nercrf.privacy.columns import is_known_heading
from nercrf.privacy.mentions import is_person, without_accents
from nercrf.privacy.redactor import Redactor
from nercrf.privacy.view import View
from nercrf.text.names import folded_words
from nercrf.texts.cells import Cell
from nercrf.texts.reading import is_text
from nercrf.texts.rewriting import rewrite_file

_SUFFIXES = re.compile(
    r"\.(?:txt|md|log|csv|tsv|jsonl?|ndjson|html?|xml|eml|ya?ml|parquet|arrow|xlsx)(?:\.gz)?$|\.gz$", re.IGNORECASE
)
_NAME_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?<=[^\W\d])(?=\d)")


def spaced(name: str) -> str:
    """A file's name as the words that it is made of."""
    return _NAME_BREAK.sub(" ", name).strip()


def _words(text: str) -> list[str]:
    return folded_words(without_accents(spaced(text)))


def _split_suffix(name: str) -> tuple[str, str]:
    """Only a known suffix is kept, since the last part of nora.lind is none."""
    match = _SUFFIXES.search(name)
    return (name[: match.start()], match[0]) if match else (name, "")


def files_in(folder: Path, options: ReadOptions) -> list[Path]:
    """All of them must be readable. Hidden ones are left out."""
    paths = [path for path in sorted(folder.rglob("*")) if path.is_file()]
    shown = [path for path in paths if not is_hidden(path, folder)]
    if unread := [str(path.relative_to(folder)) for path in shown if not is_text(Source(path, options))]:
        raise NercrfError(
            f"these files cannot be read, so nothing is written: {', '.join(unread)}. Move them out.", str(folder)
        )
    if not shown:
        raise NercrfError("the folder holds no text files.", str(folder))
    if len(shown) < len(paths):
        notices.warning("%d hidden files are left out.", len(paths) - len(shown))
    return shown


def redact_folder(
    folder: Path, output: Path, options: ReadOptions, redactor: Redactor, name_redactor: Redactor
) -> None:
    """`name_redactor` reads the names of the files, and has no key."""
    paths = [path.relative_to(folder) for path in files_in(folder, options)]
    stems = {part: _split_suffix(part)[0] for path in paths for part in path.parts}
    watched, removed = {word for stem in stems.values() for word in _words(stem) if len(word) > 1}, set[str]()

    def rewrite(records: Iterable[Sequence[Cell]]) -> Iterator[list[str]]:
        for cells in redactor.records(records):
            for original, span in ((cell.restore(), span) for cell in cells for span in cell.redactions):
                words = _words(View(original[span.start : span.end]).text)
                removed.update(
                    watched.intersection([*(words if is_person(span.label) or not words[1:] else ()), "".join(words)])
                )
            yield [cell.text for cell in cells]

    with atomic_folder(output) as staged:
        for number, path in enumerate(paths):
            rewrite_file(
                Source(folder / path, options),
                staged / f"{STAGING_PREFIX}{number}{_split_suffix(path.name)[1]}",
                rewrite,
                is_known_heading,
            )
        results = iter(name_redactor.texts(text for stem in stems.values() for text in (stem, spaced(stem))))
        telling = [
            part
            for (part, stem), *readings in zip(stems.items(), results, results, strict=True)
            if removed.intersection(_words(stem)) or any(reading.redactions for reading in readings)
        ]
        names = {part: f"redacted-{number}{_split_suffix(part)[1]}" for number, part in enumerate(telling, 1)}
        for number, path in enumerate(paths):
            target = staged.joinpath(*(names.get(part, part) for part in path.parts))
            target.parent.mkdir(parents=True, exist_ok=True)
            while target.exists():
                target = target.with_name(f"_{target.name}")
            (staged / f"{STAGING_PREFIX}{number}{_split_suffix(path.name)[1]}").rename(target)
    if names:
        notices.warning(
            "%d names of files or folders hold something that was removed, and are now redacted-N.", len(names)
        )
