"""PubTator: a title, an abstract, and a line for each mention. Offsets count through both, with a space between."""

import re
from collections.abc import Iterator
from itertools import groupby

from nercrf.core.document import Document
from nercrf.core.errors import excerpt
from nercrf.core.span import Span
from nercrf.corpus.formats.spans import WrittenSpan, placed
from nercrf.files.source import Source

PASSAGE = re.compile(r"([^\s|]+)\|([ta])\|(.*)")
_MENTION = re.compile(r"[^\t]+\t(\d+)\t(\d+)\t([^\t]*)\t([^\t]+).*")
_RELATION = re.compile(r"[^\t]+\t[^\t\d][^\t]*\t[^\t]+\t.+")


def looks_like(source: Source) -> str | None:
    first, second, *_ = [*source.first_lines.strip().splitlines(), "", ""]
    title = PASSAGE.fullmatch(first)
    is_titled = title and title[2] == "t" and second.startswith((f"{title[1]}|a|", f"{title[1]}\t"))
    return "it starts with a title that has an id" if is_titled else None


def read(source: Source) -> Iterator[Document]:
    lines = ((number, line.rstrip("\r\n")) for number, line in source.lines() if line.strip())
    for name, group in groupby(lines, key=lambda numbered: re.split(r"[|\t]", numbered[1])[0]):
        rows = list(group)
        text = " ".join(match[3] for _, line in rows if (match := PASSAGE.fullmatch(line)))
        places: dict[Span, tuple[int, str]] = {}
        for number, line in rows:
            if match := _MENTION.fullmatch(line):
                written = WrittenSpan(int(match[1]), int(match[2]), match[4], match[3])
                places |= dict.fromkeys(placed(source, number, text, [written]), (number, ""))
            elif not (PASSAGE.fullmatch(line) or _RELATION.fullmatch(line)):
                raise source.error(f"{excerpt(line)} is no PubTator title, abstract, mention or relation.", number)
        lines_of = {span.key: place for span, place in places.items()}
        yield Document(
            text, list(places), source=source.name, line=rows[0][0], fields={"id": name}, span_places=lines_of
        )


read_text = read
