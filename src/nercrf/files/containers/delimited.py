"""CSV and TSV with a record in each row."""

import csv
import re
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import count, islice

from nercrf.files.cells import Cell, Spot
from nercrf.files.containers.characters import CharacterContainer, Slot, Stretch
from nercrf.files.headers import find_table, table_of_records
from nercrf.files.json_values import Records
from nercrf.files.source import Source
from nercrf.files.tables import Table, rows_of, table_records


@lru_cache
def _cell_pattern(separator: str, *, is_quoted: bool, is_padded: bool) -> re.Pattern[str]:
    """The first group is what stands inside quotation marks, and the second a cell that has none."""
    mark, padding = re.escape(separator), " *" if is_padded else ""
    quoted = rf'{padding}"((?:[^"]|"")*+)"(?={mark}|[\r\n]|\Z)' if is_quoted else "((?!))"
    return re.compile(rf"{quoted}|((?:(?!{mark})[^\r\n])*+)")


def _inside_quotes(text: str) -> str:
    return text.replace('"', '""')


def _quoted_if_needed(table: Table, text: str) -> str:
    needs_quotes = table.separator in text or any(mark in text for mark in '"\r\n')
    return f'"{_inside_quotes(text)}"' if needs_quotes and table.quoted else text


def _slots(row: str, table: Table, identity: object, number: int) -> Iterator[Slot]:
    pattern = _cell_pattern(table.separator, is_quoted=table.quoted, is_padded=table.padded)
    position = 0
    for column in count():
        match = pattern.match(row, position)
        assert match is not None
        spot = Spot(identity, number, column)
        if match[1] is None:
            yield Slot(Cell(match[2], spot=spot), *match.span(2), partial(_quoted_if_needed, table))
        else:
            yield Slot(Cell(match[1].replace('""', '"'), spot=spot), *match.span(1), _inside_quotes)
        position = match.end()
        if not row.startswith(table.separator, position):
            break
        position += len(table.separator)
    if row[position:].strip():  # What a stray quotation mark has cut off must be read too.
        yield Slot(Cell(row[position:]), position, len(row))


def _table(source: Source) -> Table:
    if (table := table_of_records(source, find_table(source))) is None:
        raise source.error("no separator gives this file even columns. Set --separator, or pass --input-format text.")
    return table


class Delimited(CharacterContainer):
    """A file that is only called a table is read as text, so its name alone does not decide."""

    formats = ("csv",)
    suffixes = (".csv", ".tsv")

    def looks_like(self, source: Source) -> bool:
        return source.options.text_column is not None or find_table(source) is not None

    def records(self, source: Source) -> Records:
        return table_records(source, _table(source))

    def stretches(self, source: Source) -> Iterator[Stretch]:
        """A title above the header is a record too."""
        table = _table(source)
        identity = object()
        lines = source.lines()
        taken: list[str] = []
        for number, line in islice(lines, table.title_lines):
            yield line, list(_slots(line, table, identity, number))
        if header := "".join(line for _, line in islice(lines, table.header_line - table.title_lines)):
            yield header, list(_slots(header, table, identity, table.header_line))

        def noted() -> Iterator[tuple[int, str]]:
            for numbered in lines:
                taken.append(numbered[1])
                yield numbered

        passed = number = table.header_line
        for line_number, row in rows_of(table, noted()):
            if isinstance(row, csv.Error):
                raise source.error(f"not valid CSV ({row}). Check the quotation marks.", line_number)
            blanks = line_number - passed - 1
            if blanks:
                yield "".join(taken[:blanks]), []
            characters = "".join(taken[blanks:])
            number += blanks + 1
            yield characters, list(_slots(characters, table, identity, number))
            passed += len(taken)
            taken.clear()
        yield "".join(taken), []
