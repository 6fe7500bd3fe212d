"""Records, from JSON, a table or a dataset, as documents. Each holds words and tags, or a text and spans."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError, excerpt
from nercrf.corpus import names
from nercrf.corpus.findings import CONVERT_HINT
from nercrf.corpus.formats import label_studio
from nercrf.corpus.formats.json_files import OWN_FIELDS, Record, Records, restore_own_fields
from nercrf.corpus.formats.spans import WrittenSpan, placed, written_spans
from nercrf.corpus.formats.tags import TagReader, tag_list
from nercrf.corpus.formats.words import Sentence, build_document, find_words, word_text
from nercrf.corpus.layout import Layout
from nercrf.corpus.source import Source

WORDS_HINT = "If the offsets count words, pass --offsets words (end exclusive) or --offsets words-inclusive."
_ID = re.compile(r"(?:^|[ _])(?:id|Id|ID)$|[a-z]Id$")
_SET_ASIDE = ("reject", "ignore")


def holder_of(record: Record) -> Record:
    """Where the text is."""
    holder: Record = record["data"] if label_studio.is_task(record) else record
    return holder


def key_in(record: Record, keys: Sequence[str], kind: Any) -> str:
    return next((key for key in keys if isinstance(record.get(key), kind)), "")


def span_items(value: object) -> list[object]:
    """spaCy keeps spans in named groups, and DyGIE in a list for each sentence."""
    parts = list(value.values()) if isinstance(value, dict) else value
    is_grouped = isinstance(parts, list) and all(
        isinstance(part, list) and all(isinstance(item, list | tuple | dict) for item in part) for part in parts
    )
    if is_grouped and isinstance(parts, list):
        return [item for part in parts for item in part]
    return list(value) if isinstance(value, list | tuple) else [value]


def _name_of(record: object, index: int) -> str:
    fields = record if isinstance(record, dict) else {}
    key = "id" if "id" in fields else next(filter(_ID.search, map(str, fields)), None)
    return f"{key} {fields[key]}" if key in fields else f"record {index + 1}"


def _is_rejected(item: object) -> bool:
    return isinstance(item, dict) and item.get("answer") == "reject"


def _refuses_one_span(record: Record) -> bool:
    """In Prodigy's yes-or-no view. In its manual one, a rejection is of the whole text."""
    spans = record.get("spans")
    return (
        _is_rejected(record) and record.get("_view_id", "ner") == "ner" and isinstance(spans, list) and len(spans) == 1
    )


@dataclass
class _Reader:
    source: Source
    layout: Layout

    def _written(self, items: list[Any], line: int) -> list[WrittenSpan]:
        spans = []
        for item in items:
            if isinstance(item, dict) and item.get("answer") in _SET_ASIDE:
                self.source.report("rejected spans", line, "a span that was rejected is left out.")
            elif found := written_spans(item):
                spans += found
            else:
                raise self.source.error(
                    f"the span {excerpt(item, 100)} needs a start, an end and a label. {CONVERT_HINT}", line
                )
        known = self.layout.names
        if unnamed := [span.label for span in spans if isinstance(span.label, int) and str(span.label) not in known]:
            message = (
                f"the label {unnamed[0]} is a number with no name. Pass --labels with a file that maps ids to names."
            )
            raise self.source.error(message, line)
        return [span._replace(label=known[str(span.label)]) if isinstance(span.label, int) else span for span in spans]

    def _over_words(self, words: list[Any], items: list[object], line: int) -> Document:
        """For offsets that count words, through all of the record's sentences."""
        sentences = words if words and all(isinstance(word, list) for word in words) else [words]
        document = Document.from_words(
            *([word_text(self.source, word, line) for word in sentence] for sentence in sentences)
        )
        entities = []
        for span in self._written(items, line):
            stop = span.end + (self.layout.offsets == "words-inclusive")
            if not 0 <= span.start < stop <= len(document.words):
                message = f"the span ({span.start}, {span.end}) is empty or outside the {len(document.words)} words."
                raise self.source.error(f"{message} {WORDS_HINT}", line)
            entities.append(document.span_of_words(span.start, stop, str(span.label), span.score))
        return replace(document, entities=entities, source=self.source.name, line=line)

    def _with_spans(self, record: Record, text_key: str, words_key: str, index: int, line: int) -> Document | None:
        """`None` for a record that nobody has annotated, or that its annotator set aside."""
        source, keys, holder = self.source, self.layout.fields.spans, holder_of(record)
        is_refusal = source.options.rejections and _refuses_one_span(record)
        if record.get("answer") in _SET_ASIDE and not (source.options.ignore_labels or is_refusal):
            message = f"the record's answer is '{record['answer']}', so it is left out."
            source.report("rejected or ignored records", line, message)
            return None
        key = next((key for key in keys if record.get(key) not in (None, "")), "")
        items = span_items(record[key]) if key else [] if keys and record.get("answer") == "accept" else None
        if holder is not record and (items := label_studio.span_items(source, line, record, keys)) is None and keys:
            source.report("tasks with no annotation", line, "the task has no annotation, so it is left out.")
            return None
        if items is None and keys and source.leaves_out_unannotated(line):
            return None
        if words_key:
            document = self._over_words(record[words_key], items or [], line)
        else:
            text, unit = holder[text_key], self.layout.other_offsets.get(index, self.layout.offsets)
            refused = [span for span in items or () if is_refusal or (source.options.rejections and _is_rejected(span))]
            kept = self._written([span for span in items or () if span not in refused], line)
            rejected = placed(source, line, text, [span for own in refused for span in written_spans(own)], unit)
            document = Document(
                text, placed(source, line, text, kept, unit), source=source.name, line=line, rejected=rejected
            )
            restore_own_fields(document, record)
        used = {*OWN_FIELDS, *(("text",) if text_key == "text" else ())}
        if not source.options.ignore_labels:
            used |= {key, text_key, words_key, *label_studio.BY_PEOPLE, *label_studio.BY_MODELS}
            # Prodigy's yes-or-no view confirms one span and says nothing of the rest.
            if not keys or record.get("_view_id") == "ner" or is_refusal:
                document.annotated_types = frozenset()
        document.fields = {name: value for name, value in {**holder, **record}.items() if name not in used}
        return document

    def read(self, record: Any, index: int, line: int) -> Document | Sentence | None:
        source, fields = self.source, self.layout.fields
        if isinstance(record, NercrfError):
            raise record
        if not isinstance(record, dict):
            raise source.error(f"a record must be an object, not {excerpt(record)}.", line)
        text_key, words_key = key_in(holder_of(record), fields.text, str), key_in(record, fields.words, list)
        text = holder_of(record).get(text_key) if text_key else None
        tags_key = next((key for key in fields.tags if tag_list(record.get(key))), "")
        if words_key and (self.layout.offsets.startswith("words") or list in map(type, record[words_key][:1])):
            return self._with_spans(record, "", words_key, index, line)
        if source.options.ignore_labels and text is not None and words_key:
            # A list that does not spell the text is some other field.
            words_key = words_key if find_words(text, list(map(str, record[words_key]))) else ""
        # Our own output passes a corpus's tags through, and its entities are what the user has corrected.
        has_spans = "word_offsets" in record or (fields.spans and not tags_key)
        if text is not None and (has_spans or not (words_key or tags_key)):
            return self._with_spans(record, text_key, "", index, line)
        if text is None and not words_key:
            blank = object if self.layout.format == "xlsx" else type(None)  # Excel types each cell.
            if source.options.ignore_labels and (
                key := key_in(record, [name for name in fields.text if name in record], blank)
            ):
                return self._with_spans(
                    {**record, key: "" if record[key] is None else str(record[key])}, key, "", index, line
                )
            wanted = " or ".join(map(repr, [*fields.text[:1], *fields.words[:1]]))
            raise source.error(
                f"the record has no text under {wanted}; its fields are {excerpt(list(record), 100)}.", line
            )
        words = [word_text(source, word, line) for word in (record[words_key] if words_key else str(text).split())]
        tags = [source.options.unknown_tag if tag is None else tag for tag in tag_list(record.get(tags_key))]
        if (fields.tags or fields.spans) and len(tags) != len(words):
            hint = "" if words_key else f" {CONVERT_HINT}"
            raise source.error(
                f"the record has {len(words)} words and {len(tags)} tags. Each word needs one tag.{hint}", line
            )
        used = () if source.options.ignore_labels else (words_key, tags_key)
        others = {key: value for key, value in record.items() if key not in used}
        return Sentence(words, tags, [line] * len(words), text, fields=others)

    def items(self, records: Records) -> Iterator[Document | Sentence]:
        for index, (line, record) in enumerate(records):
            try:
                item = self.read(record, index, line)
            except NercrfError as error:
                item = self.source.error_row(error, line)
            if item is not None:
                item.record = _name_of(record, index)
                yield item


def read(source: Source, layout: Layout, records: Records) -> Iterator[Document]:
    """Consecutive records of words with one document id make a document; but prediction answers each record."""

    def document_id(item: Document | Sentence) -> object:
        is_grouped = isinstance(item, Sentence) and not source.options.ignore_labels
        return item.fields.get(names.find(item.fields, names.DOCUMENT) or "") if is_grouped else None

    tag_reader = TagReader(source, layout)
    for name, group in groupby(_Reader(source, layout).items(records), document_id):
        if name is None:
            yield from (
                item if isinstance(item, Document) else build_document([item], tag_reader, source.name)
                for item in group
            )
        else:
            joined = build_document([item for item in group if isinstance(item, Sentence)], tag_reader, source.name)
            yield replace(joined, fields={"document_id": name}, record=f"id {name}")
    tag_reader.finish()
