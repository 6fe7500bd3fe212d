"""The many shapes in which JSON and typed tables hold records, brought to one: an object for each."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from nercrf.core.errors import MissingColumn, NercrfError, excerpt
from nercrf.files import names
from nercrf.files.json_values import Record, Records
from nercrf.files.names import is_prose, share
from nercrf.files.source import Source
from nercrf.text.words import has_spaceless_script

Values = dict[str, list[Any]]
"""For each field, its value in each record that has it."""
_ID = re.compile(r"(?:^|[ _])(?:id|Id|ID)$|[a-z]Id$")


def holder_of(record: Record) -> Record:
    """Where the text is: in a Label Studio task, under `data`. Our output has a task's fields, and its text too."""
    is_task = isinstance(record.get("data"), dict) and record.keys().isdisjoint(("text", "tokens", "words"))
    holder: Record = record["data"] if is_task else record
    return holder


def key_in(record: Record, keys: Sequence[str], kind: Any) -> str:
    return next((key for key in keys if isinstance(record.get(key), kind)), "")


def record_name(record: Record, index: int) -> str:
    key = "id" if "id" in record else next(filter(_ID.search, map(str, record)), None)
    return f"{key} {record[key]}" if key else f"record {index + 1}"


def as_record(source: Source, line: int, value: object) -> dict[str, Any]:
    if isinstance(value, NercrfError):
        raise value
    if not isinstance(value, dict):
        raise source.error(f"a record must be an object, not {excerpt(value)}.", line)
    return value


def missing_text(source: Source, line: int, record: Record, keys: Sequence[str]) -> NercrfError:
    wanted = " or ".join(map(repr, keys))
    return source.error(f"the record has no text under {wanted}; its fields are {excerpt(list(record), 100)}.", line)


def _is_annotated_text(value: Any) -> bool:
    """spaCy's (text, annotations)."""
    return isinstance(value, list | tuple) and [type(part) for part in value] == [str, dict]


def _is_text_with_spans(value: Any) -> bool:
    """The same with a bare list of spans, in a tuple, which only Python writes."""
    return isinstance(value, tuple) and [type(part) for part in value] == [str, list]


def _is_tagged_words(value: Any) -> bool:
    pairs = value if isinstance(value, list | tuple) else ()
    is_pairs = bool(pairs) and all(
        isinstance(pair, list | tuple) and len(pair) > 1 and isinstance(pair[0], str) for pair in pairs
    )
    is_flat = is_pairs and not any(isinstance(pair[-1], list | dict) for pair in pairs)
    return is_flat and not any(is_prose([str(pair[end]) for pair in pairs]) for end in (0, -1))


def is_one_record(value: object) -> bool:
    """For a list that is no list of records."""
    return _is_annotated_text(value) or _is_tagged_words(value)


def _sentences_of(line: int, record: dict[str, Any]) -> list[dict[str, Any]]:
    """The training format of spaCy 2."""
    try:
        return [
            {
                "document_id": (line, record.get("id")),
                "tokens": [token["orth"] for token in sentence["tokens"]],
                "tags": [None if token.get("ner", "-") == "-" else token["ner"] for token in sentence["tokens"]],
            }
            for paragraph in record["paragraphs"]
            for sentence in paragraph["sentences"]
        ]
    except (KeyError, TypeError):
        return [record]


def as_objects(records: Records) -> Records:
    for line, record in records:
        if isinstance(record, str):
            yield line, {"text": record}
        elif _is_annotated_text(record):
            yield line, {"text": record[0], **record[1]}
        elif _is_text_with_spans(record):
            yield line, {"text": record[0], "entities": record[1]}
        elif _is_tagged_words(record):
            yield line, {"tokens": [pair[0] for pair in record], "tags": [pair[-1] for pair in record]}
        elif isinstance(record, dict) and record.get("paragraphs") and "text" not in record:
            yield from ((line, sentence) for sentence in _sentences_of(line, record))
        else:
            yield line, record


def field_values(records: Iterable[Record]) -> Values:
    values: Values = {}
    for record in records:
        for key, value in {**record, **holder_of(record)}.items():
            values.setdefault(key, []).append(value)
    return values


def given_field(source: Source, flag: str, values: Values) -> str | None:
    """The one that --text-column, --word-column or --tag-column names."""
    if (wanted := getattr(source.options, f"{flag}_column")) is None:
        return None
    column = names.numbered(wanted, len(values))
    if (name := names.given(values, wanted) or (None if column is None else list(values)[column])) is None:
        message = f"--{flag}-column {excerpt(wanted)} is not among the fields: {', '.join(map(str, values))}."
        raise MissingColumn(message, source.name)
    return name


def _holds_words(value: object) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(value, list) and (
        all(isinstance(word, str) for word in first) if isinstance(first, list) else not isinstance(first, dict)
    )


def word_fields(source: Source, values: Values) -> list[str]:
    named = given_field(source, "word", values)
    lists = [key for key in values if any(map(_holds_words, filter(None, values[key][:100])))]
    return [named] if named in lists else [] if named else names.ranked(lists, names.WORD_LISTS)


def beside_a_text(words: Sequence[str], values: Values) -> list[str]:
    """Sentences of words stand in for a text, and beside one they are some other field."""
    is_nested = {
        key for key in words for value in values[key] if isinstance(value, list) and list in map(type, value[:1])
    }
    return [key for key in words if key != "sentences" and key not in is_nested]


def _has_sentences(cells: Sequence[object]) -> bool:
    """Unlike names, dates and tags, which may have several words too."""
    texts = [cell for cell in cells if isinstance(cell, str) and cell.strip()]
    has_small_word = share(texts, lambda text: has_spaceless_script(text) or any(map(str.islower, text.split()[:20])))
    return is_prose(texts) and has_small_word >= 0.5


def other_prose(source: Source, values: Values, chosen: str) -> list[str]:
    """The fields that could as well be the text. Only a flag, or the name `text`, decides among them."""
    if source.options.text_column or source.options.word_column or not _has_sentences(values.get(chosen, ())):
        return []
    others = [key for key in values if key != chosen and not names.find([key], (*names.LABELS, *names.WORD_LISTS))]
    rivals = [key for key in others if values[key] != values[chosen] and _has_sentences(values[key])]
    if rivals and not names.find([chosen], ("text",)):
        listed = " and ".join(repr(key) for key in values if key == chosen or key in rivals)
        raise source.error(f"{listed} hold prose. Which is the text? Name it with --text-column.")
    return rivals


def text_fields(source: Source, values: Values, words: Sequence[str]) -> list[str]:
    """Those that a flag or their names give; else the one that holds prose, if it says more than the words do."""
    given = given_field(source, "text", values) or given_field(source, "word", values)
    if given:
        return [given] if given not in words or source.options.text_column else []
    strings = {key: found for key in values if (found := [cell for cell in values[key] if isinstance(cell, str)])}
    known = names.ranked(strings if words or strings.keys() & names.TEXT else values, names.TEXT)
    prose = [key for key, texts in strings.items() if names.is_prose(texts)]
    if known := [key for key in known if key in strings or not any(values[key])]:
        if prose and known[0] not in prose:
            message = f"{known[0]!r} is read for its name, though {prose[0]!r} has prose. To choose: --text-column."
            source.report("a guessed text field", 0, message)
        return known
    least = sum(len(value) for key in words for value in values[key] if isinstance(value, list))
    found = [key for key in prose if sum(len(text.split()) for text in strings[key]) > least]
    is_a_tasks_only_field = len(strings) == 1 and "data" in values and not words
    if is_a_tasks_only_field:
        found = list(strings)
    if len(found) != 1:
        return []
    message = f"the text is read from {found[0]!r}, the one field that holds prose. To choose: --text-column."
    source.report("a guessed text field", 0, message)
    return found
