"""Writing a corpus in another format."""

from pathlib import Path

from nercrf.core.errors import notices
from nercrf.core.outputs import refuse_replacing
from nercrf.core.tags import scheme_named
from nercrf.corpus.checks import check_splits
from nercrf.corpus.findings import Corpus, announce
from nercrf.corpus.load import Data, read_corpus
from nercrf.corpus.options import ReadOptions
from nercrf.corpus.output import FORMATS, output_format, write_documents


def _warn_of_losses(corpus: Corpus, format: str, scheme: str) -> None:
    documents = corpus.documents
    if format != "jsonl" and any(
        d.annotated_types is not None or (d.unlabelled and format not in ("conll", "spacy")) for d in documents
    ):
        notices.warning(
            "Some labels are unknown, which %s cannot say; those words will look like O. jsonl keeps that.",
            format,
        )
    if format == "conll" and scheme == "io":
        merged = sum(
            left.label == right.label and not document.text[left.end : right.start].strip(" ")
            for document in documents
            for left, right in zip(document.entities, document.entities[1:], strict=False)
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
) -> Corpus:
    """Write `data` to one file. With no `format`, the name tells it; and if it tells none, it is conll."""
    format = output_format(output, format, FORMATS, "conll")
    refuse_replacing(output, data, reading and reading.labels)
    scheme, corpus = scheme_named(scheme), read_corpus(data, reading, split)
    announce(check_splits({"all": corpus}, nested=True) if format == "conll" else corpus.findings.problems)
    _warn_of_losses(corpus, format, scheme)
    write_documents(corpus.documents, Path(output), format, scheme)
    return corpus
