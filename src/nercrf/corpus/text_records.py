"""Records to be tagged. Each gives one document, and its other fields pass through."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from nercrf.core.document import UNANSWERED, Document
from nercrf.core.errors import NercrfError, excerpt
from nercrf.corpus.formats import label_studio
from nercrf.corpus.formats.jsonl import OUR_FIELDS, restore_our_fields
from nercrf.corpus.formats.tags import TagReader
from nercrf.corpus.formats.words import Sentence, build_document, document_of_words, find_words, word_text
from nercrf.files.json_values import Record, Records
from nercrf.files.records import (
    Values,
    as_objects,
    as_record,
    beside_a_text,
    field_values,
    holder_of,
    key_in,
    missing_text,
    other_prose,
    record_name,
    text_fields,
    word_fields,
)
from nercrf.files.source import Source

_RECORDS_SAMPLED = 200


def _document(
    source: Source, line: int, record: Record, text_keys: Sequence[str], word_keys: Sequence[str], blank: type
) -> Document:
    """`blank` is the type of the values, beside strings, that are read as a text."""
    holder = holder_of(record)
    if not (text_keys or word_keys):
        return Document("", source=source.name, line=line, fields=dict(record))
    text_key, words = key_in(holder, text_keys, str), record.get(key_in(record, word_keys, list))
    if not text_key and words is not None and list in map(type, words[:1]):
        return replace(document_of_words(source, words, line), fields=dict(record))
    # A list that does not spell the text is some other field.
    is_spelt = words is not None and (not text_key or find_words(holder[text_key], list(map(str, words))))
    if words is not None and is_spelt and "word_offsets" not in record:
        written = [word_text(source, word, line) for word in words]
        sentence = Sentence(written, [], [line] * len(words), holder.get(text_key), fields=dict(record))
        return build_document([sentence], TagReader(source, ()), source.name)
    if not (text_key := text_key or key_in(holder, [key for key in text_keys if key in holder], blank)):
        raise missing_text(source, line, record, [*text_keys[:1], *word_keys[:1]])
    text = "" if holder[text_key] is None else str(holder[text_key])
    if holder is not record:
        label_studio.require_text(source, line, text)
    used = {*OUR_FIELDS, UNANSWERED, *(["text"] if text_key == "text" else ())}
    fields = {key: value for key, value in {**holder, **record}.items() if key not in used}
    restore_our_fields(document := Document(text, source=source.name, line=line, fields=fields), record)
    return document


def _text_and_word_keys(source: Source, values: Values, line: int) -> tuple[list[str], list[str]]:
    word_keys = word_fields(source, values)
    if text_keys := text_fields(source, values, word_keys):
        if others := other_prose(source, values, text_keys[0]):
            message = f"only {text_keys[0]!r} is tagged, and not the prose in {others[0]!r}. To choose: --text-column."
            source.report("prose in another field", 0, message)
        return text_keys, beside_a_text(word_keys, values)
    if word_keys:
        return [], word_keys
    has_strings = any(isinstance(value, str) for column in values.values() for value in column)
    remedy = "Name it with --text-column." if has_strings else 'Write one such line for each: {"text": "Ada left"}'
    raise source.error(f"cannot tell which field is the text; they are {excerpt(list(values), 200)}. {remedy}", line)


def record_texts(
    source: Source, given: Records, *, needs_text: bool = True, has_typed_cells: bool = False, is_document: bool = False
) -> Iterator[Document | NercrfError]:
    records = as_objects(given)
    sample = list(islice(records, _RECORDS_SAMPLED))
    values = field_values(record for _, record in sample if isinstance(record, dict)) or {"text": [""]}
    try:
        text_keys, word_keys = (
            (["text"], []) if is_document else _text_and_word_keys(source, values, sample[0][0] if sample else 0)
        )
    except NercrfError:
        if needs_text or source.options.text_column:
            raise
        text_keys, word_keys = [], []
    blank = object if has_typed_cells else type(None)
    for index, (line, record) in enumerate(chain(sample, records)):
        try:
            document = _document(source, line, as_record(source, line, record), text_keys, word_keys, blank)
            places = (f"{key} {value}" for key, value in document.fields.items())
            document.record = ", ".join(places) if is_document else record_name(record, index)
            yield document
        except NercrfError as error:
            yield error
