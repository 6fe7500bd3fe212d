"""brat's standoff format: a .ann file of spans beside a .txt file."""

import re
from collections.abc import Iterator

from nercrf.core.document import Document
from nercrf.core.errors import excerpt
from nercrf.corpus.formats.spans import WrittenSpan, in_code_points, placed
from nercrf.corpus.layout import Layout
from nercrf.corpus.source import Source

_SPAN = re.compile(r"(T\S*)\s+(\S+)\s+(\d+)\s((?:\d+;\d+ )*)(\d+)(?:\s(.*))?")
_EVENT = re.compile(r"E\S*\s+[^\s:]+:(T\S*)")
_OTHER_ANNOTATION = re.compile(r"[REAMN#*]\S*\s")


def files_of(given: Source) -> tuple[Source, Source]:
    """The annotations and the text."""
    annotations, text = (
        Source(given.path.with_suffix(suffix), given.options, given.findings) for suffix in (".ann", ".txt")
    )
    if not text.path.is_file():
        raise annotations.error(f"brat keeps the text in {text.path.name}, which is not beside this file.")
    return annotations, text


def annotated_spans(annotations: Source) -> dict[tuple[int, str], WrittenSpan]:
    """By line and id. A span with gaps reaches from its start to its end, and has no quoted text."""
    spans, triggers = {}, set()
    for number, line in annotations.lines():
        if match := _SPAN.fullmatch(line.strip()):
            name, label, start, gaps, end, quoted = match.groups()
            spans[number, name] = WrittenSpan(int(start), int(end), label, None if gaps else quoted)
            if gaps:
                message = f"the {label} span has gaps, and is read from its start to its end."
                annotations.report("discontinuous spans", number, message)
        elif (event := _EVENT.match(line)) and annotations.options.edition > 1:
            triggers.add(event[1])
            annotations.report("event triggers", number, f"{event[1]} is the trigger of an event, and so no entity.")
        elif line.strip() and not _OTHER_ANNOTATION.match(line):
            message = f"{excerpt(line.strip())} is not a brat annotation such as 'T1<TAB>PER 0 3<TAB>Ada'."
            raise annotations.error(message, number)
    return {place: span for place, span in spans.items() if place[1] not in triggers}


def read(given: Source, layout: Layout) -> Iterator[Document]:
    annotations, text_file = files_of(given)
    text, written = text_file.text(), annotated_spans(annotations)
    converted = in_code_points(text, written.values(), layout.offsets)
    places = {
        span: place
        for place, own in zip(written, converted, strict=True)
        for span in placed(annotations, place[0], text, [own])
    }
    yield Document(
        text,
        list(places),
        source=annotations.name,
        line=1,
        text_source=text_file.name,
        span_places={span.key: place for span, place in places.items()},
    )
