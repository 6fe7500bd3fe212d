"""Redacting a file or a folder, in the format that it has."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, Literal, Unpack

from nercrf.core.errors import NercrfError
from nercrf.core.files import STDIN, atomic_bytes, suffix_of
from nercrf.core.outputs import refuse_inside, refuse_replacing
from nercrf.files.containers.base import Container
from nercrf.files.containers.json import Json
from nercrf.files.inputs import named_container
from nercrf.files.json_values import to_json
from nercrf.files.options import ReadOptions
from nercrf.files.source import Source
from nercrf.redaction.folders import readable_files, redact_folder, source_to_rewrite
from nercrf.redaction.journal import Journal
from nercrf.redaction.key import Key, open_key
from nercrf.redaction.listing import listing
from nercrf.redaction.one_file import FileRedactor, container_to_redact
from nercrf.redaction.redactor import Redacting, Redactor
from nercrf.redaction.review import Review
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
        patterns = tagger.patterns.records if tagger.patterns else []
        redactor.review.write(Path(report), redactor.allowed.phrases, patterns, redactor.finder.types, redactor.counts)
    redactor.report()


def _asks_for_a_listing(input: str | Path, output: Path | None) -> bool:
    """A dataset, a folder with nowhere to go, or an output that is JSON where the input is not."""
    if str(input) != STDIN and not Path(input).exists():
        return True
    if output is None:
        return Path(input).is_dir()
    return suffix_of(output) in Json.suffixes and suffix_of(input) not in Json.suffixes


def _write_lines(lines: Iterable[str], output: Output) -> None:
    with opened(output) as file:
        file.writelines(line.encode(errors="backslashreplace") for line in lines)


def _texts_of(source: Source, writer: FileRedactor) -> Iterator[str]:
    """Of a document: each part or page, with an empty line between."""
    whole = source.with_options(replace(source.options, text_unit="file"))
    with listing(writer) as listed:
        for number, record in enumerate(listed.of_file(whole, writer.new_scope())):
            yield f"\n{record['text']}\n" if number else f"{record['text']}\n"


def _store(journal: Journal, key: Key | None, output: Path | None) -> None:
    if key:
        journal.name = output.name if output else ""
        key.add_journal(journal)
        key.save()


def _redact_file(source: Source, output: Output, writer: FileRedactor) -> None:
    container = container_to_redact(source)
    path = as_path(output)
    redactor = writer.redactor
    if container.is_binary and container.is_document and (path is None or suffix_of(path) in (".txt", ".md", "")):
        _write_lines(_texts_of(source.held(), writer), output)
        return
    require_same_format(source, container, output)
    # A fake must differ from every word of the input, so it waits for the end.
    if source.is_stream and container.keeps_bytes and source.options.text_unit != "file" and not redactor.fakes:
        with opened(output) as file:
            _store(writer.pass_through(source, container, file), redactor.key, path)
        return
    with tempfile.TemporaryDirectory(prefix="nercrf-") as folder:
        staged = Path(folder, "output")
        suffix = suffix_of(path) if path else source.suffix
        _store(writer.redact(source.held(), container, staged, suffix, writer.new_scope()), redactor.key, path)
        with staged.open("rb") as redacted, opened(output) as file:
            shutil.copyfileobj(redacted, file)


def redact_files(
    model: str | Path | AnyTagger,
    input: str | Path,
    output: Output,
    *,
    format: Literal["text", "jsonl"] | None = None,
    key: str | Path | None = None,
    report: str | Path | None = None,
    reading: ReadOptions | None = None,
    keep_pictures: bool = False,
    skip_unreadable: bool = False,
    **options: Unpack[Redacting],
) -> Counter[str]:
    """Redact a file or a folder into another. Returns how many values went, by type.

    Args:
        format: `text` is the input's own, and `jsonl` lists each text's redactions. By default, the names decide.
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
        if format == "jsonl" or (format is None and _asks_for_a_listing(input, path)):
            with listing(writer) as listed:
                _write_lines((f"{to_json(record)}\n" for record in listed.of(input, reading)), output)
        elif not Path(input).is_dir():
            _redact_file(source_to_rewrite(input, reading), output, writer)
        elif path:
            files = readable_files(Path(input), reading, redactor.foresee, skips=skip_unreadable)
            redact_folder(Path(input), files, path, reading, writer)
        else:
            raise NercrfError("a folder is redacted into another. Name that as the output.", str(input))
        writer.report()
    return redactor.counts
