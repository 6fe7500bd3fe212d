"""What the offsets of spans count. The format's own unit holds unless another fits the text better."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from nercrf.corpus.formats import brat
from nercrf.corpus.formats.spans import BOM, CRLF, INCLUSIVE, UTF16, WrittenSpan, in_code_points, is_quoted
from nercrf.corpus.layout import Layout
from nercrf.corpus.source import Source

CODE_POINTS = "code-points"


class Marked(NamedTuple):
    """A text with its spans, and its record's index and line."""

    number: int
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


def _fitting(marked: Marked, unit: str) -> int:
    return sum(fits(marked.text, span) for span in in_code_points(marked.text, marked.spans, unit))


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


def with_offsets(
    source: Source, layout: Layout, texts: Sequence[Marked], usual: str, more: Sequence[str] = ()
) -> Layout:
    if source.options.offsets:
        return replace(layout, offsets=source.options.offsets)
    counts = {}
    for marked in texts:
        has_quotes = any(span.text is not None for span in marked.spans)
        units = [CODE_POINTS, UTF16, *([CRLF] if has_quotes and "\r\n" in marked.text else ())]
        if (not marked.text.isascii() and max(marked.text) > "\uffff") or CRLF in units or more:
            counts[marked.number] = {
                unit + mark: _fitting(marked, unit + mark) for mark in ("", *more) for unit in units
            }
    totals = {unit: sum(fitting[unit] for fitting in counts.values()) for unit in (CODE_POINTS, UTF16)}
    unit = max(totals, key=lambda unit: (totals[unit], unit == usual))
    chosen = {
        number: max(fitting, key=lambda other: (fitting[other], other == unit)) for number, fitting in counts.items()
    }
    converted = [
        marked
        for marked in texts
        if in_code_points(marked.text, marked.spans, chosen.get(marked.number, CODE_POINTS)) != marked.spans
    ]
    for marked in converted:
        message = f"the offsets count {chosen[marked.number]}, and are converted. To overrule: --offsets {CODE_POINTS}."
        source.report("converted offsets", marked.line, message)
    if source.options.edition > 1 and not converted:
        _refuse_short_ends(source, texts)
    reason = "the spans fit the text so" if totals[CODE_POINTS] != totals[UTF16] else "the format counts so"
    evidence = {"offsets": f"{unit}, since {reason}"} if counts else {}
    others = {number: other_unit for number, other_unit in chosen.items() if other_unit != unit}
    return replace(layout, offsets=unit, other_offsets=others, evidence={**layout.evidence, **evidence})


def brat_layout(given: Source) -> Layout:
    annotations, text_file = brat.files_of(given.silenced())
    text, spans = text_file.text(), list(brat.annotated_spans(annotations).values())
    marks = [BOM] if text_file.has_byte_order_mark else []
    layout = with_offsets(
        brat.files_of(given)[0], Layout(format="brat"), [Marked(0, 0, text, spans)], CODE_POINTS, marks
    )
    return replace(layout, offsets=layout.other_offsets.get(0, layout.offsets), other_offsets={})
