"""A file or a folder of text to be tagged. It is text until proven otherwise."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from nercrf.core.coverage import BLANK
from nercrf.core.document import Document, beside
from nercrf.core.errors import NercrfError, notices, without_notices
from nercrf.core.files import suffix_of
from nercrf.corpus.folders import data_files, is_brat_text
from nercrf.corpus.formats import columns, docbin, inline, plain
from nercrf.corpus.formats.column_proof import proof_of_words, why_surely_columns
from nercrf.corpus.formats.column_sample import has_whole_texts, sample_rows
from nercrf.corpus.load import dataset_rows, locate
from nercrf.corpus.reading import named_format, word_rows
from nercrf.corpus.text_records import record_texts
from nercrf.files.containers.base import Container
from nercrf.files.containers.delimited import Delimited
from nercrf.files.containers.documents import SHEET, Excel
from nercrf.files.containers.text import Text
from nercrf.files.findings import Findings, LiveFindings
from nercrf.files.headers import is_declared_table
from nercrf.files.inputs import named_container, open_input, walk
from nercrf.files.options import ReadOptions
from nercrf.files.source import Source, suited

Texts = Iterator[Document | NercrfError]


def why_corpus(source: Source, container: Container) -> str | None:
    """What shows that a file's lines are the words of a corpus, and no texts."""
    options = source.options
    if options.format == "text" or options.text_column or not isinstance(container, Text | Delimited):
        return None
    if inline.looks_like(source):
        return "each word carries a tag"
    sample = sample_rows(source)
    if isinstance(container, Delimited) and has_whole_texts(source, sample):
        return None
    if not (is_declared_table(source) or isinstance(container, Delimited)):
        return why_surely_columns(source, sample)
    return "its columns were given" if options.word_column or options.tag_column else proof_of_words(source, sample)


def _as_corpus(source: Source, reason: str, documents: Texts) -> Texts:
    if not source.options.format:
        message = f"read as a corpus, since {reason}: only its words are tagged. To tag each line: --input-format text."
        source.report("a corpus as input", 0, message)
    return documents


def _sheet_texts(source: Source, excel: Excel, *, needs_text: bool) -> Texts:
    """Each sheet has columns of its own. Among several, one may have no text."""
    errors, has_texts = dict[object, NercrfError](), False
    for title, records in groupby(excel.records(source), lambda numbered: numbered[1].get(SHEET)):
        try:
            yield from record_texts(source, records, needs_text=needs_text, has_typed_cells=True)
            has_texts = True
        except NercrfError as error:
            errors[title] = error
    if errors and (None in errors or not has_texts):
        raise next(iter(errors.values()))
    for title, cause in errors.items():
        source.report(f"the sheet {title}", 0, f"the sheet {title!r} is not tagged. {cause}")


def file_texts(source: Source, *, needs_text: bool) -> Texts:
    if named := named_format(source):
        documents: Iterator[Document] = named[1].read_text(source)
        return _as_corpus(source, named[2], documents) if named[0] in ("webanno", "pubtator") else documents
    container = open_input(source)
    if isinstance(container, Text) and source.options.text_unit != "line" and not source.options.format:
        return plain.texts(source)
    if (rows := word_rows(source, container)) and (reason := why_surely_columns(*rows)):
        return _as_corpus(source, reason, columns.read_text(*rows))
    if reason := why_corpus(source, container):
        is_inline = inline.looks_like(source)
        words = (
            record_texts(source, inline.records(source))
            if is_inline
            else columns.read_text(source, sample_rows(source))
        )
        return _as_corpus(source, reason, words)
    if isinstance(container, Text):
        return plain.texts(source)
    if isinstance(container, Excel):
        return _sheet_texts(source, container, needs_text=needs_text)
    return record_texts(source, container.records(source), needs_text=needs_text, is_document=container.is_document)


def _is_readable(source: Source) -> bool:
    try:
        if not docbin.looks_like(source) and open_input(source).keeps_bytes:
            source.require_text()
    except NercrfError:
        return False
    return True


def files_to_tag(folder: Path, options: ReadOptions) -> list[Path]:
    """Every file that holds text, whatever it is called. A brat pair counts once."""
    files, hidden = walk(folder)
    is_saved_dataset = any(path.name == "dataset_info.json" for path in files)
    wanted = [
        path for path in (data_files(folder) if is_saved_dataset else files) if _is_readable(Source(path, options))
    ]
    if left_out := sorted({*hidden, *files}.difference(wanted)):
        notices.warning("These are hidden or cannot be read, and are not tagged: %s", ", ".join(map(str, left_out)))
    if not wanted:
        raise NercrfError("the folder holds no text files.", str(folder))
    return [path for path in wanted if not is_brat_text(path)]


def _folder_texts(folder: Path, options: ReadOptions, findings: Findings, *, needs_text: bool) -> Texts:
    for path in files_to_tag(folder, options):
        source = Source(path, suited(options, path), findings)
        try:
            for text in file_texts(source, needs_text=needs_text):
                if isinstance(text, Document):
                    text.fields = beside(text.fields, {"source_file": path.relative_to(folder).as_posix()})
                yield text
        except NercrfError as error:
            if not open_input(source).is_document:
                raise
            notices.warning("%s It is not tagged.", error)  # A scan or a locked file, among others that can be read.


def _texts(name: str, options: ReadOptions, findings: Findings, *, needs_text: bool) -> Texts:
    if not isinstance(place := locate(name, options), Path):
        for split, dataset in place.splits.items():
            yield from record_texts(Source(f"{place.name} ({split})", options, findings), dataset_rows(dataset))
    elif place.is_dir():
        yield from _folder_texts(place, options, findings, needs_text=needs_text)
    else:
        yield from file_texts(Source(name, options, findings), needs_text=needs_text)


def read_texts(
    name: str | Path,
    options: ReadOptions | None = None,
    *,
    error_rows: bool = False,
    needs_text: bool = True,
    findings: Findings | None = None,
) -> Iterator[Document]:
    """Lazily. With `error_rows`, a bad record becomes an empty document that has an `error` field.

    Without `needs_text`, a record in which no field is plainly the text becomes an empty document with its fields.
    """
    for text in _texts(str(name), options or ReadOptions(), findings or LiveFindings(), needs_text=needs_text):
        if isinstance(text, Document):
            text.entities, text.coverage = [], BLANK
            yield text
        elif error_rows:
            notices.warning("%s", text)
            yield Document("", line=text.line, fields={"error": str(text), "line": text.line})
        else:
            raise text


def count_texts(name: str, options: ReadOptions, *, error_rows: bool = False) -> int | None:
    """Counting finds any mistake in a file early. `None` for a pipe, and for documents, which are slow to read."""
    path = Path(name)
    if not (path.is_dir() or (path.is_file() and Path("/dev") not in path.parents)):
        return None
    files = walk(path).files if path.is_dir() else [path]
    containers = (named_container(suffix_of(file)) for file in files)
    if any(container and container.is_document for container in containers):
        return None
    with without_notices():
        return sum(1 for _ in read_texts(name, options, error_rows=error_rows))
