"""Records, from JSON, Parquet, a table or a dataset, as documents. Each holds words and tags, or a text and spans."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError, excerpt
from nercrf.corpus import field_names
from nercrf.corpus.builder import Sentence, build_document
from nercrf.corpus.source import Source
from nercrf.corpus.span_records import WORDS_HINT, Record, SpanRecords, holds_spans, is_label_studio_task, spans_key
from nercrf.corpus.tag_reader import TagReader, looks_like_tag

_SAMPLE_RECORDS = 200
NumberedRecords = Iterable[tuple[int, Any]]
"""Each record with its line, or its row from 1. A record that could not be parsed is its `NercrfError`."""


def _as_mapping(record: Any) -> Any:
    if isinstance(record, str):
        return {"text": record}
    if isinstance(record, dict):  # A table may hold spaCy's annotations in one cell.
        held = [key for key, own in record.items() if isinstance(own, dict) and own.keys() == {"entities"}]
        return record | {held[0]: record[held[0]]["entities"]} if held else record
    if not isinstance(record, list | tuple) or not record:
        return record
    if len(record) == 2 and isinstance(record[0], str) and isinstance(record[1], dict):  # spaCy's (text, annotations)
        return {"text": record[0], **record[1]}
    if all(isinstance(pair, list | tuple) and len(pair) > 1 and isinstance(pair[0], str) for pair in record):
        return {"tokens": [pair[0] for pair in record], "tags": [pair[-1] for pair in record]}
    return record


def _unfolded(records: NumberedRecords) -> Iterator[tuple[int, Any]]:
    for line, record in records:
        if not (isinstance(record, dict) and holds_spans(record.get("paragraphs")) and "text" not in record):
            yield line, _as_mapping(record)
            continue
        try:  # The training format of spaCy 2.
            sentences = [one["tokens"] for paragraph in record["paragraphs"] for one in paragraph["sentences"]]
            unfolded = [
                {
                    "document_id": (line, record.get("id")),
                    "tokens": [token["orth"] for token in tokens],
                    "tags": [None if token.get("ner", "-") == "-" else token["ner"] for token in tokens],
                }
                for tokens in sentences
            ]
        except (KeyError, TypeError):
            unfolded = [record]
        yield from ((line, one) for one in unfolded)


def _is_flat_list(value: Any) -> bool:
    return isinstance(value, list) and not (value and isinstance(value[0], dict | list))


def _tag_list(value: Any) -> list[Any]:
    """The tags in a list, or in a string that separates them by blanks or commas."""
    if not isinstance(value, str):
        return value if _is_flat_list(value) else []
    tags = value.replace(",", " ").split()
    return tags if all(map(looks_like_tag, tags)) or (len(tags) > 1 and "O" in tags) else []


def _holds_entity_tags(value: Any) -> bool:
    """As against parts of speech, which may go by the same names."""
    tags = _tag_list(value)
    return bool(tags) and ("O" in tags or all(not isinstance(tag, str) or looks_like_tag(tag) for tag in tags))


class _RecordReader:
    def __init__(self, source: Source, sample: list[Record], names: Mapping[str, Mapping[str, str]]) -> None:
        self._source, self._options, self._spans = source, source.options, SpanRecords(source)
        tag_keys = [key for record in sample if (key := self._tags_key(record))]
        tags = [tag for record in sample for tag in self._tags(record)]
        self.tag_reader = TagReader(source, tags, names.get(tag_keys[0]) if tag_keys else None)
        self._is_labelled = bool(tag_keys) or any(
            spans_key(record) or {"answer", "completions", "predictions"} & record.keys() for record in sample
        )
        for option in ("word_column", "tag_column"):
            wanted = getattr(source.options, option)
            if wanted and sample and not any(wanted in record or is_label_studio_task(record) for record in sample):
                flag = option.replace("_", "-")
                raise source.error(
                    f"--{flag} {excerpt(wanted)} is not among the fields: {', '.join(map(str, sample[0]))}."
                )

    def _key(self, record: Record, option: str, fits: Any, known: tuple[str, ...]) -> str | None:
        if wanted := getattr(self._options, option):
            return str(wanted) if fits(record.get(wanted)) else None
        return field_names.find((key for key, value in record.items() if fits(value)), known)

    def _tags_key(self, record: Record) -> str | None:
        if self._options.ignore_labels:
            return None
        names = field_names.PREDICTED * self._options.is_prediction + field_names.TAG
        return self._key(record, "tag_column", _holds_entity_tags, (*names, "entities")) or self._key(
            record, "tag_column", _tag_list, names
        )

    def _tags(self, record: Record) -> list[str]:
        tags, unknown = _tag_list(record.get(self._tags_key(record) or "")), self._options.unknown_tag
        # pandas turns ids into floats.
        return [unknown if tag is None else f"{tag:g}" if isinstance(tag, float) else str(tag).strip() for tag in tags]

    def read(self, record: Any, line: int) -> Document | Sentence | None:
        if isinstance(record, NercrfError):
            raise record
        if not isinstance(record, dict):
            raise self._source.error(f"a record must be an object, not {excerpt(record)}.", line)
        holder = record["data"] if is_label_studio_task(record) else record
        text_key = self._key(holder, "word_column", lambda value: isinstance(value, str), field_names.TEXT)
        if (
            text_key is None
            and holder is not record
            and len(strings := [key for key in holder if isinstance(holder[key], str)]) == 1
        ):
            text_key = strings[0]
        words_key = self._key(record, "word_column", _is_flat_list, field_names.WORD_LISTS)
        tags = self._tags(record)
        # Our own output passes a corpus's tags through, and its entities are what the user has corrected.
        has_only_spans = not tags and spans_key(record)
        prefers_spans = "word_offsets" in record or has_only_spans
        if words_key and has_only_spans and self._spans.counts_words:
            return self._spans.document_of_words(record, words_key, line)
        if text_key and (prefers_spans or not (words_key or tags)):
            fields = {key: value for key, value in record.items() if holder is not record or key != text_key}
            return self._spans.document(record, holder[text_key], fields, line, is_labelled_file=self._is_labelled)
        if not (words_key or text_key):
            raise self._source.error(
                f"the record has neither a text nor a list of words; its fields are {excerpt(list(record), 100)}. "
                "Name the field with --word-column.",
                line,
            )
        words = record[words_key] if words_key else holder[text_key].split()
        if not self._options.ignore_labels and (tags or self._is_labelled) and len(tags) != len(words):
            if has_only_spans:
                raise self._source.error(f"the record has spans but no text for them to count in. {WORDS_HINT}", line)
            raise self._source.error(
                f"the record has {len(words)} words and {len(tags)} tags. Each word needs one tag.", line
            )
        if odd := [word for word in words if not isinstance(word, str | int | float)]:
            raise self._source.error(f"a word must be a string, not {excerpt(odd[0])}.", line)
        return Sentence(list(map(str, words)), tags, [line] * len(words), holder.get(text_key or ""))

    def fields(self, record: Record) -> dict[str, Any]:
        """What a record of words holds besides them."""
        if self._options.ignore_labels:
            return dict(record)
        used = (
            self._tags_key(record),
            self._key(record, "word_column", _is_flat_list, field_names.WORD_LISTS),
        )
        return {key: value for key, value in record.items() if key not in used}


def read_records(
    source: Source, records: NumberedRecords, names: Mapping[str, Mapping[str, str]] | None = None
) -> Iterator[Document]:
    """`names` holds, for the fields that the data describes as class labels, the name of each id.

    Consecutive records of words with one document id make a document; but prediction answers each record.
    """
    remaining = _unfolded(records)
    sample = list(islice(remaining, _SAMPLE_RECORDS))
    reader = _RecordReader(source, [record for _, record in sample if isinstance(record, dict)], names or {})
    pending: list[Sentence] = []
    pending_id = None
    fields: dict[str, Any] = {}
    for line, record in chain(sample, remaining):
        try:
            item = reader.read(record, line)
        except NercrfError as error:
            item = source.error_row(error, line)
        is_grouped = isinstance(item, Sentence) and not source.options.ignore_labels
        own_id = record.get(field_names.find(record, field_names.DOCUMENT)) if is_grouped else None
        if pending and (own_id is None or own_id != pending_id):
            yield build_document(pending, reader.tag_reader, source.name, fields)
            pending = []
        if isinstance(item, Sentence):
            pending_id, fields = own_id, reader.fields(record) if own_id is None else {"document_id": own_id}
            pending.append(item)
        elif item is not None:
            yield item
    if pending:
        yield build_document(pending, reader.tag_reader, source.name, fields)
    reader.tag_reader.finish()
