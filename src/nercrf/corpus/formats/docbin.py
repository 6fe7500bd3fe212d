"""spaCy's .spacy files, through its `DocBin`. They hold MessagePack, and no pickle."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from nercrf.core.coverage import BLANK, WHOLE, Coverage
from nercrf.core.document import Document
from nercrf.core.errors import first_line, require_extra
from nercrf.core.span import Span
from nercrf.corpus.formats.records import leaves_out_unannotated
from nercrf.files.source import Source
from nercrf.text.alignment import aligned, with_words_at
from nercrf.text.sentences import sentence_starts

_SPAN_GROUP = "sc"  # The one that spaCy's span classifier reads.


def _document(source: Source, doc: Any, number: int) -> Document:
    tokens = [token for token in doc if not token.text.isspace()]
    words = [(token.idx, token.idx + len(token)) for token in tokens]
    if doc.has_annotation("SENT_START"):
        opening = {next((token.i for token in sentence if not token.text.isspace()), -1) for sentence in doc.sents}
        starts = [index for index, token in enumerate(tokens) if token.i in opening]
    else:
        starts = sentence_starts(doc.text, words)
    has_group = _SPAN_GROUP in doc.spans
    spans = {Span(span.start_char, span.end_char, span.label_) for span in (*doc.ents, *doc.spans.get(_SPAN_GROUP, ()))}
    unknown = [word for word, token in zip(words, tokens, strict=True) if not token.ent_iob]
    is_tagged = len(unknown) < len(words) or not words
    return Document(
        doc.text, sorted(spans, key=lambda span: span.key), words, starts, tokenized=True,
        coverage=Coverage(open_ranges=tuple(unknown)) if is_tagged else WHOLE if has_group else BLANK,
        source=source.name, line=number,
    )  # fmt: skip


def looks_like(source: Source) -> str | None:
    return "the name ends in .spacy" if source.suffix == ".spacy" else None


def read_text(source: Source) -> Iterator[Document]:
    require_extra("spacy", "spacy")
    from spacy.tokens import DocBin
    from spacy.vocab import Vocab

    try:
        docs = list(DocBin().from_disk(source.path).get_docs(Vocab()))
    except (ValueError, KeyError, TypeError, OSError) as error:
        raise source.error(f"not a spaCy DocBin ({first_line(error)}).") from error
    return (_document(source, doc, number) for number, doc in enumerate(docs, 1))


def read(source: Source) -> Iterator[Document]:
    documents = list(read_text(source))
    is_labelled = any(document.entities for document in documents)
    for document in documents:
        if not (is_labelled and document.coverage.is_blank):
            yield document
        elif not leaves_out_unannotated(source, document.line):
            yield replace(document, coverage=WHOLE)


def write(documents: Iterable[Document], path: Path) -> None:
    """`doc.ents` holds the longest spans. Where some overlap, all of them are in `doc.spans["sc"]`."""
    require_extra("spacy", "spacy")
    from spacy.tokens import Doc, DocBin
    from spacy.vocab import Vocab

    vocabulary, written = Vocab(), DocBin()
    for document in documents:
        fitted, text = aligned(document), document.text
        split = with_words_at(fitted.document, document.entities)
        edges = sorted({0, len(text), *(edge for word in split.words for edge in word)})
        opening = {split.words[index][0] for index in split.sentence_starts}
        tokens, spaces, starts = list[str](), list[bool](), list[bool]()
        for start, end in pairwise(edges):
            if tokens and not spaces[-1] and text[start] == " " and text[start:end].isspace():
                spaces[-1], start = True, start + 1
            if start < end:
                tokens.append(text[start:end])
                spaces.append(False)
                starts.append(not starts or (start in opening and start != split.words[0][0]))
        doc = Doc(vocabulary, tokens, spaces, sent_starts=starts)
        gaps = [doc.char_span(*gap, alignment_mode="expand") for gap in document.unlabelled]
        entities = [doc.char_span(*span.key, alignment_mode="expand") for span in fitted.document.entities]
        marked = {token.i for span in entities for token in span}
        missing = [doc[index : index + 1] for index in {token.i for gap in gaps for token in gap or ()} - marked]
        doc.set_ents(entities, missing=missing, default="outside" if document.coverage.all_of is None else "missing")
        if fitted.dropped:
            doc.spans[_SPAN_GROUP] = [doc.char_span(*span.key, alignment_mode="expand") for span in document.entities]
        written.add(doc)
    written.to_disk(path)
