"""Turning spans as a file writes them into spans of its text."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import NamedTuple

from nercrf.core.document import Span
from nercrf.core.errors import excerpt
from nercrf.corpus.source import Source

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


class WrittenSpan(NamedTuple):
    start: int
    end: int
    label: str
    line: int
    text: str | None = None
    """What the file says that the span holds."""
    score: float = 1.0


def _shifted(marks: list[int], direction: int) -> Callable[[int], int]:
    """Offsets that count one more (-1) or one fewer (+1) for the character at each mark."""
    written = [mark - direction * index + 1 for index, mark in enumerate(marks)]
    return lambda offset: offset + direction * bisect_right(written, offset)


def _plain(text: str) -> str:
    return "".join(text.replace("\\n", " ").split()).casefold()


def fits_words(text: str, start: int, end: int, quoted: str | None) -> bool:
    if not 0 <= start < end <= len(text):
        return False
    if quoted is not None:
        return _plain(text[start:end]) == _plain(quoted)
    cuts = any(
        edge > 0 and len(pair := text[edge - 1 : edge + 1]) == 2 and pair.isalnum() and pair.isascii()
        for edge in (start, end)
    )
    return not (cuts or text[start].isspace() or text[end - 1].isspace())


class OffsetReader:
    """Browsers count UTF-16 units, and some tools count CRLF as one character. Code points hold unless they misfit."""

    def __init__(self, source: Source) -> None:
        self._source, self._unit = source, "code-points"

    def _conversion(self, text: str, spans: Sequence[WrittenSpan]) -> Callable[[int], int]:
        conversions: dict[str, Callable[[int], int]] = {"code-points": int}
        if not text.isascii() and (astral := [match.start() for match in _ASTRAL.finditer(text)]):
            conversions["utf-16"] = _shifted(astral, -1)
        if self._source.options.offsets:
            return conversions.get(self._source.options.offsets, int)
        if "\r\n" in text and any(span.text is not None for span in spans):
            conversions["CRLF as one"] = _shifted([match.start() for match in re.finditer("\r\n", text)], +1)
        if len(conversions) == 1:
            return int
        fits = {
            unit: sum(fits_words(text, convert(span.start), convert(span.end), span.text) for span in spans)
            for unit, convert in conversions.items()
        }
        unit = max(fits, key=lambda unit: (fits[unit], unit == self._unit))
        if fits[unit] > fits["code-points"]:
            self._unit = unit
            message = f"the offsets fit the text only if they count {unit}, and are converted. To overrule: --offsets."
            self._source.report("converted offsets", spans[0].line, message)
        return conversions[unit]

    def spans(self, text: str, written: Sequence[WrittenSpan]) -> list[Span]:
        convert, spans = self._conversion(text, written), []
        for span in written:
            start, end = convert(span.start), convert(span.end)
            name = f"the {span.label} span ({span.start}, {span.end})"
            if not 0 <= start < end <= len(text):
                raise self._source.error(
                    f"{name} is empty or lies outside the text, which has {len(text)} characters. Offsets count "
                    "from 0, end exclusive; if they count UTF-16 units, pass --offsets utf-16.",
                    span.line,
                )
            held = text[start:end]
            if span.text is not None and _plain(held) != _plain(span.text):
                raise self._source.error(
                    f"{name} holds {excerpt(held)}, but the file says {excerpt(span.text)}. Correct one of them; "
                    "offsets count from 0, end exclusive.",
                    span.line,
                )
            if held != (trimmed := held.strip()):
                outcome = "is trimmed" if trimmed else "holds nothing else, so it is left out"
                self._source.report(
                    "spans with edge spaces", span.line, f"{name} has blanks at its edge, and {outcome}."
                )
                start += len(held) - len(held.lstrip())
            if trimmed:
                spans.append(Span(start, start + len(trimmed), span.label, span.score))
        return spans
