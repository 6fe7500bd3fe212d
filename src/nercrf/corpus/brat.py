"""brat's standoff format: a .ann file of spans beside a .txt file."""

import re

from nercrf.core.document import Document
from nercrf.core.errors import excerpt
from nercrf.corpus.offsets import OffsetReader, WrittenSpan
from nercrf.corpus.source import Source

_SPAN = re.compile(r"T\S*\s+(\S+)\s+(\d+)\s((?:\d+;\d+ )*)(\d+)(?:\s(.*))?")
_OTHER_ANNOTATION = re.compile(r"[REAMN#*]\S*\s")


def read_brat(given: Source) -> Document:
    annotations, text_file = (
        Source(given.path.with_suffix(suffix), given.options, given.findings) for suffix in (".ann", ".txt")
    )
    if not text_file.path.is_file():
        raise annotations.error(f"brat keeps the text in {text_file.path.name}, which is not beside this file.")
    written = []
    for number, line in annotations.lines():
        if match := _SPAN.fullmatch(line.strip()):
            label, start, gaps, end, quoted = match.groups()
            if gaps:
                annotations.report(
                    "discontinuous spans",
                    number,
                    f"the {label} span has gaps, and is read from its start to its end.",
                )
            written.append(WrittenSpan(int(start), int(end), label, number, None if gaps else quoted))
        elif line.strip() and not _OTHER_ANNOTATION.match(line):
            raise annotations.error(
                f"{excerpt(line.strip())} is not a brat annotation such as 'T1<TAB>PER 0 3<TAB>Ada'.", number
            )
    text = text_file.text()
    return Document(text, OffsetReader(annotations).spans(text, written), source=annotations.name)
