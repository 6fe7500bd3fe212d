"""Our own JSON Lines, which keep everything. They are read as any other records are, and then these fields."""

from dataclasses import replace
from itertools import pairwise

from nercrf.core.coverage import NO_TYPES, Coverage
from nercrf.core.document import Document
from nercrf.core.errors import NercrfError
from nercrf.core.span import Span
from nercrf.files.json_values import Record, to_json

_COVERAGE_FIELDS = ("unlabelled", "annotated_types", "some_mentions", "rejected_spans")
OUR_FIELDS = ("word_offsets", "sentence_starts", *_COVERAGE_FIELDS)


def json_line(document: Document) -> str:
    record, coverage = document.to_dict(), document.coverage
    if document.tokenized:
        record |= {"word_offsets": document.words, "sentence_starts": document.sentence_starts}
    if coverage.all_of is not None:
        record["annotated_types"] = sorted(coverage.all_of)
    stated = {
        "unlabelled": coverage.open_ranges,
        "some_mentions": coverage.is_sampled,
        "rejected_spans": [span.key for span in coverage.rejected],
    }
    return to_json(record | {key: value for key, value in stated.items() if value}) + "\n"


def restore_our_fields(document: Document, record: Record) -> None:
    """What `json_line` writes beyond text and entities."""
    if record.keys().isdisjoint(OUR_FIELDS):
        return
    try:
        words, gaps = ([(int(a), int(b)) for a, b in record.get(key) or ()] for key in ("word_offsets", "unlabelled"))
        starts = [int(start) for start in record.get("sentence_starts") or [0]] if words else []
        edges = [0, *(edge for word in words for edge in word), len(document.text)]
        is_sound = edges == sorted(edges) and all(a < b for a, b in [*words, *pairwise([*starts, len(words)])])
        rejected = tuple(Span(int(a), int(b), str(label)) for a, b, label in record.get("rejected_spans") or ())
        if (types := record.get("annotated_types")) is not None:
            is_sampled = record.get("some_mentions") or (document.entities and not types)
            document.coverage = Coverage(frozenset(map(str, types)), None if is_sampled else NO_TYPES)
    except (TypeError, ValueError):
        is_sound = False
    if not is_sound or starts[:1] not in ([], [0]):
        message = f"the fields {', '.join(OUR_FIELDS)} are nercrf's, and here do not fit the text. Rename them."
        raise NercrfError(message, document.source, document.line)
    document.words, document.sentence_starts, document.tokenized = words, starts, bool(words)
    document.coverage = replace(document.coverage, open_ranges=tuple(gaps), rejected=rejected)
