"""Which fields of a file's records hold the labels, and whether some hold labels that we cannot read."""

from collections.abc import Sequence

from nercrf.core.errors import excerpt
from nercrf.corpus.formats import label_studio
from nercrf.corpus.formats.jsonl import OUR_FIELDS
from nercrf.corpus.formats.spans import WrittenSpan, span_items, written_spans
from nercrf.corpus.formats.tags import looks_like_tag, tag_list
from nercrf.files import names
from nercrf.files.json_values import Record
from nercrf.files.records import Values
from nercrf.files.source import Source

_NOT_LABELS = ("tokens", "candidates", "readings", "input_entities", "data", *OUR_FIELDS)
_KINDS = ("label", "labels", "type", "tag", "entitytype", "category", "entity", "class", "infons")
_PLACES = ("start", "begin", "offset", "offsets", "span", "position", "locations", "from", "text", "word", "mention")


def _is_entity_tags(value: object) -> bool:
    """As against parts of speech, which may go by the same names."""
    tags = [tag for tag in tag_list(value) if tag is not None]
    return bool(tags) and ("O" in tags or all(looks_like_tag(tag) or tag.lstrip("-").isdecimal() for tag in tags))


def _fits_words(record: Record, key: str) -> bool:
    tags, words = tag_list(record.get(key)), record.get(names.find(record, ("tokens", "words")) or "")
    return "O" in tags or (isinstance(words, list) and len(words) == len(tags) > 0 and isinstance(words[0], str))


def _could_hold_spans(value: object) -> bool:
    return isinstance(value, list | dict) and all(
        isinstance(item, list | tuple | dict) for item in span_items(value)[:1]
    )


def _holds_spans(value: object) -> bool:
    first = next(iter(span_items(value)), None) if isinstance(value, list | dict) else None
    is_triple = isinstance(first, list | tuple) and [type(part) for part in first] == [int, int, str]
    return is_triple or (isinstance(first, dict) and bool(written_spans(first)))


def _task_keys(source: Source, values: Values) -> list[str]:
    """What a model suggested counts only where no person has labelled anything."""
    by_people, by_models = (
        [key for key in keys if key in values] for keys in (label_studio.BY_PEOPLE, label_studio.BY_MODELS)
    )
    is_annotated = any(any(values[key]) for key in by_people) and not source.options.is_prediction
    return by_people if is_annotated else by_people + by_models


def label_keys(
    source: Source, records: Sequence[tuple[int, Record]], values: Values, given: str | None
) -> tuple[list[str], list[str]]:
    """The fields of tags, and those of spans."""
    if given:
        return ([given], []) if any(map(tag_list, values[given])) else ([], [given])
    if label_studio.is_task(records[0][1]):
        return [], _task_keys(source, values)
    # Beside `data`, `predictions` is Label Studio's, and older than the entities that we add.
    predicted = names.PREDICTED if source.options.is_prediction and "data" not in values else ()
    filled = [key for key in values if key not in _NOT_LABELS and any(map(_holds_spans, values[key]))]
    named = [
        key
        for key in names.ranked(values, (*predicted, *names.SPANS))
        if {list, tuple, dict} & {*map(type, values[key])}
    ]
    spans = [
        key for key in named if key in filled or all(not value or _could_hold_spans(value) for value in values[key])
    ]
    spans = sorted(spans, key=lambda key: dict in map(type, values[key])) or filled  # spaCy's `ents` before its groups.
    tagged = [
        key for key in names.ranked(values, (*predicted, *names.TAG, "entities")) if any(map(tag_list, values[key]))
    ]
    tags = [key for key in tagged if any(map(_is_entity_tags, values[key]))] or [
        key for key in tagged if key != "entities"
    ]
    if filled:  # Beside spans, a list of numbers or topics under `tags` is the record's own.
        tags = [key for key in tags if any(_fits_words(record, key) for _, record in records)]
    if not (tags or spans) and "accept" in values.get("answer", ()):  # Prodigy writes no `spans` where there are none.
        spans = ["spans"]
    for line, record in () if source.options.is_prediction or tags else records:
        key = next((key for key in spans if record.get(key) not in (None, "")), None)
        for other in (other for other in filled if other != key and record.get(other)):
            message = (
                f"{excerpt(key or spans[0])} is read, and not the spans in {excerpt(other)}. To choose: --tag-column."
            )
            source.report("spans in another field", line, message)
    return tags, spans


def spans_in(source: Source, line: int, record: Record, keys: Sequence[str]) -> list[WrittenSpan]:
    if label_studio.is_task(record):
        items = label_studio.regions(source.silenced(), line, record, keys) or []
    else:
        items = next((span_items(record[key]) for key in keys if record.get(key) not in (None, "")), [])
    return [span for item in items for span in written_spans(item)]


def _looks_like_labels(key: str, value: object) -> bool:
    inner = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []
    is_named = names.find([key], names.SPANS if inner else ("entities", "spans", "ents", "ner"))
    if (is_named and value) or _holds_spans(value) or (names.find([key], names.TAG) and list in map(type, inner)):
        return True
    if isinstance(value, dict) and names.find(value, _KINDS) and names.find(value, _PLACES):
        return True
    pairs = value.items() if isinstance(value, dict) else (("", item) for item in inner)
    return any(_looks_like_labels(name, item) for name, item in pairs if isinstance(item, list | dict))


def hidden_labels(values: Values) -> str | None:
    """A field that seems to hold labels."""
    keys = (key for key in values if key not in _NOT_LABELS)
    return next((key for key in keys if any(_looks_like_labels(key, value) for value in values[key])), None)
