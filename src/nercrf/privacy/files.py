"""Redacting a file or a folder, in the format that it has."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, Unpack

from nercrf.core.errors import NercrfError
from nercrf.core.files import atomic_bytes, suffix_of
from nercrf.core.outputs import refuse_inside, refuse_replacing
from nercrf.files.cells import Cell
from nercrf.files.containers.base import Container
from nercrf.files.inputs import named_container
from nercrf.files.options import ReadOptions
from nercrf.files.source import Source
from nercrf.privacy.folders import readable_files, redact_folder, source_to_rewrite
from nercrf.privacy.journal import Journal
from nercrf.privacy.key import Key, open_key
from nercrf.privacy.one_file import FileRedactor, container_to_redact, look_at
from nercrf.privacy.redactor import Redacting, Redactor
from nercrf.privacy.review import Review
from nercrf.tagging.protocol import AnyTagger
from nercrf.tagging.tagger import Tagger

Output = str | Path | BinaryIO
"""A file, a folder for a folder, or a stream."""
_Name = str | Path | None


def as_path(output: Output | None) -> Path | None:
    return Path(output) if isinstance(output, str | Path) else None


@contextmanager
def opened(output: Output) -> Iterator[BinaryIO]:
    if isinstance(output, str | Path):
        with atomic_bytes(output) as file:
            yield file
    else:
        yield output


def require_same_format(source: Source, container: Container, output: Output) -> None:
    path = as_path(output)
    named = named_container(suffix_of(path)) if path else None
    if named is not container and (container.is_binary or (named and named.is_binary)):
        suffix = source.suffix or container.suffixes[0]
        raise NercrfError(
            f"the output has the input's format. Give an --output that ends in {suffix}.",
            str(path or source.name),
        )


def _keep_apart(secret: _Name, what: str, *places: _Name) -> None:
    if secret and any(place and Path(secret).resolve().is_relative_to(Path(place).resolve()) for place in places):
        raise NercrfError(
            f"the {what} must be kept apart from the input and the output. Choose another --{what}.", str(secret)
        )


@contextmanager
def redaction(
    tagger: Tagger, input: _Name, output: _Name, key: _Name, report: _Name, **options: Unpack[Redacting]
) -> Iterator[Redactor]:
    """One run, which holds its key, and ends with its report. Both have all that was removed."""
    allow = options.get("allow")
    refuse_inside(output, input)
    _keep_apart(key, "key", input, output)
    _keep_apart(report, "report", input, output, key)
    for written in (output, report):
        refuse_replacing(written, input, key, allow, tagger.location or None)
    with open_key(key) as stored:
        redactor = Redactor(tagger, stored, **options)
        redactor.review = Review() if report else None
        yield redactor
    if report and redactor.review:
        redactor.review.write(Path(report), redactor.allowed.phrases, redactor.finder.types, redactor.counts)
    redactor.report()


def _write_text_of(source: Source, container: Container, redactor: Redactor, output: Output) -> None:
    """Of a document: each part or page, with an empty line between."""
    cells = [
        Cell(record["text"])
        for _, record in container.records(source.with_options(replace(source.options, text_unit="file")))
    ]
    (results,) = redactor.records([cells])
    with opened(output) as file:
        file.write("\n".join(f"{result.text}\n" for result in results).encode(errors="backslashreplace"))


def _store(journal: Journal, key: Key | None, output: Path | None) -> None:
    if key:
        journal.name = output.name if output else ""
        key.add_journal(journal)
        key.save()


def _redact_file(source: Source, output: Output, redactor: Redactor, writer: FileRedactor) -> None:
    container, path = container_to_redact(source), as_path(output)
    if container.is_binary and container.is_document and (path is None or suffix_of(path) in (".txt", ".md", "")):
        _write_text_of(source, container, redactor, output)
        return
    require_same_format(source, container, output)
    if redactor.fakes:
        source = source.held()
        look_at(source.silenced(), container, redactor.foresee)
    if source.is_stream and container.keeps_bytes and source.options.text_unit != "file":
        with opened(output) as file:
            _store(writer.pass_through(source, container, file), redactor.key, path)
        return
    with tempfile.TemporaryDirectory(prefix="nercrf-") as folder:
        _store(writer.redact(source, container, staged := Path(folder, "output")), redactor.key, path)
        with staged.open("rb") as redacted, opened(output) as file:
            shutil.copyfileobj(redacted, file)


def redact_files(
    model: str | Path | AnyTagger,
    input: str | Path,
    output: Output,
    *,
    key: str | Path | None = None,
    report: str | Path | None = None,
    reading: ReadOptions | None = None,
    keep_pictures: bool = False,
    skip_unreadable: bool = False,
    **options: Unpack[Redacting],
) -> Counter[str]:
    """Redact a file or a folder into another. Returns how many values went, by type.

    Args:
        key: A file that keeps what was removed, for `restore_files` and for later runs.
        report: An HTML page to write, which lists what went and the likeliest names that stayed.
        reading: By default `ReadOptions(text_unit="file")`, with which a text file is one text.
        keep_pictures: Copy pictures, though nothing in them can be redacted.
        skip_unreadable: Leave out a folder's files that cannot be read, instead of refusing it.
        options: `types`, `min_score`, `style`, `keep`, `allow` and `any_language`.
    """
    tagger = (model if isinstance(model, AnyTagger) else Tagger.load(model)).with_probabilities()
    reading, path = reading or ReadOptions(text_unit="file"), as_path(output)
    with redaction(tagger, input, path, key, report, **options) as redactor:
        writer = FileRedactor(redactor, keeps_pictures=keep_pictures)
        if not Path(input).is_dir():
            _redact_file(source_to_rewrite(input, reading), output, redactor, writer)
        elif path:
            files = readable_files(Path(input), reading, redactor.foresee, skips=skip_unreadable)
            redact_folder(Path(input), files, path, reading, redactor, writer)
        else:
            raise NercrfError("a folder is redacted into another. Name that as the output.", str(input))
        writer.report()
    return redactor.counts
