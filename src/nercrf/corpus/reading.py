"""Reading one file of labelled data, in the first format whose test it passes."""

import re
from collections.abc import Iterator
from types import ModuleType

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError
from nercrf.corpus.corpus import CONVERT_HINT
from nercrf.corpus.formats import bracketed, brat, columns, docbin, inline, plain, pubtator, records, webanno
from nercrf.corpus.formats.column_proof import why_columns
from nercrf.corpus.formats.column_sample import Sample, has_whole_texts, sample_rows
from nercrf.files.headers import table_of_records, unnamed_table
from nercrf.files.records import records_in
from nercrf.files.source import Source
from nercrf.files.tables import table_records
from nercrf.files.typed_tables import AsCsv, arrow_class_names

_NAMED_FORMATS = {"spacy": docbin, "brat": brat, "webanno": webanno, "pubtator": pubtator}
_XML = re.compile(r"\A\s*<(?:\?xml|!DOCTYPE (?!html))")
_MARKUP = re.compile(r"<([A-Z_]{3,}|collection|annotation|entity|\w+Name)\b[^<>]*>")


def named_format(source: Source) -> tuple[str, ModuleType, str] | None:
    """The name and the module of a format that a flag or a signature states, and which of them does."""
    if stated := source.stated_format:
        return (stated, _NAMED_FORMATS[stated], "a flag or the name says so") if stated in _NAMED_FORMATS else None
    found = ((name, module, module.looks_like(source)) for name, module in _NAMED_FORMATS.items())
    return next((entry for entry in found if entry[2]), None)


def word_rows(source: Source) -> tuple[Source, Sample] | None:
    """Parquet or Excel as the same CSV, if it may have a word in each row."""
    if source.stated_format not in ("parquet", "xlsx") or source.options.text_column:
        return None
    if not (lines := AsCsv(source)).has_short_cells:
        return None
    sample = sample_rows(lines)
    return None if has_whole_texts(lines, sample) or not (sample.table.header or sample.has_tags) else (lines, sample)


def _refuse_markup(source: Source, pattern: re.Pattern[str]) -> None:
    if not source.options.format and (found := pattern.search(source.first_lines)):
        message = f"labels in markup, such as {found[0].strip()!r}, are not read. {CONVERT_HINT}"
        raise source.error(message, found.string.count("\n", 0, found.end()) + 1)


def _note_format(source: Source, name: str | None, reason: str) -> None:
    if name:
        source.findings.detect("format", name)
    source.findings.detect("evidence", f"format: {reason}")


def _read_plain(source: Source) -> Iterator[Document]:
    _note_format(source, "text", "nothing shows that it is more than text")
    for text in plain.texts(source):
        if isinstance(text, NercrfError):
            raise text
        yield text


def _read_lines(source: Source) -> Iterator[Document]:
    """For files that are tables of texts, columns of words, or running text."""
    _refuse_markup(source, _XML)
    if inline.looks_like(source):
        _note_format(source, "inline tags", "each word carries a tag")
        return records.read(source, "inline tags", inline.records(source))
    sample, is_named = sample_rows(source), source.options.text_column is not None
    if source.stated_format in (None, "csv") and (is_named or has_whole_texts(source, sample)):
        has_header = sample.table.header and sample.table.separator != " "
        if table := table_of_records(source, sample.table if has_header or not is_named else unnamed_table(source)):
            _note_format(source, "csv", "its rows hold texts")
            return records.read(source, "csv", table_records(source, table))
    if bracketed.looks_like(source) and not sample.has_tags:
        _note_format(source, "bracketed", "its entities are marked as [thai](cuisine)")
        return records.read(source, "bracketed", bracketed.records(source))
    if reason := why_columns(source, sample):
        _note_format(source, None, reason)
        return columns.read(source, sample)
    _refuse_markup(source, _MARKUP)
    return _read_plain(source)


def read_file(source: Source) -> Iterator[Document]:
    if source.stated_format == "text":
        return _read_plain(source)
    if named := named_format(source):
        _note_format(source, named[0], named[2])
        documents: Iterator[Document] = named[1].read(source)
        return documents
    if rows := word_rows(source):
        _note_format(source, None, "each row holds a word")
        return columns.read(*rows)
    if found := records_in(source):
        _note_format(source, found[0], "its name or its first characters say so")
        return records.read(source, *found, arrow_class_names(source) if found[0] == "parquet" else None)
    return _read_lines(source)
