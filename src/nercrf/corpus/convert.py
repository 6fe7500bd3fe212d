"""Writing a corpus in another format."""

from pathlib import Path

from nercrf.core.errors import NercrfError, notices, suggestion
from nercrf.core.files import atomic_text
from nercrf.core.tags import scheme_named
from nercrf.corpus import writers
from nercrf.corpus.checks import check_splits
from nercrf.corpus.findings import Corpus, announce
from nercrf.corpus.load import Data, read_corpus
from nercrf.corpus.options import ReadOptions

FORMATS = ("conll", "jsonl", "doccano", "label-studio")
_NOT_WRITTEN = (".csv", ".parquet", ".arrow", ".conllu", ".ann", ".spacy", ".xlsx", ".html")


def _warn_of_losses(corpus: Corpus, format: str, scheme: str) -> None:
    documents = corpus.documents
    if format != "jsonl" and any(
        d.annotated_types is not None or (d.unlabelled and format != "conll") for d in documents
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
    """Write `data` to one file. With no `format`, a name that ends in .jsonl or .json means jsonl, and others conll."""
    suffix = Path(output).suffix.lower()
    if suffix == ".gz" or (format is None and suffix in _NOT_WRITTEN):
        raise NercrfError(f"{suffix} files are not written. Name it .conll or .jsonl, or pass --format.", str(output))
    format = format or ("jsonl" if suffix in (".jsonl", ".json", ".ndjson") else "conll")
    format = {"labelstudio": "label-studio", "label_studio": "label-studio"}.get(format, format)
    if format not in FORMATS:
        raise NercrfError(f"there is no output format {format!r}. {suggestion(format, FORMATS)}")
    if isinstance(data, str | Path) and Path(data).resolve() == Path(output).resolve():
        raise NercrfError("the output would replace the input. Choose another name.", str(output))
    scheme, corpus = scheme_named(scheme), read_corpus(data, reading, split)
    announce(check_splits({"all": corpus}) if format == "conll" else corpus.findings.problems)
    _warn_of_losses(corpus, format, scheme)
    with atomic_text(output) as file:
        if format == "conll":
            file.writelines(writers.write_conll(corpus.documents, scheme))
        elif format == "label-studio":
            file.writelines(writers.write_label_studio(corpus.documents))
        else:
            file.writelines(map(writers.json_line if format == "jsonl" else writers.doccano_line, corpus.documents))
    return corpus
