"""Files with a sentence on each line, and each word's tag after a slash or a bar, as WikiNER has."""

import re

from nercrf.core.errors import excerpt
from nercrf.corpus.formats.json_files import Records
from nercrf.corpus.source import Source

TAGGED_WORD = re.compile(r"(\S+?)(?:\|\S+\||\||/)(O|[BIESLUM]-[^\s|/]+)")


def records(source: Source) -> Records:
    for number, line in source.lines():
        matches = {cell: TAGGED_WORD.fullmatch(cell) for cell in line.split()}
        if odd := [cell for cell, match in matches.items() if not match]:
            yield number, source.error(f"{excerpt(odd[0])} is not a word with its tag, such as Ada/B-PER.", number)
        elif found := [match for cell in line.split() if (match := matches[cell])]:
            yield number, {"tokens": [match[1] for match in found], "tags": [match[2] for match in found]}
