"""A table inside text is a table: the rows of an SQL statement, of Markdown, or of pasted cells."""

import re
from collections.abc import Iterator, Sequence

from nercrf.privacy.recognizers.fields import Found, value_under
from nercrf.text.cues import is_known_heading, kind_of

_INSERT = re.compile(r"\(([^()]{1,2000})\)\s*VALUES?\s*(?=\()", re.IGNORECASE)
_SQL_STRING = r"[NE]?'((?:[^'\\]|''|\\.)*+)'|\"([^\"]*+)\""
_SQL_VALUE = re.compile(rf"\s*+(?:{_SQL_STRING}|((?:[^,()']|\((?:[^()']|'[^']*+')*+\))*+))[^,()]*+([,)])")
_NEXT_ROW = re.compile(r"\s*+,?\s*+\(")
_SEPARATORS = "|\t;,"
_POSSIBLE_HEADER = re.compile(r"(?m)^(?=[^\n]{3,400}\n)[^\n|\t;,]{0,40}(?:[|\t;,][^\n|\t;,]{0,40})++\n")
_LINE = re.compile(r"[^\n]*+\n?")


def _inserted_values(text: str) -> Iterator[Found]:
    for statement in _INSERT.finditer(text) if "value" in text.lower() else ():
        headings, position = [name.strip(' \r\n\t`"[]') for name in statement[1].split(",")], statement.end()
        while row := _NEXT_ROW.match(text, position):
            position = row.end()
            for heading in headings:
                if not (cell := _SQL_VALUE.match(text, position)):
                    break
                group, position = next(group for group in (1, 2, 3) if cell[group] is not None), cell.end()
                yield from value_under(heading, text, cell.start(group), cell[group].rstrip())


def _cells(line: str, separator: str) -> list[tuple[int, str]]:
    """Each after its offset."""
    pattern = rf'(?:^|(?<={re.escape(separator)})) *+(?:"([^"]*+)"|([^{re.escape(separator)}\r\n]*+))'
    return [
        (cell.start(cell.lastindex or 0), cell[cell.lastindex or 0].rstrip()) for cell in re.finditer(pattern, line)
    ]


def _is_header(names: Sequence[str], separator: str) -> bool:
    """A line of prose has commas too."""
    least = 2 if separator in ",;" else 1
    is_short = all(len(name.split()) <= 4 and ":" not in name for name in names)
    return len(names) > 1 and is_short and any(map(kind_of, names)) and sum(map(is_known_heading, names)) >= least


def _row_values(text: str) -> Iterator[Found]:
    position = 0
    while header := _POSSIBLE_HEADER.search(text, position):
        separator = next(mark for mark in _SEPARATORS if mark in header[0])
        headings, position = [name for _, name in _cells(header[0], separator)], header.end()
        for line in _LINE.finditer(text, position) if _is_header(headings, separator) else ():
            if line[0].strip("-+=|: \r\n") or not line[0].strip():  # Any other is a ruler.
                if len(cells := _cells(line[0], separator)) != len(headings):
                    break
                for heading, (start, value) in zip(headings, cells, strict=True):
                    yield from value_under(heading, text, line.start() + start, value)
            position = line.end()


def table_values(text: str) -> Iterator[Found]:
    if "(" in text:
        yield from _inserted_values(text)
    if "\n" in text:
        yield from _row_values(text)
