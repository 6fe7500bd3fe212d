"""Giving a file's cells the roles and the names that their tables imply."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import groupby

from nercrf.files.cells import Cell, Role
from nercrf.redaction.grid import Row, TableReader
from nercrf.redaction.headings import (
    is_a_value_of,
    is_cue,
)


def _rows(cells: Iterable[Cell]) -> dict[Hashable, list[Row]]:
    """By table. The paragraphs in one cell are one text."""
    texts = defaultdict[tuple[Hashable, int], dict[int, str]](dict)
    headings = defaultdict[tuple[Hashable, int], dict[int, str]](dict)
    for cell in cells:
        if cell.spot and cell.text.strip():
            table, number, column, heading = cell.spot
            row = texts[table, number]
            row[column] = f"{row.get(column, '')} {cell.text}".strip()
            if heading is not None:
                headings[table, number][column] = heading
    tables = defaultdict[Hashable, list[Row]](list)
    for (table, number), row in texts.items():
        tables[table].append(Row(number, row, headings.get((table, number))))
    return {table: sorted(rows, key=lambda row: row.number) for table, rows in tables.items()}


def _with_labels_in_cells(record: Iterable[Cell]) -> Iterator[Cell]:
    """A form's box may have its label as its first paragraph."""
    for spot, group in groupby(record, lambda cell: cell.spot if cell.shown else None):
        first, *others = group
        text = " ".join(cell.text for cell in (first, *others))
        values = [cell.text for cell in others if cell.text.strip()] if spot else []
        if values and is_a_value_of(first.text, values[0]) and not is_cue(text):
            first = first._replace(role=Role.HEADING, spot=None)
            others = [cell._replace(column=(first.text,), spot=None) for cell in others]
        yield from (first, *others)


class Tables:
    """Those of one file."""

    def __init__(self) -> None:
        self._readers: dict[Hashable, TableReader] = {}

    def judged(self, records: Sequence[Sequence[Cell]]) -> Sequence[Sequence[Cell]]:
        """The file's next records, whose cells have the roles and the names that their tables give them."""
        records = [list(_with_labels_in_cells(record)) for record in records]
        tables = _rows(cell for record in records for cell in record)
        if not tables:
            return records
        self._readers = {table: self._readers.get(table) or TableReader() for table in tables}
        meanings = {
            (table, row.number): found
            for table, rows in tables.items()
            for row, found in zip(rows, self._readers[table].meanings(rows), strict=True)
        }

        def with_meaning(cell: Cell) -> Cell:
            if not (cell.spot and cell.text.strip()):
                return cell
            above, beside, is_heading = meanings[cell.spot.table, cell.spot.row][cell.spot.column]
            column = cell.column or (above or str(cell.spot.column + 1),)
            label = beside or ("" if above == column[-1] else above)
            return cell._replace(column=column, label=label, role=Role.HEADING if is_heading else cell.role)

        return [list(map(with_meaning, record)) for record in records]
