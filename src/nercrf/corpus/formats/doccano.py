"""doccano's records, whose offsets count UTF-16 units. They are read as any other records are."""

from nercrf.core.document import Document, beside
from nercrf.corpus.formats.spans import in_utf16, span_items
from nercrf.files.json_values import Record, to_json


def wrote(record: Record, key: str) -> bool:
    """Whether the spans under `key` have one of doccano's shapes."""
    first = span_items(record[key])[0]
    return "start_offset" in first if isinstance(first, dict) else key in ("label", "labels")


def record_line(document: Document) -> str:
    spans = [[start, end, span.label] for start, end, span in in_utf16(document.text, document.entities)]
    # doccano holds the text under `data`, so in its export a field of that name would replace the text.
    record = beside(document.fields, {"text": document.text, "label": spans, "data": None})
    return to_json({key: value for key, value in record.items() if key != "data"}) + "\n"
