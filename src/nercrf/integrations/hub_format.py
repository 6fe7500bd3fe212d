"""Entities as Hugging Face's pipeline and its inference API give them."""

from typing import Any, Literal

from pydantic import BaseModel

from nercrf.core.document import Document
from nercrf.core.tags import WordSpan, tag_names


class HubParameters(BaseModel):
    aggregation_strategy: Literal["none", "simple", "first", "average", "max"] | None = None
    ignore_labels: list[str] | None = None


def hub_reply(document: Document, parameters: HubParameters) -> list[dict[str, Any]]:
    """Every strategy gives whole entities, except `none`, which gives their words with the entity's score."""
    reply = []
    for span in document.entities:
        words = WordSpan(*document.words_between(span.start, span.end), span.label)
        parts = [("entity_group", span.label, span.start, span.end)]
        if parameters.aggregation_strategy == "none":
            size = words.stop - words.first
            tags = tag_names([words._replace(first=0, stop=size)], size, "iob2")
            parts = [
                ("entity", tag, *word) for tag, word in zip(tags, document.words[words.first : words.stop], strict=True)
            ]
        reply += [
            {key: name, "score": span.score, "word": document.text[start:end], "start": start, "end": end}
            for key, name, start, end in parts
            if not {name, span.label} & set(parameters.ignore_labels or ())
        ]
    return reply
