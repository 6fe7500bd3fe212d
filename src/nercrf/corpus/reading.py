"""Reading one file of labelled data, in the first format whose test it passes."""

import re
from collections.abc import Iterator
from types import ModuleType

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError
from nercrf.corpus.corpus import CONVERT_HINT
from nercrf.corpus.folders import SPLIT_NAMES, split_named
from nercrf.corpus.formats import bracketed, brat, columns, docbin, inline, plain, pubtator, records, webanno
from nercrf.corpus.formats.column_proof import why_columns
from nercrf.corpus.formats.column_sample import Sample, has_whole_texts, sample_rows
from nercrf.files.containers.base import Container
from nercrf.files.containers.delimited import Delimited
from nercrf.files.containers.documents import Excel
from nercrf.files.containers.json import Json
from nercrf.files.containers.parquet import Parquet
from nercrf.files.containers.text import Text
from nercrf.files.headers import is_declared_table, table_of_records, unnamed_table
from nercrf.files.inputs import open_input
from nercrf.files.source import Source
from nercrf.files.tables import table_records
from nercrf.files.typed_tables import AsCsv, TypedTable

_NAMED_FORMATS = {"spacy": docbin, "brat": brat, "webanno": webanno, "pubtator": pubtator}
_XML = re.compile(r"\A\s*<(?:\?xml|!DOCTYPE (?!html))")
_MARKUP = re.compile(r"<([A-Z_]{3,}|collection|annotation|entity|\w+Name)\b[^<>]*>")


def named_format(source: Source) -> tuple[str, ModuleType, str] | None:
    """The name and the module of a corpus's format that a flag or a signature states, and which of them does."""
    if stated := source.options.format:
        return (stated, _NAMED_FORMATS[stated], "a flag says so") if stated in _NAMED_FORMATS else None
    if not docbin.looks_like(source) and not open_input(source).keeps_bytes:
        return None
    found = ((name, module, module.looks_like(source)) for name, module in _NAMED_FORMATS.items())
    return next((entry for entry in found if entry[2]), None)


def word_rows(source: Source, container: Container) -> tuple[Source, Sample] | None:
    """Parquet or Excel as the same CSV, if it may have a word in each row."""
    if not isinstance(container, TypedTable) or source.options.text_column:
        return None
    if not (lines := AsCsv(source, container)).has_short_cells:
        return None
    sample = sample_rows(lines)
    return None if has_whole_texts(lines, sample) or not (sample.table.header or sample.has_tags) else (lines, sample)


def _refuse_sheets_of_splits(source: Source, excel: Excel) -> None:
    titles = excel.sheet_titles(source)
    if titles[1:] and any(split_named(title) in SPLIT_NAMES for title in titles):
        raise source.error(f"the workbook has several sheets ({', '.join(titles)}). Save each split as its own file.")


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


def _read_lines(source: Source, container: Container) -> Iterator[Document]:
    """For files that are tables of texts, columns of words, or running text."""
    _refuse_markup(source, _XML)
    if inline.looks_like(source):
        _note_format(source, "inline tags", "each word carries a tag")
        return records.read(source, "inline tags", inline.records(source))
    sample, is_named = sample_rows(source), source.options.text_column is not None
    if source.options.format in (None, "csv") and (is_named or has_whole_texts(source, sample)):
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
    if isinstance(container, Delimited) and is_declared_table(source):
        _note_format(source, "csv", "its name says so")
        return records.read(source, "csv", container.records(source))
    _refuse_markup(source, _MARKUP)
    return _read_plain(source)


def read_file(source: Source) -> Iterator[Document]:
    if source.options.format == "text":
        return _read_plain(source)
    if named := named_format(source):
        _note_format(source, named[0], named[2])
        documents: Iterator[Document] = named[1].read(source)
        return documents
    container = open_input(source)
    if isinstance(container, Text | Delimited):
        return _read_lines(source, container)
    if isinstance(container, Excel):
        _refuse_sheets_of_splits(source, container)
    if rows := word_rows(source, container):
        _note_format(source, None, "each row holds a word")
        return columns.read(*rows)
    name = container.dialect(source) if isinstance(container, Json) else container.name
    _note_format(source, name, "its name or its first characters say so")
    classes = container.class_names(source) if isinstance(container, Parquet) else None
    return records.read(source, name, container.records(source), classes)
