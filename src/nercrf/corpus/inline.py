"""Files with a sentence on each line, and each word's tag after a slash or a bar, as WikiNER has."""

import re
from collections.abc import Iterator
from typing import Any

from nercrf.core.errors import excerpt
from nercrf.corpus.source import Source

_TAGGED_WORD = re.compile(r"(\S+?)(?:\|\S+\||\||/)(O|[BIESLUM]-[^\s|/]+)")


def has_inline_tags(source: Source) -> bool:
    lines = [cells for _, line in source.head[:200] if (cells := line.split())]
    cells = [cell for line in lines for cell in line]
    return len(cells) > 2 * len(lines) and sum(bool(_TAGGED_WORD.fullmatch(cell)) for cell in cells) > 0.9 * len(cells)


def inline_records(source: Source) -> Iterator[tuple[int, Any]]:
    for number, line in source.lines():
        matches = {cell: _TAGGED_WORD.fullmatch(cell) for cell in line.split()}
        if odd := [cell for cell, match in matches.items() if not match]:
            yield number, source.error(f"{excerpt(odd[0])} is not a word with its tag, such as Ada/B-PER.", number)
        elif found := [match for cell in line.split() if (match := matches[cell])]:
            yield number, {"tokens": [match[1] for match in found], "tags": [match[2] for match in found]}
