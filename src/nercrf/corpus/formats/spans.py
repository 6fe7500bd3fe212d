"""Spans as files write them, and the units that their offsets count."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from nercrf.core.errors import excerpt
from nercrf.core.span import Span
from nercrf.files.source import Source

CODE_POINTS, UTF16, INCLUSIVE = "code-points", "utf-16", "inclusive"
CRLF, BOM = "CRLF as one", " after the byte-order mark"
OWN_LINE = "line of the file"
"""The key of a span's line, where it has another than its record."""
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_STARTS = (
    "start", "start_offset", "startOffset", "begin", "start_char", "char_start", "begin_offset", "BeginOffset",
    "start_position", "start_idx", "start_pos",
)  # fmt: skip
_ENDS = ("end", "end_offset", "endOffset", "end_char", "char_end", "EndOffset", "end_position", "end_idx", "end_pos")
_LABELS = ("label", "labels", "type", "entity_group", "entity_type", "tag", "entity", "category", "Type")


class WrittenSpan(NamedTuple):
    start: int
    end: int
    label: str | int
    text: str | None = None
    """What the file says that the span holds."""
    score: float = 1.0
    line: int = 0
    """Where it is written, if that is not its record's line."""


def _first(item: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    return next((item[key] for key in keys if item.get(key) is not None), None)


def _whole(value: object) -> int | None:
    """Spreadsheets and some exporters write offsets as 3.0 or "3"."""
    return int(float(str(value))) if re.fullmatch(r"-?\d{1,12}(?:\.0*)?", str(value)) else None


def written_spans(item: object) -> list[WrittenSpan]:
    """One for each of the item's labels; none if it is no span."""
    quoted, score, line = None, None, 0
    if isinstance(item, dict):
        start, end, labels = (_first(item, keys) for keys in (_STARTS, _ENDS, _LABELS))
        quoted, score = _first(item, ("text", "entity_value")), item.get("score")
        line = item.get(OWN_LINE, 0)
        quoted = item.get("entity") if "start_idx" in item and "type" in item else quoted  # CMeEE
        if start is None and isinstance(pair := item.get("pos"), list) and len(pair) == 2:
            start, end = pair
    elif isinstance(item, list | tuple) and len(item) >= 3 and not isinstance(item[0], list | dict):
        start, end, labels = item[:3]
    else:
        return []
    start, end, labels = _whole(start), _whole(end), labels if isinstance(labels, list) else [labels]
    if start is None or end is None or not all(isinstance(label, str | int) and str(label).strip() for label in labels):
        return []
    score = score if isinstance(score, int | float) and 0 <= score <= 1 else 1.0
    return [
        WrittenSpan(start, end, label, quoted if isinstance(quoted, str) else None, score, line) for label in labels
    ]


def _shifted(marks: list[int], direction: int) -> Callable[[int], int]:
    """Offsets that count one more (-1) or one fewer (+1) for the character at each mark."""
    written = [mark - direction * index + 1 for index, mark in enumerate(marks)]
    return lambda offset: offset + direction * bisect_right(written, offset)


def in_code_points(text: str, spans: Iterable[WrittenSpan], unit: str) -> list[WrittenSpan]:
    convert: Callable[[int], int] = int
    if unit.startswith(UTF16):
        convert = _shifted([match.start() for match in _ASTRAL.finditer(text)], -1)
    elif unit.startswith(CRLF):
        convert = _shifted([match.start() for match in re.finditer("\r\n", text)], +1)
    mark, last = int(unit.endswith(BOM)), int(unit == INCLUSIVE)
    return [
        span._replace(start=convert(max(span.start - mark, min(span.start, 0))), end=convert(span.end - mark) + last)
        for span in spans
    ]


def in_utf16(text: str, spans: Iterable[Span]) -> list[tuple[int, int, Span]]:
    """Each span with the offsets that a browser gives it."""
    marks = [match.start() for match in _ASTRAL.finditer(text)]
    return [
        (span.start + bisect_left(marks, span.start), span.end + bisect_left(marks, span.end), span) for span in spans
    ]


def is_quoted(held: str, quoted: str) -> bool:
    held, quoted = ("".join(spelling.replace("\\n", " ").split()).casefold() for spelling in (held, quoted))
    return held == quoted


def placed(
    source: Source, record_line: int, text: str, written: Iterable[WrittenSpan], unit: str = CODE_POINTS
) -> list[Span]:
    """The spans, checked against the text and trimmed."""
    spans = []
    for start, end, label, quoted, score, own_line in in_code_points(text, written, unit):
        line = own_line or record_line
        name, held = f"the {label} span ({start}, {end})", text[start:end]
        if not 0 <= start < end <= len(text):
            raise source.error(
                f"{name} is empty or lies outside the text, which has {len(text)} characters. Offsets count from 0, "
                "end exclusive; --offsets names another way to count.",
                line,
            )
        if quoted is not None and not is_quoted(held, quoted):
            raise source.error(
                f"{name} holds {excerpt(held)}, but the file says {excerpt(quoted)}. Correct one of them; "
                "offsets count from 0, end exclusive.",
                line,
            )
        if held != (trimmed := held.strip()):
            outcome = "is trimmed" if trimmed else "holds nothing else, so it is left out"
            source.report("spans with edge spaces", line, f"{name} has blanks at its edge, and {outcome}.")
            start += len(held) - len(held.lstrip())
        if trimmed and label != "O":
            spans.append(Span(start, start + len(trimmed), str(label).strip(), score))
    return spans


def with_plain_spans(record: dict[str, Any]) -> dict[str, Any]:
    """The record, with spans of rarer shapes rewritten in a usual one."""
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


def span_items(value: object) -> list[object]:
    """spaCy keeps spans in named groups, and DyGIE in a list for each sentence."""
    parts = list(value.values()) if isinstance(value, dict) else value
    is_grouped = isinstance(parts, list) and all(
        isinstance(part, list) and all(isinstance(item, list | tuple | dict) for item in part) for part in parts
    )
    if is_grouped and isinstance(parts, list):
        return [item for part in parts for item in part]
    return list(value) if isinstance(value, list | tuple) else [value]


class Marked(NamedTuple):
    line: int
    text: str
    spans: list[WrittenSpan]


def fits(text: str, span: WrittenSpan) -> bool:
    if not 0 <= span.start < span.end <= len(text):
        return False
    if span.text is not None:
        return is_quoted(text[span.start : span.end], span.text)
    pairs = (text[edge - 1 : edge + 1] for edge in (span.start, span.end) if 0 < edge < len(text))
    cuts = any(pair.isalnum() and pair.isascii() for pair in pairs)
    return not (cuts or text[span.start].isspace() or text[span.end - 1].isspace())


def _refuse_short_ends(source: Source, texts: Sequence[Marked]) -> None:
    spans = [(marked, span) for marked in texts for span in marked.spans]
    mended = [(marked, span) for marked, span in spans if fits(marked.text, span._replace(end=span.end + 1))]
    short = [(marked, span) for marked, span in mended if not fits(marked.text, span)]
    if len(mended) > 0.9 * len(spans) and len(short) > len(spans) / 2 and len(short) > 1:
        marked, span = short[0]
        raise source.error(
            f"every span's end is one short: ({span.start}, {span.end}) holds {marked.text[span.start : span.end]!r}. "
            f"If an end is the last character, pass --offsets {INCLUSIVE}; if this is meant, --offsets {CODE_POINTS}.",
            marked.line,
        )


def offset_unit(source: Source, texts: Sequence[Marked], usual: str, marks: Sequence[str] = ("",)) -> str:
    """What a file's offsets count. Its format's own unit holds, unless another fits the texts better."""
    if source.options.offsets:
        return source.options.offsets
    telling = [marked for marked in texts if marks[1:] or "\r\n" in marked.text or _ASTRAL.search(marked.text)]
    has_quotes = any(span.text is not None for marked in telling for span in marked.spans)
    units = [usual, *(unit + mark for mark in marks for unit in (CODE_POINTS, UTF16, *[CRLF] * has_quotes))]

    def fitting(unit: str) -> int:
        return sum(fits(text, span) for _, text, spans in telling for span in in_code_points(text, spans, unit))

    unit = max(units, key=fitting)
    converted = [line for line, text, spans in telling if in_code_points(text, spans, unit) != spans]
    for line in converted:
        message = f"the offsets count {unit}, and are converted. To overrule: --offsets {CODE_POINTS}."
        source.report("converted offsets", line, message)
    if telling:
        reason = "the format counts so" if unit == usual else "the spans fit the text so"
        source.findings.detect("evidence", f"offsets: {unit}, since {reason}")
    if not converted:
        _refuse_short_ends(source, texts)
    return unit
