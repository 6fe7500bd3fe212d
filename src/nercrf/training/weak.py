"""Labels from patterns. A match is an entity, and nothing is yet known of any other word."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError, notices
from nercrf.core.settings import WordRule
from nercrf.text.names import key_of, units_of
from nercrf.text.patterns import Patterns
from nercrf.text.segment import segmented


def is_weak(document: Document) -> bool:
    return document.annotated_types == frozenset()


def _with_matches(document: Document, patterns: Patterns, rule: WordRule) -> Document:
    """What a person accepted or rejected overrules a match."""
    document = segmented(document, rule)
    rejected = {span.key for span in document.rejected}
    matches = [
        match
        for match in patterns.matched(document)[1]
        if match.key not in rejected
        and not any(span.start < match.end and match.start < span.end for span in document.entities)
    ]
    return replace(document, entities=[*document.entities, *matches])


def with_weak_labels(
    corrected: Sequence[Document], unlabelled: Iterable[Document], patterns: Patterns, rule: WordRule, name: str
) -> list[Document]:
    """The corrected texts, and those of the others that are no copy of one. `name` is that of the patterns."""

    def spelling(document: Document) -> str:
        return key_of(units_of(document.text))

    patterns.spell_types_as([span.label for document in corrected for span in document.entities])
    known, texts = set(map(spelling, corrected)), list(unlabelled)
    others = [document for document in texts if spelling(document) not in known] if known else texts
    if len(others) < len(texts):
        notices.info("%d unlabelled texts are replaced by their corrected copies.", len(texts) - len(others))
    documents = [
        _with_matches(document, patterns, rule) if is_weak(document) else document for document in (*corrected, *others)
    ]
    spans = [span for document in documents for span in document.entities]
    if not any(span.from_pattern for span in spans) and not any(document.entities for document in corrected):
        raise NercrfError("no pattern matches the text. Names match in their own letter case, as whole words.", name)
    if missing := sorted(set(patterns.types) - {span.label for span in spans}):
        notices.warning("No pattern of %s matches the text, so the model will not have that type.", ", ".join(missing))
    notices.info("The patterns match %d times.", sum(span.from_pattern for span in spans))
    return documents
