"""Which fields of a file's records hold the text, the words and the labels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from nercrf.core.errors import excerpt
from nercrf.corpus import names
from nercrf.corpus.detect import labels
from nercrf.corpus.detect.dialects import as_objects
from nercrf.corpus.detect.offsets import CODE_POINTS, Marked, fits, with_offsets
from nercrf.corpus.detect.prose import is_prose
from nercrf.corpus.detect.tags import label_names, with_tags
from nercrf.corpus.findings import CONVERT_HINT
from nercrf.corpus.formats import entity_tables
from nercrf.corpus.formats.json_files import Record, Records
from nercrf.corpus.formats.records import WORDS_HINT, holder_of, key_in
from nercrf.corpus.formats.spans import UTF16, WrittenSpan, in_code_points
from nercrf.corpus.formats.tags import tag_list
from nercrf.corpus.layout import Fields, Layout
from nercrf.corpus.source import Source

_RECORDS_BEFORE_TAGGING = 200  # A corpus is held whole anyway, so all of it is looked at.
_Spanned = Sequence[tuple[int, int, Record, list[WrittenSpan]]]
"""The records that have spans, each after its index and its line."""


def _given(source: Source, flag: str, values: labels.Values) -> str | None:
    if (wanted := getattr(source.options, f"{flag}_column")) is None:
        return None
    if source.options.tag_columns[1:] and flag == "tag":
        raise source.error(
            "several --tag-column are layers of a file of columns. In records, one field of spans can nest."
        )
    column = names.numbered(wanted, len(values))
    if (name := names.given(values, wanted) or (None if column is None else list(values)[column])) is None:
        raise source.error(f"--{flag}-column {excerpt(wanted)} is not among the fields: {', '.join(map(str, values))}.")
    return name


def _holds_words(value: object) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(value, list) and (
        all(isinstance(word, str) for word in first) if isinstance(first, list) else not isinstance(first, dict)
    )


def _is_nested(value: object) -> bool:
    return isinstance(value, list) and list in map(type, value[:1])


def _refuse_word_rows(source: Source, line: int, values: labels.Values) -> None:
    word, tag = names.find(values, names.WORD), names.find(values, names.TAG)
    is_single = word and all(isinstance(cell, str) and " " not in cell for cell in values[word][:100])
    if is_single and tag and "O" in values[tag] and not source.options.ignore_labels:
        raise source.error("a word in each row is read only from text files. Save the table as CSV.", line)


def _quoted_field(keys: Iterable[str], spanned: _Spanned) -> str | None:
    """The first in which the spans find the text that they quote."""
    quoting = [(holder_of(record), spans) for _, _, record, spans in spanned[:20] if spans[0].text is not None]

    def found_in(key: str) -> int:
        texts = [(holder[key], spans) for holder, spans in quoting if isinstance(holder.get(key), str)]
        return sum(fits(text, span) for text, spans in texts for span in spans + in_code_points(text, spans, UTF16))

    best = max(keys, key=found_in, default=None)
    return best if best and found_in(best) else None


def _text_keys(source: Source, line: int, values: labels.Values, words: Sequence[str], spanned: _Spanned) -> list[str]:
    strings = {key: found for key in values if (found := [item for item in values[key] if isinstance(item, str)])}
    given = _given(source, "text", values) or _given(source, "word", values)
    if given and (given not in words or source.options.text_column):
        return [given]
    known = names.ranked(strings if words or strings.keys() & names.TEXT else values, names.TEXT)
    known = [key for key in known if key in strings or not any(values[key])]
    if (quoted := _quoted_field([*known, *strings], spanned)) and quoted not in known[:1]:
        return [quoted]
    if known and source.options.ignore_labels and not is_prose(strings.get(known[0], ())):
        for other in (key for key, texts_ in strings.items() if is_prose(texts_)):
            message = (
                f"{known[0]!r} is tagged for its name, though the prose is in {other!r}. To choose: --text-column."
            )
            source.report("a guessed text field", 0, message)
    if known or given or (words and not source.options.ignore_labels):
        return [] if given else known
    # Beside a list of words, a short note is not the text.
    least = sum(len(cell) for key in words for cell in values[key] if isinstance(cell, list))
    found = [
        key for key, value in strings.items() if is_prose(value) and sum(len(text.split()) for text in value) > least
    ]
    found = found or (list(strings) if len(strings) == 1 and "data" in values and not words else [])
    if len(found) == 1:
        message = f"the text is read from {found[0]!r}, the one field that holds prose. To choose: --text-column."
        source.report("a guessed text field", 0, message)
        return found
    if words:
        return []
    remedy = "Name the text with --text-column, or a list of words with --word-column."
    if source.options.ignore_labels and not strings:
        remedy = 'Convert it to one such line for each text: {"text": "Ada left"}'
    elif not source.options.ignore_labels and not (strings and (spanned or not labels.hidden_labels(values))):
        remedy = CONVERT_HINT
    raise source.error(f"cannot tell which field is the text; they are {excerpt(list(values), 200)}. {remedy}", line)


def _with_spans(source: Source, layout: Layout, spanned: _Spanned) -> Layout:
    fields, options, texts = layout.fields, source.options, []
    if any(isinstance(span.label, int) for *_, spans in spanned for span in spans):
        layout = replace(layout, names=label_names(source) or {})
    if not options.offsets and names.find(fields.words, ("tokenizedtext", "sentences")):
        return replace(
            layout, offsets="words-inclusive", evidence={"offsets": "words-inclusive, as GLiNER and DyGIE count"}
        )
    for number, line, record, spans in spanned:
        text, words = (
            holder_of(record).get(key_in(holder_of(record), fields.text, str)),
            record.get(key_in(record, fields.words, list)),
        )
        if words and text is None and not fields.tags and not (options.offsets or "").startswith("words"):
            raise source.error(f"the record has spans but no text for them to count in. {WORDS_HINT}", line)
        if not isinstance(text, str) or (fields.tags and "word_offsets" not in record):
            continue
        if words and not options.offsets and all(span.end <= len(words) and not fits(text, span) for span in spans):
            message = f"no span fits the text. {WORDS_HINT} If they count characters, pass --offsets {CODE_POINTS}."
            raise source.error(message, line)
        texts.append(Marked(number, line, text, spans))
    in_browser = options.edition > 1 and bool(spanned) and labels.is_from_browser(spanned[0][2], fields.spans)
    return with_offsets(source, layout, texts, UTF16 if in_browser else CODE_POINTS)


def record_layout(
    source: Source, format: str, given: Records, class_names: Mapping[str, Mapping[str, str]] | None = None
) -> tuple[Layout, Records]:
    """`class_names` has, for the fields that the data describes as class labels, the name of each id."""
    remaining, is_tagging = as_objects(source, given), source.options.ignore_labels
    sample = list(islice(remaining, _RECORDS_BEFORE_TAGGING if is_tagging else None))
    first = next((record for _, record in sample if isinstance(record, dict)), None)
    if first is None:
        return Layout(format=format, fields=Fields(text=["text"])), chain(sample, remaining)
    if not is_tagging and (prefix := entity_tables.prefix_in(first)) is not None:
        sample = list(entity_tables.folded(iter(sample), prefix, is_escaped=format == "csv"))
    records = [(number, line, record) for number, (line, record) in enumerate(sample) if isinstance(record, dict)]
    values: dict[str, list[Any]] = {}
    for *_, record in records:
        for key, value in {**record, **holder_of(record)}.items():
            values.setdefault(key, []).append(value)
    _refuse_word_rows(source, records[0][1], values)
    named = _given(source, "word", values)
    lists = [key for key in values if any(map(_holds_words, filter(None, values[key][:100])))]
    words = [named] if named in lists else [] if named else names.ranked(lists, names.WORD_LISTS)
    plain = [(line, record) for _, line, record in records]
    tags, spans = ([], []) if is_tagging else labels.label_keys(source, plain, values, _given(source, "tag", values))
    spanned = [(*entry, found) for entry in records if (found := labels.spans_in(source, entry[1], entry[2], spans))]
    text = _text_keys(source, records[0][1], values, words, spanned)
    # Sentences of words stand in for a text, and beside one they are some other field.
    words = [
        key for key in words if not text or not (key == "sentences" or any(_is_nested(value) for value in values[key]))
    ]
    if not (is_tagging or tags or spanned) and (key := labels.hidden_labels(values)) and key not in spans:
        line = next(line for _, line, record in records if {**record, **holder_of(record)}.get(key))
        raise source.error(f"{key!r} seems to hold labels, in a shape that is not read. {CONVERT_HINT}", line)
    layout = Layout(format=format, fields=Fields(text=text, words=words, tags=tags, spans=spans))
    if tags:
        written = (tag for value in values[tags[0]] for tag in tag_list(value) if tag is not None)
        layout = with_tags(source, layout, written, (class_names or {}).get(tags[0]))
    return _with_spans(source, layout, spanned) if spans else layout, chain(sample, remaining)
