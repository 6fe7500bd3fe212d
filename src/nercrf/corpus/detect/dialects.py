"""The many shapes in which JSON holds records, brought to one: an object for each."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from nercrf.corpus import names
from nercrf.corpus.detect.prose import is_prose
from nercrf.corpus.formats.json_files import Records, file_values, line_values
from nercrf.corpus.source import Source

_WRAPPERS = ("data", "records", "rows", "items", "examples", "documents", "tasks", "train", "annotations", "texts")


def _has_record_per_line(source: Source) -> bool:
    lines = [line for _, line in source.head[:200] if line.strip()]
    whole = [line for line in lines if line[0] in '{["' and line.rstrip()[-1] in '}]"' and len(line.strip()) > 1]
    opens_container = bool(lines) and lines[0].strip() in ("[", "{")
    return not opens_container and (source.suffix in (".jsonl", ".ndjson") or len(whole) > max(len(lines) / 2, 1))


def _is_annotated_text(value: Any) -> bool:
    """spaCy's (text, annotations)."""
    return isinstance(value, list | tuple) and [type(part) for part in value] == [str, dict]


def _is_tagged_words(value: Any) -> bool:
    pairs = value if isinstance(value, list | tuple) else ()
    is_pairs = bool(pairs) and all(
        isinstance(pair, list | tuple) and len(pair) > 1 and isinstance(pair[0], str) for pair in pairs
    )
    is_flat = is_pairs and not any(isinstance(pair[-1], list | dict) for pair in pairs)
    return is_flat and not any(is_prose([str(pair[end]) for pair in pairs]) for end in (0, -1))


def _is_by_column(value: dict[str, Any]) -> bool:
    if not value or not all(isinstance(column, dict) for column in value.values()):
        return False
    return bool(names.find(value, names.WORD_LISTS)) or all("".join(column).isdecimal() for column in value.values())


def _in_object(source: Source, line: int, value: dict[str, Any]) -> Iterable[Any]:
    """The records of a file that is one object: itself, those in a wrapper, or the rows of its columns."""
    header, rows = value.get("columns"), value.get("data")
    if any(isinstance(value.get(key), str) for key in names.TEXT) or value.keys() >= {"sentences", "ner"}:
        return [value]
    if (
        isinstance(header, list)
        and isinstance(rows, list)
        and all(isinstance(row, list) and len(row) == len(header) for row in rows)
    ):
        return (dict(zip(map(str, header), row, strict=True)) for row in rows)  # pandas, with orient="split".
    if _is_by_column(value):
        # pandas' default: for each column, its cells by row name.
        return ({key: column.get(row) for key, column in value.items()} for row in next(iter(value.values())))
    lists = {key: column for key, column in value.items() if isinstance(column, list) and column}
    words = names.find((key for key in lists if not isinstance(lists[key][0], dict)), names.WORD_LISTS)
    wrapped = [key for key in lists if isinstance(lists[key][0], dict | list) and key != "paragraphs"]
    wrapped = wrapped or [key for key in lists if is_prose([cell for cell in lists[key] if isinstance(cell, str)])]
    has_prose = any(isinstance(cell, str) and is_prose([cell]) for cell in value.values())
    if has_prose and not (len(wrapped) == 1 and names.find(wrapped, _WRAPPERS)):
        return [value]
    if words and (isinstance(lists[words][0], list) or words == "text") and len({*map(len, lists.values())}) == 1:
        read, records = list(lists), [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    elif (
        not words
        and len(wrapped) == 1
        and not isinstance(rows, dict)
        and not names.find(wrapped, ("entities", "spans"))
    ):
        read, records = wrapped, lists[wrapped[0]]
    else:
        return [value]
    if source.options.ignore_labels and (others := [key for key in value if key not in read]):
        source.report(
            "fields around the records", line, f"only {', '.join(read)} is read, and not {', '.join(others)}."
        )
    return records


def json_records(source: Source) -> tuple[str, Records]:
    """The format, and the values that are records."""
    is_lines = source.options.format == "jsonl" or _has_record_per_line(source)
    values: Iterable[tuple[int, Any]] = line_values(source) if is_lines else list(file_values(source))
    if isinstance(values, list) and len(values) == 1 and isinstance(values[0][1], dict):
        line = values[0][0]
        return "json", ((line, record) for record in _in_object(source, *values[0]))

    def records_in(value: Any) -> Iterable[Any]:
        is_array = isinstance(value, list) and not (_is_annotated_text(value) or _is_tagged_words(value))
        return value if is_array else [value]

    return "jsonl" if is_lines else "json", ((line, record) for line, value in values for record in records_in(value))


def _with_plain_spans(record: dict[str, Any]) -> dict[str, Any]:
    plain = dict(record)
    for key, value in record.items():
        with suppress(KeyError, TypeError, ValueError, AttributeError, IndexError):  # It has another shape.
            if isinstance(value, dict) and value.keys() == {"entities"}:  # spaCy's annotations, in a table's cell.
                plain[key] = value["entities"]
            elif key == "label" and isinstance(value, dict):  # CLUENER: by type and by name, with inclusive ends.
                plain[key] = [
                    {"start": start, "end": last + 1, "label": label, "text": name}
                    for label, mentions in value.items()
                    for name, places in mentions.items()
                    for start, last in places
                ]
            elif (
                isinstance(value, list)
                and value
                and all(len(span) == 4 and record["text"][span[0] : span[1]] == span[2] for span in value)
            ):
                plain[key] = [[start, end, label] for start, end, _, label in value]
            elif key == "spans" and any("start" not in span for span in value):  # Prodigy, by token.
                tokens = record["tokens"]
                edges = [(tokens[span["token_start"]]["start"], tokens[span["token_end"]]["end"]) for span in value]
                plain[key] = [
                    {"start": start, "end": end} | span for (start, end), span in zip(edges, value, strict=True)
                ]
    return plain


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


def as_objects(source: Source, records: Records) -> Iterator[tuple[int, Any]]:
    for line, record in records:
        if isinstance(record, str):
            yield line, {"text": record}
        elif _is_annotated_text(record):
            yield line, {"text": record[0], **record[1]}
        elif _is_tagged_words(record):
            yield line, {"tokens": [pair[0] for pair in record], "tags": [pair[-1] for pair in record]}
        elif isinstance(record, dict) and record.get("paragraphs") and "text" not in record:
            yield from ((line, sentence) for sentence in _sentences_of(line, record))
        else:
            yield (
                line,
                _with_plain_spans(record) if isinstance(record, dict) and not source.options.ignore_labels else record,
            )
