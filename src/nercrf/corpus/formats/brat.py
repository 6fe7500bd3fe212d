"""brat's standoff format: a .ann file of spans beside a .txt file."""

import re
from collections.abc import Iterator

from nercrf.core.document import Document
from nercrf.core.errors import excerpt
from nercrf.corpus.formats.spans import BOM, CODE_POINTS, Marked, WrittenSpan, in_code_points, offset_unit, placed
from nercrf.files.source import Source

_SPAN = re.compile(r"(T\S*)\s+(\S+)\s+(\d+)\s((?:\d+;\d+ )*)(\d+)(?:\s(.*))?")
_EVENT = re.compile(r"E\S*\s+[^\s:]+:(T\S*)")
_OTHER_ANNOTATION = re.compile(r"[REAMN#*]\S*\s")


def looks_like(source: Source) -> str | None:
    is_paired = source.suffix == ".txt" and source.path.with_suffix(".ann").is_file()
    return "it is a .ann file, or beside one" if source.suffix == ".ann" or is_paired else None


def _text_file(given: Source) -> Source:
    if not (path := given.path.with_suffix(".txt")).is_file():
        raise given.error(f"brat keeps the text in {path.name}, which is not beside this file.")
    return Source(path, given.options, given.findings)


def _annotated_spans(annotations: Source) -> dict[tuple[int, str], WrittenSpan]:
    """By line and id. A span with gaps reaches from its start to its end, and has no quoted text."""
    spans, triggers = {}, set()
    for number, line in annotations.lines():
        if match := _SPAN.fullmatch(line.strip()):
            name, label, start, gaps, end, quoted = match.groups()
            spans[number, name] = WrittenSpan(int(start), int(end), label, None if gaps else quoted)
            if gaps:
                message = f"the {label} span has gaps, and is read from its start to its end."
                annotations.report("discontinuous spans", number, message)
        elif event := _EVENT.match(line):
            triggers.add(event[1])
            annotations.report("event triggers", number, f"{event[1]} is the trigger of an event, and so no entity.")
        elif line.strip() and not _OTHER_ANNOTATION.match(line):
            message = f"{excerpt(line.strip())} is not a brat annotation such as 'T1<TAB>PER 0 3<TAB>Ada'."
            raise annotations.error(message, number)
    return {place: span for place, span in spans.items() if place[1] not in triggers}


def read_text(source: Source) -> Iterator[Document]:
    text_file = _text_file(source)
    yield Document(text_file.text(), source=text_file.name, line=1, text_source=text_file.name)


def read(source: Source) -> Iterator[Document]:
    text_file, annotations = (
        _text_file(source),
        Source(source.path.with_suffix(".ann"), source.options, source.findings),
    )
    text, written = text_file.text(), _annotated_spans(annotations)
    marks = ["", BOM] if text_file.has_byte_order_mark else [""]
    unit = offset_unit(annotations, [Marked(0, text, list(written.values()))], CODE_POINTS, marks)
    places = {
        span: place
        for place, converted in zip(written, in_code_points(text, written.values(), unit), strict=True)
        for span in placed(annotations, place[0], text, [converted])
    }
    span_places = {span.key: place for span, place in places.items()}
    yield Document(text, places, source=annotations.name, line=1, text_source=text_file.name, span_places=span_places)
