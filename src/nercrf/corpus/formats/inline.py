"""Files with a sentence on each line, and each word's tag after a slash or a bar, as WikiNER has."""

import re

from nercrf.core.errors import excerpt
from nercrf.files.json_values import Records
from nercrf.files.source import Source

TAGGED_WORD = re.compile(r"(\S+?)(?:\|\S+\||\||/)(O|[BIESLUM]-[^\s|/]+)")


def looks_like(source: Source) -> bool:
    if source.options.format not in (None, "conll"):
        return False
    lines = [cells for _, line in source.head[:200] if (cells := line.split())]
    tagged = [TAGGED_WORD.fullmatch(cell) for line in lines for cell in line]
    return len(tagged) > 2 * len(lines) and sum(map(bool, tagged)) > 0.9 * len(tagged)


def records(source: Source) -> Records:
    for number, line in source.lines():
        matches = {cell: TAGGED_WORD.fullmatch(cell) for cell in line.split()}
        if odd := [cell for cell, match in matches.items() if not match]:
            yield number, source.error(f"{excerpt(odd[0])} is not a word with its tag, such as Ada/B-PER.", number)
        elif found := [match for cell in line.split() if (match := matches[cell])]:
            yield number, {"tokens": [match[1] for match in found], "tags": [match[2] for match in found]}
