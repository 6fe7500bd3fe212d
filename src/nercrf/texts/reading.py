"""A file or a folder of text to be tagged. It is text until proven otherwise."""

import re
from collections.abc import Iterator
from pathlib import Path

from nercrf.core.coverage import BLANK
from nercrf.core.document import Document, beside
from nercrf.core.errors import NercrfError, notices
from nercrf.corpus.folders import data_files, is_brat_text, is_hidden
from nercrf.corpus.formats import columns, inline, plain
from nercrf.corpus.formats.column_proof import proof_of_words, why_surely_columns
from nercrf.corpus.formats.column_sample import Sample, has_whole_texts, sample_rows
from nercrf.corpus.load import dataset_rows, locate
from nercrf.corpus.reading import named_format, word_rows
from nercrf.files import names
from nercrf.files.findings import Findings, LiveFindings
from nercrf.files.headers import is_declared_table, is_plainly_a_table, records_in_head, table_of_records, unnamed_table
from nercrf.files.json_values import looks_like_json
from nercrf.files.options import ReadOptions
from nercrf.files.records import records_in
from nercrf.files.source import BINARY, UNREADABLE, Source
from nercrf.files.tables import Table, table_records
from nercrf.texts.records import record_texts

_BINARY_CHARACTER = re.compile("[\0-\6]")


def table_of_texts(source: Source, sample: Sample) -> Table | None:
    """How to read a file of lines as a record in each row, if it is such a table."""
    options, has_texts = source.options, has_whole_texts(source, sample)
    table: Table | None = sample.table
    if source.stated_format not in (None, "csv"):
        return None
    if not is_declared_table(source):
        table = table if has_texts and (options.separator or is_plainly_a_table(source, sample.table)) else None
    elif not (has_texts or options.text_column) and (
        options.word_column or options.tag_column or proof_of_words(source, sample)
    ):
        table = None
    elif not sample.table.header or sample.table.separator == " ":
        table = unnamed_table(source)
    if table and not (options.text_column or records_in_head(source, table) or names.find(table.header, names.TEXT)):
        table = None  # A lone line is more likely a text than a header.
    return table_of_records(source, table)


def _as_corpus(
    source: Source, reason: str, documents: Iterator[Document | NercrfError]
) -> Iterator[Document | NercrfError]:
    if not source.options.format:
        message = f"read as a corpus, since {reason}: only its words are tagged. To tag each line: --input-format text."
        source.report("a corpus as input", 0, message)
    return documents


def _file_texts(source: Source) -> Iterator[Document | NercrfError]:
    holds_records = source.stated_format or is_declared_table(source) or looks_like_json(source)
    if source.stated_format == "text" or (source.options.text_unit != "line" and not holds_records):
        return plain.texts(source)
    if named := named_format(source):
        documents: Iterator[Document] = named[1].read_text(source)
        return _as_corpus(source, named[2], documents) if named[0] in ("webanno", "pubtator") else documents
    if (rows := word_rows(source)) and (reason := why_surely_columns(*rows)):
        return _as_corpus(source, reason, columns.read_text(*rows))
    if found := records_in(source):
        return record_texts(source, found[1])
    if inline.looks_like(source):
        return _as_corpus(source, "each word carries a tag", record_texts(source, inline.records(source)))
    if table := table_of_texts(source, sample := sample_rows(source)):
        return record_texts(source, table_records(source, table))
    if reason := why_surely_columns(source, sample):
        return _as_corpus(source, reason, columns.read_text(source, sample))
    return plain.texts(source)


def is_text(source: Source) -> bool:
    if source.suffix in UNREADABLE:
        return False
    return source.suffix in BINARY or not any(_BINARY_CHARACTER.search(line) for _, line in source.head[:20])


def _files_to_tag(folder: Path, options: ReadOptions) -> list[Path]:
    """Every file of text, whatever it is called. A brat pair counts once."""

    def shown(path: Path) -> str:
        """A hidden folder stands for all that it holds."""
        hidden = (parent for parent in reversed(path.parents) if folder in parent.parents and is_hidden(parent, folder))
        return str(next(hidden, path))

    paths = [path for path in sorted(folder.rglob("*")) if path.is_file()]
    is_saved_dataset = any(path.name == "dataset_info.json" for path in paths)
    wanted = set(data_files(folder)) if is_saved_dataset else {path for path in paths if not is_hidden(path, folder)}
    wanted = {path for path in wanted if is_text(Source(path, options))}
    if left_out := sorted({shown(path) for path in paths if path not in wanted}):
        notices.warning("These are hidden or hold no plain text, and are not tagged: %s", ", ".join(left_out))
    if not wanted:
        raise NercrfError("the folder holds no text files.", str(folder))
    return [path for path in paths if path in wanted and not is_brat_text(path)]


def _texts(name: str, options: ReadOptions, findings: Findings) -> Iterator[Document | NercrfError]:
    if not isinstance(place := locate(name, options), Path):
        for split, dataset in place.splits.items():
            yield from record_texts(Source(f"{place.name} ({split})", options, findings), dataset_rows(dataset))
    elif not place.is_dir():
        yield from _file_texts(Source(name, options, findings))
    else:
        for path in _files_to_tag(place, options):
            for text in _file_texts(Source(path, options, findings)):
                if isinstance(text, Document):
                    text.fields = beside(text.fields, {"source_file": path.relative_to(place).as_posix()})
                yield text


def read_texts(
    name: str | Path, options: ReadOptions | None = None, *, error_rows: bool = False, findings: Findings | None = None
) -> Iterator[Document]:
    """Lazily. With `error_rows`, a bad record becomes an empty document that has an `error` field."""
    for text in _texts(str(name), options or ReadOptions(), findings or LiveFindings()):
        if isinstance(text, Document):
            text.entities, text.coverage = [], BLANK
            yield text
        elif error_rows:
            notices.warning("%s", text)
            yield Document("", line=text.line, fields={"error": str(text), "line": text.line})
        else:
            raise text
