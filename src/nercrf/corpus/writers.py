"""Documents as text in each output format. Every writer is lazy, and yields one string for a document."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from nercrf.core.document import Document
from nercrf.core.tags import tag_names
from nercrf.corpus.layout import DOCUMENT_MARK
from nercrf.text.alignment import aligned

_BREAKS = re.compile(r"[\t\r\n]")
# JSON allows these raw, but terminals act on them and some line readers split at them.
_ACTIVE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def to_json(value: Any) -> str:
    return _ACTIVE.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False, default=str))


def conll_rows(document: Document, scheme: str = "iob2", unknown_tag: str = "?") -> str:
    fitted = aligned(document)
    words = [_BREAKS.sub(" ", word) for word in fitted.document.word_texts]
    unknown = {index for gap in document.unlabelled for index in range(*fitted.document.words_between(*gap))}
    rows = []
    for first, stop, spans in fitted.by_sentence():
        for index, tag in enumerate(tag_names(spans, stop - first, scheme), first):
            rows.append(f"{words[index]}\t{unknown_tag if tag == 'O' and index in unknown else tag}\n")
        rows.append("\n")
    return "".join(rows)


def write_conll(documents: list[Document], scheme: str) -> Iterator[str]:
    mark = f"{DOCUMENT_MARK}\tO\n\n" if any(len(document.sentence_starts) > 1 for document in documents) else ""
    return (mark + conll_rows(document, scheme) for document in documents)


def json_line(document: Document) -> str:
    record = document.to_dict()
    if document.tokenized:
        record |= {"word_offsets": document.words, "sentence_starts": document.sentence_starts}
    if document.unlabelled:
        record["unlabelled"] = document.unlabelled
    if document.annotated_types is not None:
        record["annotated_types"] = sorted(document.annotated_types)
    return to_json(record) + "\n"


def doccano_line(document: Document) -> str:
    return to_json({"text": document.text, "label": [list(span.key) for span in document.entities]}) + "\n"


def write_label_studio(documents: Iterable[Document]) -> Iterator[str]:
    """Tasks with predictions, for a labelling interface whose Labels are named `label` and whose Text `text`."""
    yield "["
    for index, document in enumerate(documents):
        results = [
            {
                "id": f"span{number}",
                "from_name": "label",
                "to_name": "text",
                "type": "labels",
                "score": round(span.score, 6),
                "value": {"start": span.start, "end": span.end, "text": span.text, "labels": [span.label]},
            }
            for number, span in enumerate(document.entities)
        ]
        task = {
            "data": {"text": document.text},
            "predictions": [{"model_version": "nercrf", "result": results}],
        }
        yield f"{',' if index else ''}\n{to_json(task)}"
    yield "\n]\n"
