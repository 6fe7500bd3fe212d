"""Files with one word on a line: CoNLL columns, CoNLL-U, CSV and TSV."""

import re
from collections.abc import Iterable, Iterator

from nercrf.core.document import Document
from nercrf.core.nesting import by_depth
from nercrf.core.tags import tag_names
from nercrf.corpus.formats.column_jobs import any_tag_column, find_columns
from nercrf.corpus.formats.column_sample import DOCUMENT_MARK, Sample
from nercrf.corpus.formats.column_sentences import read_sentences, tag_of
from nercrf.corpus.formats.tags import TagReader
from nercrf.corpus.formats.words import Sentence, build_document
from nercrf.files.source import Source
from nercrf.text.alignment import aligned

_BREAKS = re.compile(r"[\t\r\n]")


def read(source: Source, sample: Sample) -> Iterator[Document]:
    table, columns = sample.table, find_columns(source, sample)
    is_csv, tag_columns = table.header or table.separator in ",;", [columns.tag, *columns.layers]
    source.findings.detect("format", "csv" if is_csv else "conll" if columns.misc is None else "conllu")
    tags = " and ".join("none" if column is None else str(column + 1) for column in tag_columns)
    tags = f"{columns.misc_key}= in MISC" if columns.misc_key else tags
    sentence = "" if columns.sentence is None else f", sentence {columns.sentence + 1}"
    source.findings.detect("columns", f"word {columns.word + 1}, tag {tags}{sentence} (of {table.width})")
    if columns.layers:
        source.findings.detect("layers", str(len(tag_columns)))
    rows = sample.rows if columns.tag is not None else ()
    written = (tag for row in rows for tag in (tag_of(row, columns), *(row[at] for at in columns.layers)))
    sentences = read_sentences(source, table, columns, columns.tag is not None)
    return _documents(source, sentences, columns.marked_from_start, TagReader(source, written))


def read_text(source: Source, sample: Sample) -> Iterator[Document]:
    columns = find_columns(source, sample, any_tag_column)
    sentences = read_sentences(source, sample.table, columns, has_tags=False)
    return _documents(source, sentences, columns.marked_from_start, TagReader(source, ()))


def _documents(
    source: Source, sentences: Iterable[Sentence | None], has_documents: bool, tag_reader: TagReader
) -> Iterator[Document]:
    """In a file with no document marks, each sentence is a document: its neighbours may be unrelated."""
    pending: list[Sentence] = []
    for sentence in sentences:
        has_documents = has_documents or sentence is None
        if sentence is not None:
            pending.append(sentence)
        if pending and (sentence is None or not has_documents):
            yield build_document(pending, tag_reader, source.name)
            pending = []
    if pending:
        yield build_document(pending, tag_reader, source.name)
    tag_reader.finish()


def conll_rows(document: Document, scheme: str = "iob2", unknown_tag: str = "?", depth: int = 1) -> str:
    """With a column of tags for each of `depth` layers, from the outermost."""
    fitted = aligned(document, nested=depth > 1)
    words = [_BREAKS.sub(" ", word) for word in fitted.document.word_texts]
    is_partial = document.coverage.all_of is not None and not document.coverage.is_blank
    gaps = [(0, len(document.text))] if is_partial else document.unlabelled
    unknown = {index for gap in gaps for index in range(*fitted.document.words_between(*gap))}
    rows = []
    for first, stop, spans in fitted.by_sentence():
        layers = [
            tag_names(layer_spans, stop - first, scheme) for layer_spans in [*by_depth(spans), *[[]] * depth][:depth]
        ]
        for index, tags in enumerate(zip(*layers, strict=True), first):
            cells = (unknown_tag if tag == "O" and index in unknown else tag for tag in tags)
            rows.append("\t".join([words[index], *cells]) + "\n")
        rows.append("\n")
    return "".join(rows)


def write_conll(documents: Iterable[Document], scheme: str) -> Iterator[str]:
    documents = list(documents)
    depth = max(
        (len(by_depth(aligned(document, nested=True).spans)) for document in documents if document.entities[1:]),
        default=1,
    )
    mark = DOCUMENT_MARK + "\tO" * depth + "\n\n" if any(document.sentence_starts[1:] for document in documents) else ""
    return (mark + conll_rows(document, scheme, depth=depth) for document in documents)
