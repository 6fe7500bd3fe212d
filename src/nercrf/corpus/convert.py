"""Writing a corpus in another format."""

from itertools import pairwise
from pathlib import Path

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError, notices
from nercrf.core.outputs import refuse_replacing
from nercrf.core.tags import scheme_named
from nercrf.core.type_map import TypeMap, require_known
from nercrf.corpus.checks import check_splits
from nercrf.corpus.corpus import Corpus
from nercrf.corpus.load import Data, read_corpus
from nercrf.corpus.output import FORMATS, write_documents
from nercrf.files.findings import announce
from nercrf.files.options import ReadOptions
from nercrf.files.output_formats import TABLES, output_format


def _refuse_unfinished(documents: list[Document]) -> None:
    """A table would show them as finished. A labelling tool is where they get finished."""
    if unfinished := [
        document for document in documents if not (document.coverage.is_whole or document.coverage.is_blank)
    ]:
        message = (
            f"the labels of {len(unfinished)} texts are unfinished, which a table cannot say. Write jsonl or conll."
        )
        raise NercrfError(message, unfinished[0].source, unfinished[0].line)


def _warn_of_merging(documents: list[Document]) -> None:
    merged = sum(
        left.label == right.label and not document.text[left.end : right.start].strip(" ")
        for document in documents
        for left, right in pairwise(document.entities)
    )
    if merged:
        notices.warning("IO tags cannot keep %d entities apart from the one before them; they are merged.", merged)


def convert(
    data: Data,
    output: str | Path,
    *,
    format: str | None = None,
    scheme: str = "iob2",
    split: str | None = None,
    reading: ReadOptions | None = None,
    type_map: TypeMap | None = None,
) -> Corpus:
    """Write `data` to one file. With no `format`, the name tells it; and if it tells none, it is conll."""
    format = output_format(output, format, FORMATS, "conll")
    refuse_replacing(output, data, reading and reading.labels)
    scheme = scheme_named(scheme)
    corpus = read_corpus(data, reading, split)
    corpus.require_text()
    if type_map:
        require_known(type_map, corpus.types)
        corpus = corpus.renamed(type_map)
    announce(check_splits({"all": corpus}, nested=True) if format == "conll" else corpus.findings.problems)
    if format in TABLES:
        _refuse_unfinished(corpus.documents)
    if (format, scheme) == ("conll", "io"):
        _warn_of_merging(corpus.documents)
    write_documents(corpus.documents, Path(output), format, scheme)
    return corpus
