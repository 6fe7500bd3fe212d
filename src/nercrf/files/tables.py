"""CSV and TSV as numbered rows and records."""

import ast
import csv
import io
import json
import re
import tokenize
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from nercrf.files.json_values import Records
from nercrf.files.source import MAX_RECORD_CHARACTERS, Source

_BLANKS = re.compile(r"[ \t]+")
_QUOTED = re.compile(r'"(?:[^"]|"")+"')


@dataclass(frozen=True, kw_only=True)
class Table:
    """How lines divide into cells. A separator of one space stands for any run of spaces and tabs."""

    separator: str
    quoted: bool = False
    row_per_line: bool = True
    width: int = 1
    header_line: int = 0
    """The header's last line. A quoted heading may hold line breaks."""
    title_lines: int = 0
    """How many stand above the header."""
    header: Sequence[str] = ()
    unnamed: int = 0
    """The empty cells at the header's end."""
    padded: bool = False
    """A space follows each separator."""
    literals: Sequence[str] = ()
    """The columns whose cells are lists or objects."""

    def cells(self, line: str) -> list[str]:
        line = line.rstrip("\r\n")
        if self.separator == " ":
            return _BLANKS.split(line.strip(" \t"))
        if not self.quoted or '"' not in line:
            return line.split(self.separator)
        if self.separator == "\t":
            return [cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell for cell in line.split("\t")]
        try:
            return next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
        except csv.Error:
            return [line]

    def split(self, line: str) -> list[str]:
        """Without padding, and without empty cells past the width."""
        return self.trimmed([cell.strip(" ") for cell in self.cells(line)])

    def trimmed(self, cells: list[str]) -> list[str]:
        """Without the empty cells past the width, which a separator at the end of each line makes."""
        stop = len(cells)
        while stop > self.width and not cells[stop - 1].strip(" "):
            stop -= 1
        return cells[:stop]


def literal(cell: str) -> object:
    """A list or object as JSON, Python or NumPy writes it, or else the cell itself."""
    if not cell.lstrip().startswith(("[", "{")):
        return cell
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    with suppress(ValueError, SyntaxError, RecursionError, MemoryError, TypeError, tokenize.TokenError):
        tokens = list(tokenize.generate_tokens(io.StringIO(cell.strip()).readline))
        # NumPy prints no commas, and Python would join its neighbouring strings into one.
        comma = "" if any(token.string in (",", ":") for token in tokens) else ","
        values = (tokenize.STRING, tokenize.NUMBER, tokenize.NAME)
        parts = (
            ("None" if token.string == "nan" else token.string) + (comma if token.type in values else "")
            for token in tokens
        )
        return ast.literal_eval("".join(parts))
    return cell


def rows_of(table: Table, lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, list[str] | csv.Error]]:
    """The rows under the header that are not blank, each with its first line. Bad quoting ends them."""
    body, line = (line for number, line in lines if number > table.header_line), table.header_line + 1
    csv.field_size_limit(MAX_RECORD_CHARACTERS)
    reader = csv.reader(body, delimiter=table.separator[0], strict=True, skipinitialspace=table.padded)
    try:
        for row in map(table.cells, body) if table.row_per_line else reader:
            if any(map(str.strip, row)):
                yield line, row
            line = line + 1 if table.row_per_line else table.header_line + reader.line_num + 1
    except csv.Error as error:
        yield line, error


def table_records(source: Source, table: Table) -> Records:
    for line, row in rows_of(table, source.lines()):
        if isinstance(row, csv.Error):
            raise source.error(f"not valid CSV ({row}). Check the quotation marks.", line)
        is_padded_alike = table.unnamed and len(row) == table.width + table.unnamed
        if any(row[table.width :]) and not is_padded_alike:
            message = (
                f"the row has {len(row)} cells and the table {table.width}. Quote cells that hold {table.separator!r}."
            )
            yield line, source.error(message, line)
        else:
            filled = table.trimmed(row)
            header = unique_names([*table.header, *[""] * table.unnamed]) if filled[table.width :] else table.header
            cells = zip(header, filled, strict=False)
            yield line, {name: literal(cell) if name in table.literals else cell for name, cell in cells}


def unique_names(header: Iterable[str]) -> list[str]:
    """A column with no name goes by its number, and one with a name that is taken adds its number."""
    unique: dict[str, None] = {}
    for number, name in enumerate(header, 1):
        unique[f"{name} {number}".strip() if not name or name in unique else name] = None
    return list(unique)
