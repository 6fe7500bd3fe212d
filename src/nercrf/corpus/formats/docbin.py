"""spaCy's .spacy files, through its `DocBin`. They hold MessagePack, and no pickle."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from nercrf.core.document import Document
from nercrf.core.errors import first_line, require_extra
from nercrf.core.span import Span
from nercrf.corpus.layout import Layout
from nercrf.corpus.source import Source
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
        unlabelled=unknown if is_tagged else [], annotated_types=None if is_tagged or has_group else frozenset(),
        source=source.name, line=number,
    )  # fmt: skip


def read(source: Source, _: Layout) -> Iterator[Document]:
    require_extra("spacy", "spacy")
    from spacy.tokens import DocBin
    from spacy.vocab import Vocab

    try:
        docs = list(DocBin().from_disk(source.path).get_docs(Vocab()))
    except (ValueError, KeyError, TypeError, OSError) as error:
        raise source.error(f"not a spaCy DocBin ({first_line(error)}).") from error
    documents = [_document(source, doc, number) for number, doc in enumerate(docs, 1)]
    is_labelled = not source.options.ignore_labels and any(document.entities for document in documents)
    for document in documents:
        if not (is_labelled and document.annotated_types is not None and source.leaves_out_unannotated(document.line)):
            yield document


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
        doc.set_ents(entities, missing=missing, default="outside" if document.annotated_types is None else "missing")
        if fitted.dropped:
            doc.spans[_SPAN_GROUP] = [doc.char_span(*span.key, alignment_mode="expand") for span in document.entities]
        written.add(doc)
    written.to_disk(path)
