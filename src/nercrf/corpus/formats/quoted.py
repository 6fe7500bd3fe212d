"""Records whose labels quote the entities and give no offsets. They are rewritten as records with offsets."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from nercrf.core.document import Document
from nercrf.core.errors import excerpt
from nercrf.corpus.formats import bracketed
from nercrf.corpus.formats.spans import span_items, written_spans
from nercrf.corpus.formats.tags import looks_like_tag
from nercrf.files import names
from nercrf.files.json_values import Record
from nercrf.files.records import Values, field_values, text_fields
from nercrf.files.source import Source
from nercrf.files.tables import literal
from nercrf.text.quotes import Quote, placed_quotes
from nercrf.text.segment import segmented

_QUOTE = ("text", "entity", "name", "mention", "span", "word", "value", "phrase")
_LABEL = ("label", "type", "entitytype", "entitygroup", "tag", "category")
_LIST_MARKS = (re.compile(r"[;|\n]"), re.compile(","))
# A column names a type if so many of its cells stand in their texts, and may do so if a few do.
_SURELY_QUOTED, _PERHAPS_QUOTED, _RECORDS_SAMPLED = 0.8, 0.3, 500
Numbered = list[tuple[int, dict[str, Any]]]


@dataclass(frozen=True)
class _Shape:
    """`quotes_of` gives `None` for a record that nobody has labelled."""

    fields: Sequence[str]
    quotes_of: Callable[[Record], list[Quote] | None]


def _without(record: Record, *keys: str) -> dict[str, Any]:
    return {key: value for key, value in record.items() if key not in keys}


def _holds(text: str, quote: str) -> bool:
    return not placed_quotes(Document(text), [Quote(quote, "")]).absent


def _listed_in(cell: object, text: str) -> Iterator[str]:
    """A cell may hold a list, or several entities with marks between them. One entity may hold such marks too."""
    cell = literal(cell) if isinstance(cell, str) else cell
    if isinstance(cell, list | tuple):
        yield from (str(item) for item in cell if item is not None)
    elif cell is not None and (written := str(cell).strip()):
        mark = next((mark for mark in _LIST_MARKS if mark.search(written)), None)
        if mark is None or (mark is _LIST_MARKS[-1] and _holds(text, written)):
            yield written
        else:
            yield from (quote for part in mark.split(written) for quote in _listed_in(part, text))


def _quote(item: object) -> Quote | None:
    if isinstance(item, list | tuple) and [type(part) for part in item] == [str, str]:
        return None if looks_like_tag(item[1]) and "-" in item[1] else Quote(*item)
    if not isinstance(item, dict) or written_spans(item):
        return None
    text, label = (item.get(names.find(item, known) or "") for known in (_QUOTE, _LABEL))
    return Quote(str(text), label.strip()) if isinstance(text, str | int | float) and isinstance(label, str) else None


def _quotes_in(value: object) -> list[Quote] | None:
    """Of a list of entities, or of a list for each type. `None` if it is neither."""
    if isinstance(value, dict):
        lists = {label: [quotes] if isinstance(quotes, str) else quotes or [] for label, quotes in value.items()}
        is_by_type = all(
            isinstance(quotes, list) and all(isinstance(one, str) for one in quotes) for quotes in lists.values()
        )
        return [Quote(text, str(label)) for label in lists for text in lists[label]] if is_by_type else None
    quotes = list(map(_quote, value)) if isinstance(value, list | tuple) else [None]
    return None if None in quotes else [quote for quote in quotes if quote]


def _in_one_field(source: Source, records: Numbered, values: Values) -> _Shape | None:
    """{"entities": [{"text": "Ada", "label": "PER"}]}, or {"entities": {"PER": ["Ada"]}}"""
    given = names.given(values, source.options.tag_column) if source.options.tag_column else None
    for key in [given] if given else names.ranked(values, names.SPANS):
        if not any(map(_quotes_in, values[key])):
            continue
        for line, record in records:
            if record.get(key) not in (None, "") and _quotes_in(record[key]) is None:
                message = (
                    f"{excerpt(record[key], 100)} is unlike the other records' entities, which have a text and a label."
                )
                raise source.error(f"{message} Give offsets to all, or to none.", line)
        return _Shape([key], lambda record, key=key: _quotes_in(record.get(key)))  # type: ignore[misc]
    return None


def _share_in_text(records: Numbered, key: str, text_key: str) -> float:
    texts = ((str(record.get(text_key)), record.get(key)) for _, record in records[:_RECORDS_SAMPLED])
    found = [_holds(text, quote) and quote != text for text, cell in texts for quote in _listed_in(cell, text)]
    return sum(found) / len(found) if found else 0


def _type_columns(source: Source, records: Numbered, values: Values, text_key: str) -> list[str]:
    if wanted := source.options.tag_columns:
        given = [names.given(values, column) for column in wanted]
        is_quoted = any(name and _share_in_text(records, name, text_key) >= _PERHAPS_QUOTED for name in given)
        if is_quoted and None in given:
            raise source.error(f"--tag-column {excerpt(wanted[given.index(None)])} is not among: {', '.join(values)}.")
        return [name for name in given if name] if is_quoted else []
    others = [
        key for key in values if key != text_key and not names.find([key], ("id", *names.WORD_LISTS, *names.LABELS))
    ]
    shares = {key: _share_in_text(records, key, text_key) for key in others}
    if unclear := [key for key in shares if _PERHAPS_QUOTED <= shares[key] < _SURELY_QUOTED]:
        flags = " ".join(f"--tag-column {key}" for key in shares if shares[key] >= _PERHAPS_QUOTED)
        raise source.error(
            f"only some cells of {unclear[0]!r} stand in their texts, so it may not be a type. "
            f"Name each column that is one, as in: {flags}"
        )
    columns = [key for key in shares if shares[key] >= _SURELY_QUOTED]
    if columns:
        message = f"the fields {', '.join(columns)} are read as types. To choose them: --tag-column, once for each."
        source.report("a field for each type", 0, message)
    return columns


def _in_a_field_for_each_type(source: Source, records: Numbered, values: Values, text_key: str) -> _Shape | None:
    """{"dish": "pad thai; ramen", "cuisine": ["thai"]}"""
    columns = _type_columns(source, records, values, text_key)

    def quotes_of(record: Record) -> list[Quote]:
        text = str(record.get(text_key))
        return [Quote(quote, key.strip()) for key in columns for quote in _listed_in(record.get(key), text)]

    return _Shape(columns, quotes_of) if columns else None


def _with_rows_joined(records: Numbered, values: Values, text_key: str) -> Numbered:
    """A table with a row for each entity becomes a record for each text."""
    others = [key for key in values if key != text_key and all(isinstance(cell, str | None) for cell in values[key])]
    quote_key, label_key = names.find(others, _QUOTE[1:]), names.find(others, _LABEL)
    if not (quote_key and label_key) or _share_in_text(records, quote_key, text_key) < _PERHAPS_QUOTED:
        return records
    joined = []
    for _, group in groupby(records, lambda numbered: numbered[1].get(text_key)):
        rows = list(group)
        quotes = [[row[quote_key], row[label_key]] for _, row in rows if row.get(quote_key) and row.get(label_key)]
        line, first = rows[0]
        joined.append((line, _without(first, quote_key, label_key) | {"entities": quotes}))
    return joined


def _spans_of(source: Source, line: int, text: str, quotes: list[Quote]) -> list[dict[str, object]]:
    document = segmented(Document(text))
    placement = placed_quotes(document, quotes)
    # One that stands only inside another is nested in it.
    inner = placed_quotes(document, placement.covered).spans if placement.covered else []
    for quote in placement.absent:
        message = f"the {quote.label} entity {excerpt(quote.text)} is not in its text, and is left out."
        source.report("entities that are not in their text", line, message)
    return [{"start": span.start, "end": span.end, "label": span.label} for span in (*placement.spans, *inner)]


def _has_other_labels(source: Source, values: Values) -> bool:
    """Tags or offsets, which leave nothing to look for."""
    cells = (cell for column in values.values() for cell in column[:_RECORDS_SAMPLED] if isinstance(cell, list | dict))
    has_offsets = any(written_spans(item) for cell in cells for item in span_items(cell)[:1])
    has_words = any(
        isinstance(cell, list) for key in names.ranked(values, names.WORD_LISTS) for cell in values[key][:1]
    )
    return has_offsets or has_words or bool(source.options.word_column) or "data" in values or "answer" in values


def with_offsets(source: Source, records: Numbered) -> Numbered | None:
    """`None` if their labels are of another kind. Otherwise each record has its `text` and its `entities`."""
    values = field_values(record for _, record in records)
    if _has_other_labels(source, values) or not (text_keys := text_fields(source.silenced(), values, [])):
        return None
    text_key = text_keys[0]
    if any(map(bracketed.is_marked, values[text_key])) and not names.find(values, ("entities", "spans")):
        source.findings.detect("evidence", f"labels: they stand in brackets in {text_key}")
        return [
            (line, _without(record, text_key) | bracketed.unmarked(record.get(text_key) or ""))
            for line, record in records
        ]
    records = _with_rows_joined(records, values, text_key)
    values = field_values(record for _, record in records)
    shape = _in_one_field(source, records, values) or _in_a_field_for_each_type(source, records, values, text_key)
    if shape is None:
        return None
    source.findings.detect("evidence", f"labels: {', '.join(shape.fields)} quote the text, and give no offsets")
    rewritten = []
    for line, record in records:
        quotes, text = shape.quotes_of(record), record.get(text_key)
        spans = None if quotes is None else _spans_of(source, line, str(text or ""), quotes)
        rewritten.append((line, _without(record, *shape.fields, text_key) | {"text": text, "entities": spans}))
    return rewritten
