"""A table inside text is a table: the rows of an SQL statement, of Markdown, or of pasted cells."""

import re
from collections.abc import Iterator, Sequence

from nercrf.redaction.recognizers.fields import Found, value_under
from nercrf.redaction.tables import Row, TableReader
from nercrf.text.cues import is_known_heading, kind_of, spelt_out

_TABLE = r"""[`"\[]?(?P<table>\w+)[`"\]]?\s*"""
_CREATE = re.compile(rf"TABLE (?:IF NOT EXISTS )?(?:\w+\.)?{_TABLE}\((?P<columns>[^;]{{1,20000}}+)", re.IGNORECASE)
_INSERT = re.compile(rf"INTO (?:\w+\.)?{_TABLE}(?:\((?P<columns>[^()]{{1,4000}})\)\s*)?VALUES?\s*(?=\()", re.IGNORECASE)
_COPY = re.compile(r"\((?P<columns>[^()]{1,4000})\) FROM stdin;\r?\n")
_SQL_STRING = r"[NE]?'((?:[^'\\]|''|\\.)*+)'|\"([^\"]*+)\""
_SQL_VALUE = re.compile(rf"\s*+(?:{_SQL_STRING}|((?:[^,()']|\((?:[^()']|'[^']*+')*+\))*+))[^,()]*+([,)])")
_NEXT_ROW = re.compile(r"(?:[\s,]|--[^\n]*+)*+\(")
_POSSIBLE_HEADER = re.compile(r"(?m)^(?=[^\n]{3,400}\n)[^\n;,]{0,40}(?:[;,][^\n;,]{0,40})++\n")
_LINES_WITH_COLUMNS = {
    "|": re.compile(r"(?m)(?:^\|[^\n]*+\n?)++|(?:^[^\n|]*+\|[^\n]*+\n?|^[-+=: ]++\r?\n){2,}+"),
    "\t": re.compile(r"(?m)^[ \t]*+[^\t\n]++\t[^\n]*+\n?(?:^[^\t\n]*+\t[^\n]*+\n?)*+"),
}
_LABELLED_LINE = re.compile(r"(?m)^([^\W\d][\w ]{1,30})([;,])(?=\S)")
_Cells = list[tuple[int, str]]
"""Each after its offset."""
_LINE = re.compile(r"[^\n]*+\n?")


def _column_names(listed: str) -> list[str]:
    """Of a list in SQL, where each name may have a type after it."""
    entries = re.sub(r"\([^()]*\)", "", listed).split(",")
    return ["".join(re.findall(r"\w+", entry)[:1]) for entry in entries]


def _inserted_values(text: str) -> Iterator[Found]:
    """A dump names the columns only where it creates the table."""
    created = {match["table"]: match["columns"] for match in _CREATE.finditer(text)}
    for statement in _INSERT.finditer(text):
        headings, position = _column_names(statement["columns"] or created.get(statement["table"], "")), statement.end()
        while row := _NEXT_ROW.match(text, position):
            position = row.end()
            for heading in headings:
                if not (cell := _SQL_VALUE.match(text, position)):
                    break
                group, position = next(group for group in (1, 2, 3) if cell[group] is not None), cell.end()
                yield from value_under(heading, text, cell.start(group), cell[group].rstrip())
                if cell[4] == ")":
                    break


def _cells(line: re.Match[str], separator: str) -> _Cells:
    mark = re.escape(separator)
    pattern = rf'(?:^|(?<={mark})(?<!\\.)) *+(?:"([^"]*+)"|((?:\\.|[^{mark}\r\n])*+))'
    cells = re.finditer(pattern, line[0])
    return [(line.start() + cell.start(cell.lastindex or 0), cell[cell.lastindex or 0].rstrip()) for cell in cells]


def _grid(text: str, start: int, end: int, separator: str) -> list[_Cells]:
    lines = _LINE.finditer(text, start, end)
    return [_cells(line, separator) for line in lines if line[0].strip("-+=|: \t\r\n")]  # The others are rulers.


def _values_in(text: str, grid: Sequence[_Cells], headings: Sequence[str] = ()) -> Iterator[Found]:
    filled = [cells for cells in grid if any(value for _, value in cells)]
    stated = dict(enumerate(headings)) or None
    rows = [
        Row(number, {column: value for column, (_, value) in enumerate(cells) if value}, stated)
        for number, cells in enumerate(filled)
    ]
    for cells, meanings in zip(filled, TableReader().meanings(rows) if rows else (), strict=True):
        for column, (above, beside, is_heading) in meanings.items():
            start, value = cells[column]
            # A table of parameters has a column called Name too, with identifiers in it.
            is_identifier = spelt_out(beside or above) == "name" and value.islower() and " " not in value
            if (beside or above) and not (is_heading or is_identifier):
                yield from value_under(beside or above, text, start, value)


def _end_of_rows(text: str, start: int, separator: str) -> int:
    """Of the lines from `start` that have as many cells as the first."""
    lines = _LINE.finditer(text, start)
    width = len(_cells(next(lines), separator))
    return next((line.start() for line in lines if len(_cells(line, separator)) != width), len(text))


def _openings_of_csv(text: str) -> Iterator[tuple[int, str]]:
    """A line of prose has commas too, so such a table starts with headings that we know, or with a label."""
    for line in _POSSIBLE_HEADER.finditer(text):
        separator = ";" if ";" in line[0] else ","
        names = [name for _, name in _cells(line, separator)]
        is_short = all(len(name.split()) <= 4 and ":" not in name for name in names)
        if is_short and any(map(kind_of, names)) and sum(map(is_known_heading, names)) >= 2:
            yield line.start(), separator
    yield from ((line.start(), line[2]) for line in _LABELLED_LINE.finditer(text) if kind_of(line[1]))


def _csv_values(text: str) -> Iterator[Found]:
    end = 0
    for start, separator in sorted(_openings_of_csv(text)):
        if start >= end:
            end = _end_of_rows(text, start, separator)
            yield from _values_in(text, _grid(text, start, end, separator))


def _copied_values(text: str) -> Iterator[Found]:
    for statement in _COPY.finditer(text):
        grid = _grid(text, statement.end(), _end_of_rows(text, statement.end(), "\t"), "\t")
        yield from _values_in(text, grid, _column_names(statement["columns"]))


def table_values(text: str) -> Iterator[Found]:
    if "(" in text and ("VALUE" in text or "alues" in text):
        yield from _inserted_values(text)
    if "FROM stdin" in text:
        yield from _copied_values(text)
    for separator, lines in _LINES_WITH_COLUMNS.items():
        for table in lines.finditer(text) if separator in text else ():
            yield from _values_in(text, _grid(text, *table.span(), separator))
    if "\n" in text:
        yield from _csv_values(text)
