"""A table inside text is a table: the rows of an SQL statement, of HTML, of Markdown, or of pasted cells."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from nercrf.core.span import Offsets
from nercrf.files.cells import nearest_columns
from nercrf.redaction.grid import Row, TableReader
from nercrf.redaction.headings import is_known
from nercrf.redaction.recognizers.fields import Found, value_under
from nercrf.text.cues import is_known_heading, is_role, kind_of, spelt_out
from nercrf.text.html_tables import Tag, html_tables

_TABLE = r"""[`"\[]?(?P<table>\w+)[`"\]]?\s*"""
_CREATE = re.compile(rf"TABLE (?:IF NOT EXISTS )?(?:\w+\.)?{_TABLE}\((?P<columns>[^;]{{1,20000}}+)", re.IGNORECASE)
_INSERT = re.compile(rf"INTO (?:\w+\.)?{_TABLE}(?:\((?P<columns>[^()]{{1,4000}})\)\s*)?VALUES?\s*(?=\()", re.IGNORECASE)
_COPY = re.compile(r"\((?P<columns>[^()]{1,4000})\) FROM stdin;\r?\n")
_SQL_STRING = r"[NE]?'((?:[^'\\]|''|\\.)*+)'|\"([^\"]*+)\""
_SQL_VALUE = re.compile(rf"\s*+(?:{_SQL_STRING}|((?:[^,()']|\((?:[^()']|'[^']*+')*+\))*+))[^,()]*+([,)])")
_NEXT_ROW = re.compile(r"(?:[\s,]|--[^\n]*+)*+\(")
_POSSIBLE_HEADER = re.compile(r"(?m)^(?=[^\n]{3,400}\n)[^\n;,]{0,40}(?:[;,][^\n;,]{0,40})++\n")
_LINES_WITH_COLUMNS = {
    "|": re.compile(r"(?m)(?:^\|[^\n]*+\n?(?:\r?\n(?=\|))?)++|(?:^[^\n|]*+\|[^\n]*+\n?|^[-+=: ]++\r?\n){2,}+"),
    # Between two rows there may be an empty one, or one with only its first cell.
    "\t": re.compile(r"(?m)^[ \t]*+[^\t\n]++\t[^\n]*+\n?(?:(?:^[^\t\n]{0,40}+\n)?^[^\t\n]*+\t[^\n]*+\n?)*+"),
}
_ALIGNED_LINE = r"^ *+(?:\S++ ?)++ [^\n]*+\n?"
_ALIGNED_LINES = re.compile(rf"(?m){_ALIGNED_LINE}(?:(?:^[-= \r]++\n|^[^\n]{{0,40}}+\n)??{_ALIGNED_LINE})++")
_BOX_LINE = re.compile("[\u2500-\u257f]")
_IDENTIFIER = re.compile(r"`.*`|[a-z]\S*|\w+_\w+")
_ALIGNED_CELL = re.compile(r"\S++(?: \S++)*+")
_LABELLED_LINE = re.compile(r"(?m)^([^\W\d][\w ]{1,30})([;,])(?=\S)")
_LINE = re.compile(r"[^\n]*+\n?")
_RULER = re.compile(r"[+|:\s]*+[-=][-+=|:\s]*+")


class _Cell(NamedTuple):
    """`text` lacks any markup that lies between the offsets."""

    start: int
    end: int
    text: str


_Cells = Mapping[int, _Cell]
"""Those of one row, by column."""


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
    cells = {}
    for column, cell in enumerate(re.finditer(pattern, line[0])):
        start = line.start() + cell.start(cell.lastindex or 0)
        text = cell[cell.lastindex or 0].rstrip()
        cells[column] = _Cell(start, start + len(text), text)
    return cells


def _lines(text: str, start: int, end: int) -> list[re.Match[str]]:
    """Without rulers."""
    return [line for line in _LINE.finditer(text, start, end) if not _RULER.fullmatch(line[0])]


def _grid(text: str, start: int, end: int, separator: str) -> list[_Cells]:
    return [_cells(line, separator) for line in _lines(text, start, end)]


def _values_in(text: str, grid: Iterable[_Cells], headings: Sequence[str] = ()) -> Iterator[Found]:
    stated = dict(enumerate(headings)) or None
    rows = []
    filled = []
    for number, cells in enumerate(grid, 1):
        if texts := {column: cell.text for column, cell in cells.items() if cell.text}:
            rows.append(Row(number, texts, stated))
            filled.append(cells)
    for cells, meanings in zip(filled, TableReader().meanings(rows) if rows else (), strict=True):
        for column, (above, beside, is_heading) in meanings.items():
            start, end, value = cells[column]
            # A table of parameters has a column called Name too, with identifiers in it.
            is_identifier = spelt_out(beside or above) == "name" and _IDENTIFIER.fullmatch(value)
            if (beside or above) and not (is_heading or is_identifier):
                yield from value_under(beside or above, text, start, text[start:end])


def _html_cell(text: str, runs: Iterable[Offsets]) -> _Cell:
    words = [word for start, end in runs for word in _ALIGNED_CELL.finditer(text, start, end)]
    if not words:
        return _Cell(0, 0, "")
    return _Cell(words[0].start(), words[-1].end(), " ".join(word[0] for word in words))


def html_values(text: str, tags: Iterable[Tag]) -> Iterator[Found]:
    for table in html_tables(tags):
        grid = ({column: _html_cell(text, runs) for column, runs in row.items()} for row in table.rows)
        yield from _values_in(text, grid, ("term", "value") if table.is_of_terms else ())


def _has_headings(texts: Sequence[str]) -> bool:
    """Code and help texts are aligned too, with words such as `name` in small letters."""
    cues = [text for text in texts if kind_of(text) or is_role(text)]
    known = [text for text in texts if text.islower() and is_known(text)]
    return any(text[0].isupper() for text in cues) or (bool(cues) and len(known) > 1)


def _aligned_values(text: str) -> Iterator[Found]:
    """Spaces set the columns apart."""
    for table in _ALIGNED_LINES.finditer(text):
        lines = _lines(text, *table.span())
        rows = [list(_ALIGNED_CELL.finditer(line[0])) for line in lines]
        if not any(_has_headings([cell[0] for cell in row]) for row in rows[:3]):
            continue
        columns = [cell.span() for cell in max(rows, key=len)]
        grid = []
        for line, row in zip(lines, rows, strict=True):
            cells = (_Cell(line.start() + cell.start(), line.start() + cell.end(), cell[0]) for cell in row)
            grid.append(dict(zip(nearest_columns([cell.span() for cell in row], columns), cells, strict=True)))
        yield from _values_in(text, grid)


def _end_of_rows(text: str, start: int, separator: str) -> int:
    """Of the lines from `start` that have as many cells as the first."""
    lines = _LINE.finditer(text, start)
    width = len(_cells(next(lines), separator))
    return next((line.start() for line in lines if len(_cells(line, separator)) != width), len(text))


def _openings_of_csv(text: str) -> Iterator[tuple[int, str]]:
    """A line of prose has commas too, so such a table starts with headings that we know, or with a label."""
    for line in _POSSIBLE_HEADER.finditer(text):
        separator = ";" if ";" in line[0] else ","
        names = [cell.text for cell in _cells(line, separator).values()]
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
    text = _BOX_LINE.sub(lambda line: "|" if line[0] in "│┃║" else "-", text)
    if "(" in text and ("VALUE" in text or "alues" in text):
        yield from _inserted_values(text)
    if "FROM stdin" in text:
        yield from _copied_values(text)
    for separator, lines in _LINES_WITH_COLUMNS.items():
        for table in lines.finditer(text) if separator in text else ():
            yield from _values_in(text, _grid(text, *table.span(), separator))
    if "\n" in text:
        yield from _csv_values(text)
    if "\n" in text and "  " in text:
        yield from _aligned_values(text)
