"""A table inside text is a table: the rows of an SQL statement, of Markdown, or of pasted cells."""

import re
from collections.abc import Iterator, Sequence

from nercrf.privacy.recognizers.fields import Found, value_under
from nercrf.text.cues import PERSON, is_known_heading, kind_of

_TABLE = r"""[`"\[]?(?P<table>\w+)[`"\]]?\s*"""
_CREATE = re.compile(rf"TABLE (?:IF NOT EXISTS )?(?:\w+\.)?{_TABLE}\((?P<columns>[^;]{{1,20000}}+)", re.IGNORECASE)
_INSERT = re.compile(rf"INTO (?:\w+\.)?{_TABLE}(?:\((?P<columns>[^()]{{1,4000}})\)\s*)?VALUES?\s*(?=\()", re.IGNORECASE)
_COPY = re.compile(r"\((?P<columns>[^()]{1,4000})\) FROM stdin;\r?\n")
_SQL_STRING = r"[NE]?'((?:[^'\\]|''|\\.)*+)'|\"([^\"]*+)\""
_SQL_VALUE = re.compile(rf"\s*+(?:{_SQL_STRING}|((?:[^,()']|\((?:[^()']|'[^']*+')*+\))*+))[^,()]*+([,)])")
_NEXT_ROW = re.compile(r"(?:[\s,]|--[^\n]*+)*+\(")
_SEPARATORS = "|\t;,"
_POSSIBLE_HEADER = re.compile(r"(?m)^(?=[^\n]{3,400}\n)[^\n|\t;,]{0,40}(?:[|\t;,][^\n|\t;,]{0,40})++\n")
_NAME_AND_VALUE = re.compile(r"(?m)^\| *+([^|\n]{1,40}+)\| *+([^|\n]{1,200}+)\| *+\r?$")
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


def _cells(line: str, separator: str) -> list[tuple[int, str]]:
    """Each after its offset."""
    mark = re.escape(separator)
    pattern = rf'(?:^|(?<={mark})(?<!\\.)) *+(?:"([^"]*+)"|((?:\\.|[^{mark}\r\n])*+))'
    return [
        (cell.start(cell.lastindex or 0), cell[cell.lastindex or 0].rstrip()) for cell in re.finditer(pattern, line)
    ]


def _is_header(names: Sequence[str], separator: str) -> bool:
    """A line of prose has commas too."""
    least = 2 if separator in ",;" else 1
    is_short = all(len(name.split()) <= 4 and ":" not in name for name in names)
    return len(names) > 1 and is_short and any(map(kind_of, names)) and sum(map(is_known_heading, names)) >= least


def _rows(text: str, position: int, width: int, separator: str) -> Iterator[tuple[int, list[tuple[int, str]]]]:
    """Where each ends, and its cells. Markdown lets a row be short."""
    for line in _LINE.finditer(text, position):
        cells = _cells(line[0], separator)
        if line[0].strip() and not line[0].strip("-+=|: \r\n"):  # A ruler.
            continue
        if len(cells) != width and not line[0].startswith("|"):
            return
        yield line.end(), [(line.start() + start, value) for start, value in cells]


def _values_in_row(text: str, headings: Sequence[str], cells: Sequence[tuple[int, str]]) -> Iterator[Found]:
    """A table of parameters has a column called Name too, with identifiers in it."""
    for heading, (start, value) in zip(headings, cells, strict=False):
        if not (kind_of(heading) == PERSON and value.islower() and " " not in value):
            yield from value_under(heading, text, start, value)


def _row_values(text: str) -> Iterator[Found]:
    position = 0
    while header := _POSSIBLE_HEADER.search(text, position):
        separator = next(mark for mark in _SEPARATORS if mark in header[0])
        headings, position = [name for _, name in _cells(header[0], separator)], header.end()
        for end, cells in _rows(text, position, len(headings), separator) if _is_header(headings, separator) else ():
            yield from _values_in_row(text, headings, cells)
            position = end


def _copied_values(text: str) -> Iterator[Found]:
    for statement in _COPY.finditer(text):
        headings = _column_names(statement["columns"])
        for _, cells in _rows(text, statement.end(), len(headings), "\t"):
            yield from _values_in_row(text, headings, cells)


def _values_beside_names(text: str) -> Iterator[Found]:
    """Of a form that is laid out in two columns. Over a ruler, the two are a header."""
    for row in _NAME_AND_VALUE.finditer(text):
        if not (kind_of(row[2]) or text[row.end() : row.end() + 6].lstrip("\n|: ").startswith("--")):
            yield from _values_in_row(text, [row[1]], [(row.start(2), row[2].rstrip())])


def table_values(text: str) -> Iterator[Found]:
    if "(" in text and ("VALUE" in text or "alues" in text):
        yield from _inserted_values(text)
    if "FROM stdin" in text:
        yield from _copied_values(text)
    if "|" in text:
        yield from _values_beside_names(text)
    if "\n" in text:
        yield from _row_values(text)
