"""WebAnno TSV 3, as INCEpTION writes it: a row for each word, with a column for each feature of each layer."""

import re
from collections.abc import Iterator

from nercrf.core.document import Document, Offsets
from nercrf.core.errors import excerpt
from nercrf.core.span import Span
from nercrf.corpus.formats.spans import UTF16, WrittenSpan, in_code_points
from nercrf.corpus.layout import Layout
from nercrf.corpus.source import Source

SIGNATURE = "#FORMAT=WebAnno TSV 3"
_ROW = re.compile(r"(\d+)-\d+(\.\d+)?\t(\d+)-(\d+)\t([^\t]+)")
_STACKED = re.compile(r"((?:\\.|[^|\[\\])+)(?:\[(\d+)\])?")
_WIDEST_GAP = 100  # Only blanks stand between words.


def _unescaped(value: str) -> str:
    return re.sub(r"\\(.)", lambda match: {"t": "\t", "n": "\n", "r": "\r"}.get(match[1], match[1]), value)


def read(source: Source, layout: Layout) -> Iterator[Document]:
    assert layout.columns is not None
    column, parts, starts, lines = layout.columns.tag, list[str](), list[int](), list[int]()
    words: list[Offsets] = []
    spans: dict[object, Span] = {}
    sentence, origin, reach, length = "", 0, 0, 0
    for number, line in source.lines():
        if words and line.startswith(SIGNATURE):
            raise source.error("a second document starts here. Keep each in a file of its own.", number)
        if not line.strip() or line.startswith("#"):
            continue
        row, cells = _ROW.match(line), line.rstrip("\r\n").split("\t")
        if not row or len(cells) <= (column or 0) or (row[2] and not words):
            raise source.error(f"{excerpt(line.strip())} is not a row of an id, offsets, a word and labels.", number)
        first, stop = int(row[3]), int(row[4])
        if row[2]:  # A part of the word above.
            (part,) = in_code_points(parts[-1], [WrittenSpan(first - origin, stop - origin, "")], UTF16)
            start, end = words[-1][0] + part.start, words[-1][0] + part.end
        else:
            gap = " " * min(first - reach, _WIDEST_GAP)
            if row[1] != sentence:
                starts.append(len(words))
                gap = f"\n{gap[1:]}" if words else gap
            parts += [gap, _unescaped(row[5])]
            start, end = length + len(gap), length + len(gap) + len(parts[-1])
            sentence, origin, reach, length = row[1], first, stop, end
            words.append((start, end))
            lines.append(number)
        for label, name in _STACKED.findall(cells[column]) if column and cells[column] != "_" else ():
            key = name or (number, label)
            spans[key] = Span(spans[key].start if key in spans else start, end, label)
    for span in (span for span in spans.values() if span.label == "*"):
        source.report("spans with no label", 0, f"the span ({span.start}, {span.end}) has no label, so it is unknown.")
    yield Document(
        "".join(parts),
        [Span(span.start, span.end, _unescaped(span.label)) for span in spans.values() if span.label != "*"],
        words,
        starts,
        tokenized=True,
        unlabelled=[(span.start, span.end) for span in spans.values() if span.label == "*"],
        annotated_types=None if column else frozenset(),
        source=source.name,
        line=lines[0] if lines else 0,
        word_lines=lines,
    )
