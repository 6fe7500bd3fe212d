"""Telling what kind of file a source is, and handing it to its reader."""

from collections.abc import Iterator

from nercrf.core.document import Document
from nercrf.corpus import inline, json_files, tables
from nercrf.corpus.brat import read_brat
from nercrf.corpus.columns import read_columns
from nercrf.corpus.layout import Layout, Sample, detect_layout, sample_rows
from nercrf.corpus.plain import read_plain
from nercrf.corpus.records import read_records
from nercrf.corpus.source import Source

_COLUMN_SUFFIXES = (".conll", ".conllu", ".conllup", ".iob", ".iob2", ".bio", ".bioes", ".bmes")
_UNREADABLE = {
    ".spacy": "a spaCy DocBin. Export it as JSON, with Doc.to_json",
    ".xlsx": "a spreadsheet. Save it as CSV",
    ".xls": "a spreadsheet. Save it as CSV",
    ".zip": "an archive. Unpack it and pass the folder",
    ".pkl": "a pickle, which could run code. Save it as JSON Lines",
    ".pdf": "a PDF. Extract its text first",
    ".docx": "a Word file. Save it as plain text",
}


def _is_word_list(source: Source, sample: Sample) -> bool:
    """One short word on each line, in runs that blank lines divide."""
    lines = "".join(line for _, line in source.head).strip().splitlines()
    blanks = sum(not line.strip() for line in lines)
    short = sum(len(row[0]) <= 15 and "。" not in row[0][1:] for row in sample.rows)
    is_single = sample.layout.width == 1 and all(
        len(line.split()) <= 1 or line.startswith(("#", "-DOC")) for line in lines
    )
    return is_single and 0 < blanks < len(sample.rows) / 2 and short > 0.9 * len(sample.rows)


def column_layout(source: Source, sample: Sample) -> Layout | None:
    """The columns, or `None` if the file is running text."""
    options = source.options
    is_declared = options.format or options.separator or options.tag_column or source.suffix in _COLUMN_SUFFIXES
    if is_declared or sample.layout.header or _is_word_list(source, sample):
        return detect_layout(source, sample.layout, sample.rows)
    # When tagging, a line or two of text must not be taken for rows, which would lose their other words.
    if not sample.is_regular or (options.ignore_labels and len(sample.rows) < 2):
        return None
    has_numbers = not options.ignore_labels and all(row[-1].isdecimal() for row in sample.rows)
    if not (sample.has_tags or has_numbers or sample.layout.separator == "\t"):
        return None
    layout = detect_layout(source, sample.layout, sample.rows)
    if options.ignore_labels and not (sample.has_tags or layout.index is not None):
        return None
    return layout if sum(" " in row[layout.word] for row in sample.rows) <= len(sample.rows) / 3 else None


def _kind_by_name(source: Source) -> str | None:
    if source.suffix in _UNREADABLE:
        raise source.error(f"this is {_UNREADABLE[source.suffix]}.")
    if source.suffix in (".parquet", ".arrow"):
        return "parquet"
    has_annotations = source.suffix == ".txt" and source.path.with_suffix(".ann").is_file()
    return (
        "brat" if source.suffix == ".ann" or has_annotations else "text" if source.options.text_unit != "line" else None
    )


def read_source(source: Source) -> Iterator[Document]:
    """The documents of one file, lazily. Raw text is not yet split into words."""
    kind: str | None = source.options.format or _kind_by_name(source)
    if kind == "json" or (kind is None and json_files.looks_like_json(source)):
        kind = "jsonl" if json_files.has_record_per_line(source) else "json"
    if kind in (None, "csv") and (table := tables.find_text_table(source)):
        kind, documents = "csv", read_records(source, tables.table_rows(source, table))
    elif kind in ("json", "jsonl"):
        documents = read_records(source, (json_files.json_lines if kind == "jsonl" else json_files.json_values)(source))
    elif kind == "parquet":
        documents = read_records(source, *tables.arrow_rows(source))
    elif kind == "brat":
        documents = iter([read_brat(source)])
    elif kind in (None, "conll") and inline.has_inline_tags(source):
        kind, documents = "inline tags", read_records(source, inline.inline_records(source))
    elif kind != "text" and (layout := column_layout(source, sample := sample_rows(source))):
        return read_columns(source, layout, sample.rows)
    else:
        kind, documents = "text", read_plain(source)
    source.findings.detect("format", kind)
    return documents
