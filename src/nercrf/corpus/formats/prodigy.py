"""Prodigy's tasks. They are read as any other records are."""

from nercrf.core.document import Document, beside
from nercrf.files.json_values import Record, to_json

# Those of an earlier task would pass for an answer, or not fit the spans.
_OF_A_TASK = ("answer", "tokens", "_task_hash", "_view_id", "_session_id")


def is_yes_or_no(record: Record) -> bool:
    """That view judges the span that it shows, and says nothing of the rest. Others judge the whole text."""
    return record.get("_view_id") == "ner" and record.get("answer") in ("accept", "reject")


def task_line(document: Document) -> str:
    """Prodigy shows what is in `meta` beside the text."""
    fields = {key: value for key, value in document.fields.items() if key not in _OF_A_TASK}
    shown = {key: fields[key] for key in ("id", "doubt") if key in fields}
    meta = shown | given if isinstance(given := fields.get("meta", {}), dict) else given
    spans = [{"start": span.start, "end": span.end, "label": span.label} for span in document.entities]
    return to_json(beside(fields | {"meta": meta}, {"text": document.text, "spans": spans})) + "\n"
