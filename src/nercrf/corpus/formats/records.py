"""Records, from JSON, a table or a dataset, as documents. Each holds words and tags, or a text and spans."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress, groupby
from typing import Any

from nercrf.core.coverage import BLANK, SOME_MENTIONS, WHOLE
from nercrf.core.document import UNANSWERED, Document
from nercrf.core.errors import excerpt
from nercrf.corpus.corpus import CONVERT_HINT
from nercrf.corpus.formats import doccano, entity_tables, label_studio, prodigy, quoted
from nercrf.corpus.formats.jsonl import OUR_FIELDS, restore_our_fields
from nercrf.corpus.formats.record_fields import hidden_labels, label_keys, spans_in
from nercrf.corpus.formats.spans import (
    CODE_POINTS,
    OWN_LINE,
    UTF16,
    Marked,
    WrittenSpan,
    fits,
    in_code_points,
    offset_unit,
    placed,
    span_items,
    with_plain_spans,
    written_spans,
)
from nercrf.corpus.formats.tags import TagReader, integer_names, tag_list
from nercrf.corpus.formats.words import Sentence, build_document, document_of_words, word_text
from nercrf.files import names
from nercrf.files.containers.parquet import ClassNames
from nercrf.files.json_values import Record, Records
from nercrf.files.records import (
    Values,
    as_objects,
    as_record,
    beside_a_text,
    field_values,
    given_field,
    holder_of,
    key_in,
    missing_text,
    other_prose,
    record_name,
    text_fields,
    word_fields,
)
from nercrf.files.source import Source

_WORDS_HINT = "If the offsets count words, pass --offsets words (end exclusive) or --offsets words-inclusive."
_SET_ASIDE = ("reject", "ignore")
_Spanned = Sequence[tuple[int, Record, list[WrittenSpan]]]
"""The records that have spans, each after its line."""


@dataclass(frozen=True, kw_only=True)
class _Fields:
    """The names under which records hold each thing. The first that a record has counts."""

    text: Sequence[str]
    words: Sequence[str]
    tags: Sequence[str]
    spans: Sequence[str]


def leaves_out_unannotated(source: Source, line: int) -> bool:
    """For a record with no labels, not even an empty list, among records that have them."""
    if is_left_out := source.options.unannotated == "skip":
        message = "nobody has annotated the record, so it is left out. If it has no entities: --unannotated empty."
        source.report("records with no annotation", line, message)
    return is_left_out


def _quoted_field(keys: Iterable[str], spanned: _Spanned) -> str | None:
    """The first in which the spans find the text that they quote."""
    quoting = [(holder_of(record), spans) for _, record, spans in spanned[:20] if spans[0].text is not None]

    def found_in(key: str) -> int:
        texts = [(holder[key], spans) for holder, spans in quoting if isinstance(holder.get(key), str)]
        return sum(fits(text, span) for text, spans in texts for span in spans + in_code_points(text, spans, UTF16))

    best = max(keys, key=found_in, default=None)
    return best if best and found_in(best) else None


def _fields_of(source: Source, records: Sequence[tuple[int, Record]], values: Values) -> tuple[_Fields, _Spanned]:
    options, first_line = source.options, records[0][0]
    if options.tag_columns[1:]:
        raise source.error("several --tag-column are layers of a file of columns. In records, one field can nest.")
    words = word_fields(source, values)
    tags, spans = label_keys(source, records, values, given_field(source, "tag", values))
    spanned = [(line, record, found) for line, record in records if (found := spans_in(source, line, record, spans))]
    cited = None if options.text_column else _quoted_field([*names.ranked(values, names.TEXT), *values], spanned)
    is_text_known = not words or options.text_column or names.find(values, names.TEXT)
    text = [cited] if cited and not names.find([cited], names.TEXT) else []
    text = text or (text_fields(source, values, words) if is_text_known else [])
    text = list(dict.fromkeys([cited, *text])) if cited else text
    if text and not (cited or words):
        other_prose(source, values, text[0])
    if not (tags or spanned) and (key := hidden_labels(values)) and key not in spans:
        line = next(line for line, record in records if {**record, **holder_of(record)}.get(key))
        raise source.error(f"{key!r} seems to hold labels, in a shape that is not read. {CONVERT_HINT}", line)
    if not (text or words):
        has_strings = any(isinstance(value, str) for column in values.values() for value in column)
        remedy = "Name the text with --text-column, or a list of words with --word-column." * has_strings
        message = f"cannot tell which field is the text; they are {excerpt(list(values), 200)}."
        raise source.error(f"{message} {remedy or CONVERT_HINT}", first_line)
    return _Fields(text=text, words=beside_a_text(words, values) if text else words, tags=tags, spans=spans), spanned


def _unit_of(source: Source, fields: _Fields, spanned: _Spanned) -> str:
    given, texts = source.options.offsets, []
    if not given and names.find(fields.words, ("tokenizedtext", "sentences")):
        source.findings.detect("evidence", "offsets: words-inclusive, as GLiNER and DyGIE count")
        return "words-inclusive"
    for line, record, spans in spanned:
        text = holder_of(record).get(key_in(holder_of(record), fields.text, str))
        words = record.get(key_in(record, fields.words, list))
        if words and text is None and not fields.tags and not (given or "").startswith("words"):
            raise source.error(f"the record has spans but no text for them to count in. {_WORDS_HINT}", line)
        if not isinstance(text, str) or (fields.tags and "word_offsets" not in record):
            continue
        if words and not given and all(span.end <= len(words) and not fits(text, span) for span in spans):
            message = f"no span fits the text. {_WORDS_HINT} If they count characters, pass --offsets {CODE_POINTS}."
            raise source.error(message, line)
        texts.append(Marked(line, text, spans))
    first = spanned[0][1] if spanned else {}
    key = next((key for key in fields.spans if first.get(key)), None)
    is_doccanos = key and not label_studio.is_task(first) and doccano.wrote(first, key)
    return offset_unit(source, texts, UTF16 if is_doccanos else CODE_POINTS)


@dataclass
class _Reader:
    source: Source
    fields: _Fields
    unit: str
    label_names: Mapping[str, str]

    def _written(self, items: Iterable[Any], line: int) -> list[WrittenSpan]:
        spans = []
        for item in items:
            if not (found := written_spans(item)):
                if isinstance(item, dict) and OWN_LINE in item:
                    raise self.source.error("the row needs a start and an end, as whole numbers.", item[OWN_LINE])
                message = f"the span {excerpt(item, 100)} needs a start, an end and a label. {CONVERT_HINT}"
                raise self.source.error(message, line)
            spans += found
        known = self.label_names
        if unnamed := [span.label for span in spans if isinstance(span.label, int) and str(span.label) not in known]:
            message = f"the label {unnamed[0]} is a number with no name. Pass --labels with a file that names the ids."
            raise self.source.error(message, line)
        return [span._replace(label=known[str(span.label)]) if isinstance(span.label, int) else span for span in spans]

    def _over_words(self, words: list[Any], items: list[Any], line: int) -> Document:
        """For offsets that count words, through all of the record's sentences."""
        document, entities = document_of_words(self.source, words, line), []
        for span in self._written(items, line):
            stop = span.end + (self.unit == "words-inclusive")
            if not 0 <= span.start < stop <= len(document.words):
                message = f"the span ({span.start}, {span.end}) is empty or outside the {len(document.words)} words."
                raise self.source.error(f"{message} {_WORDS_HINT}", line)
            entities.append(document.span_of_words(span.start, stop, str(span.label), span.score))
        return replace(document, entities=entities)

    def _over_text(self, record: Record, text: str, items: list[Any], line: int) -> Document:
        source, answer = self.source, record.get("answer")
        answers = [item.get("answer", answer) if isinstance(item, dict) else answer for item in items]
        accepted = self._written(compress(items, (given not in _SET_ASIDE for given in answers)), line)
        refused = self._written(compress(items, (given == "reject" for given in answers)), line)
        kept, rejected = (placed(source, line, text, spans, self.unit) for spans in (accepted, refused))
        coverage = replace(SOME_MENTIONS if prodigy.is_yes_or_no(record) else WHOLE, rejected=tuple(rejected))
        document = Document(text, kept, coverage=coverage, source=source.name, line=line)
        document.span_places = {
            (span.start, span.end, str(span.label)): (span.line, "") for span in accepted if span.line
        }
        restore_our_fields(document, record)
        return document

    def _with_spans(self, record: Record, text_key: str, words_key: str, line: int) -> Document | None:
        """`None` for a record that nobody has annotated, or that its annotator set aside."""
        source, keys, holder = self.source, self.fields.spans, holder_of(record)
        if record.get("answer") in _SET_ASIDE and not prodigy.is_yes_or_no(record):
            message = f"the record's answer is '{record['answer']}', so it is left out."
            source.report("rejected or ignored records", line, message)
            return None
        key = next((key for key in keys if record.get(key) not in (None, "")), "")
        items = span_items(record[key]) if key else [] if keys and record.get("answer") == "accept" else None
        if holder is not record and (items := label_studio.regions(source, line, record, keys)) is None and keys:
            source.report("tasks with no annotation", line, "the task has no annotation, so it is left out.")
            return None
        if holder is not record and not label_studio.are_in_text(source, line, items or (), holder.get(text_key, "")):
            return None
        if items is None and record.get(UNANSWERED):
            source.report("unanswered texts", line, "a language model left this text unlabelled, so it is left out.")
            return None
        if items is None and keys and leaves_out_unannotated(source, line):
            return None
        if words_key:
            document = self._over_words(record[words_key], items or [], line)
        else:
            label_studio.require_text(source, line, holder[text_key])
            document = self._over_text(record, holder[text_key], items or [], line)
        used = {*OUR_FIELDS, key, text_key, words_key, *label_studio.BY_PEOPLE, *label_studio.BY_MODELS}
        document.fields = {name: value for name, value in {**holder, **record}.items() if name not in used}
        document.coverage = document.coverage if keys else BLANK
        return document

    def read(self, record: Record, line: int) -> Document | Sentence | None:
        source, fields = self.source, self.fields
        text_key, words_key = key_in(holder_of(record), fields.text, str), key_in(record, fields.words, list)
        text = holder_of(record).get(text_key) if text_key else None
        tags_key = next((key for key in fields.tags if tag_list(record.get(key))), "")
        if words_key and (self.unit.startswith("words") or list in map(type, record[words_key][:1])):
            return self._with_spans(record, "", words_key, line)
        # Our own output passes a corpus's tags through, and its entities are what the user has corrected.
        has_spans = "word_offsets" in record or (fields.spans and not tags_key)
        if text is not None and (has_spans or not (words_key or tags_key)):
            return self._with_spans(record, text_key, "", line)
        if text is None and not words_key:
            raise missing_text(source, line, record, [*fields.text[:1], *fields.words[:1]])
        words = [word_text(source, word, line) for word in (record[words_key] if words_key else str(text).split())]
        tags = [source.options.unknown_tag if tag is None else tag for tag in tag_list(record.get(tags_key))]
        if (fields.tags or fields.spans) and len(tags) != len(words):
            message = f"the record has {len(words)} words and {len(tags)} tags. Each word needs one tag."
            raise source.error(message if words_key else f"{message} {CONVERT_HINT}", line)
        others = {key: value for key, value in record.items() if key not in (words_key, tags_key)}
        return Sentence(words, tags, [line] * len(words), text, fields=others)

    def items(self, records: Iterable[tuple[int, Record]]) -> Iterator[Document | Sentence]:
        for index, (line, record) in enumerate(records):
            if (item := self.read(record, line)) is not None:
                item.record = record_name(record, index)
                yield item


def _document_id(item: Document | Sentence) -> object:
    return item.fields.get(names.find(item.fields, names.DOCUMENT) or "") if isinstance(item, Sentence) else None


def read(source: Source, format: str, given: Records, classes: ClassNames | None = None) -> Iterator[Document]:
    """Consecutive records of words with one document id make a document."""
    records = [(line, with_plain_spans(as_record(source, line, value))) for line, value in as_objects(given)]
    if not records:
        return
    if (prefix := entity_tables.prefix_in(records[0][1])) is not None:
        records = list(entity_tables.folded(iter(records), prefix, is_escaped=format == "csv"))
    elif rewritten := quoted.with_offsets(source, records):
        # The flags have been used, and the offsets are ours.
        options = replace(source.options, tag_column=None, text_column=None, offsets="code-points")
        source, records = source.with_options(options), rewritten
    values = field_values(record for _, record in records)
    fields, spanned = _fields_of(source, records, values)
    jobs = (f"{job} {'/'.join(keys)}" for job, keys in vars(fields).items() if keys)
    source.findings.detect("columns", ", ".join(jobs))
    has_numbers = any(isinstance(span.label, int) for *_, spans in spanned for span in spans)
    reader = _Reader(source, fields, _unit_of(source, fields, spanned), (has_numbers and integer_names(source)) or {})
    tags = (tag for key in fields.tags[:1] for value in values[key] for tag in tag_list(value) if tag is not None)
    tag_reader = TagReader(source, tags, (classes or {}).get(next(iter(fields.tags), "")))
    for name, group in groupby(reader.items(records), _document_id):
        if name is None:
            for item in group:
                yield item if isinstance(item, Document) else build_document([item], tag_reader, source.name)
        else:
            joined = build_document([item for item in group if isinstance(item, Sentence)], tag_reader, source.name)
            yield replace(joined, fields={"document_id": name}, record=f"id {name}")
    tag_reader.finish()
