"""WebAnno TSV 3, as INCEpTION writes it: a row for each word, with a column for each feature of each layer."""

import re
from collections.abc import Iterator

from nercrf.core.coverage import BLANK, WHOLE
from nercrf.core.document import Document
from nercrf.core.errors import excerpt
from nercrf.core.span import Offsets, Span
from nercrf.corpus.formats.column_jobs import named_column
from nercrf.corpus.formats.spans import UTF16, WrittenSpan, in_code_points
from nercrf.files import names
from nercrf.files.source import Source
from nercrf.files.tables import Table

SIGNATURE = "#FORMAT=WebAnno TSV 3"
_ROW = re.compile(r"(\d+)-\d+(\.\d+)?\t(\d+)-(\d+)\t([^\t]+)")
_STACKED = re.compile(r"((?:\\.|[^|\[\\])+)(?:\[(\d+)\])?")
_GRAMMAR = re.compile(r"\.api\.(?:lexmorph|segmentation|syntax|transform)\.")
_LABEL_FEATURES = ("value", "label", "type")
_WIDEST_GAP = 100  # Only blanks stand between words.


def _unescaped(value: str) -> str:
    return re.sub(r"\\(.)", lambda match: {"t": "\t", "n": "\n", "r": "\r"}.get(match[1], match[1]), value)


def looks_like(source: Source) -> str | None:
    return "its first line says so" if source.first_lines.lstrip().startswith(SIGNATURE) else None


def _entity_column(source: Source) -> int | None:
    """After the id, the offsets and the word comes a column for each feature of each layer of spans."""
    layers = [line.strip().split("|") for _, line in source.head if line.startswith("#T_SP=")]
    features = [(layer[0], feature) for layer in layers for feature in layer[1:] or [""]]
    header = ["", "", "", *(f"{layer.rpartition('.')[2]}.{feature}" for layer, feature in features)]
    tag = named_column(source, Table(separator="\t", header=header, width=len(header)), "tag", ("namedentityvalue",))
    found = [column for column, (layer, _) in enumerate(features, 3) if not _GRAMMAR.search(layer)]
    if tag is None:
        found = [column for column in found if names.find([features[column - 3][1]], _LABEL_FEATURES)] or found
        if len(found) > 1:
            raise source.error(f"choose the labels with --tag-column: {', '.join(header[column] for column in found)}.")
        return next(iter(found), None)
    for other in found if tag >= 3 and source.options.tag_column is None else ():
        if features[other - 3][0] != features[tag - 3][0]:
            source.report("other layers", 0, f"{header[tag]} is read. For the other: --tag-column {header[other]}.")
    return tag


def read(source: Source) -> Iterator[Document]:
    return read_text(source, _entity_column(source))


def read_text(source: Source, column: int | None = None) -> Iterator[Document]:
    parts, starts, lines = list[str](), list[int](), list[int]()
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
        coverage=WHOLE if column else BLANK,
        source=source.name,
        line=lines[0] if lines else 0,
        word_lines=lines,
    )
