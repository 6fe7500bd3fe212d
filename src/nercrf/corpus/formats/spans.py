"""Spans as files write them, and the units that their offsets count."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from nercrf.core.errors import excerpt
from nercrf.core.span import Span
from nercrf.corpus.source import Source

UTF16, CRLF, BOM, INCLUSIVE = "utf-16", "CRLF as one", " after the byte-order mark", "inclusive"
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


def _first(item: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    return next((item[key] for key in keys if item.get(key) is not None), None)


def _whole(value: object) -> int | None:
    """Spreadsheets and some exporters write offsets as 3.0 or "3"."""
    return int(float(str(value))) if re.fullmatch(r"-?\d{1,12}(?:\.0*)?", str(value)) else None


def written_spans(item: object) -> list[WrittenSpan]:
    """One for each of the item's labels; none if it is no span."""
    quoted = score = None
    if isinstance(item, dict):
        start, end, labels = (_first(item, keys) for keys in (_STARTS, _ENDS, _LABELS))
        quoted, score = _first(item, ("text", "entity_value")), item.get("score")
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
    return [WrittenSpan(start, end, label, quoted if isinstance(quoted, str) else None, score) for label in labels]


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
    source: Source, line: int, text: str, written: Iterable[WrittenSpan], unit: str = "code-points"
) -> list[Span]:
    """The spans, checked against the text and trimmed."""
    spans = []
    for start, end, label, quoted, score in in_code_points(text, written, unit):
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
