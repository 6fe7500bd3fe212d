"""The cells of a PDF's tables. A PDF has only characters, so a column is known by where its text lies."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from nercrf.files.cells import Spot
from nercrf.files.documents.pdf_text import Box, Glyph, Paragraph, around

_TABLES_REMEMBERED = 5
_PITCHES_OF_A_GAP = 1.7


class Piece(NamedTuple):
    """A cell, or running text. `before` parts it from the piece before, unless it opens a paragraph."""

    glyphs: Paragraph
    before: str
    spot: Spot | None = None


@dataclass(eq=False)
class _Table:
    columns: list[Box]
    row: int = 0
    top: float = 0
    pitch: float = math.inf

    def add_row(self, top: float, *, goes_on: bool) -> None:
        """A row that stands far below the last has an empty one before it."""
        distance = self.top - top
        is_next = goes_on and distance < _PITCHES_OF_A_GAP * self.pitch
        self.row += 1 if is_next else 2
        self.top = top
        if is_next and distance > 0:
            self.pitch = distance

    def columns_of(self, cells: Sequence[Box]) -> list[int] | None:
        """If each cell lies under one column, and no two under the same."""
        found = [
            [at for at, column in enumerate(self.columns) if column.left < cell.right and cell.left < column.right]
            for cell in cells
        ]
        places = [under[0] for under in found if len(under) == 1]
        return places if len(set(places)) == len(cells) else None


def _split(glyphs: Paragraph, mark: str) -> list[Paragraph]:
    return [list(run) for is_mark, run in groupby(glyphs, lambda glyph: glyph.character == mark) if not is_mark]


class PdfTables:
    """A table may go on after other text, as it does on the next page."""

    def __init__(self) -> None:
        self._tables: list[_Table] = []
        self._is_open = False

    def _spots(self, cells: Sequence[Paragraph]) -> list[Spot] | None:
        boxes = [around([box for glyph in cell for box in glyph.boxes]) for cell in cells]
        for table in reversed(self._tables):
            goes_on = self._is_open and table is self._tables[-1]
            columns = table.columns_of(boxes)
            # A line that stands alone is the rest of a cell, unless it starts at the margin.
            if columns and columns != [0] and (goes_on or len(columns) == len(table.columns)):
                self._tables.remove(table)
                break
        else:
            if len(cells) == 1:
                return None
            table = _Table(boxes)
            goes_on = False
            columns = list(range(len(cells)))
        self._tables = [*self._tables[-_TABLES_REMEMBERED:], table]
        if len(cells) > 1:
            table.add_row(boxes[0].top, goes_on=goes_on)
        return [Spot(table, table.row, column) for column in columns]

    def pieces(self, paragraphs: Sequence[Paragraph]) -> Iterator[Piece]:
        for paragraph in paragraphs:
            pieces: list[Piece] = []
            for line in _split(paragraph, "\n"):
                cells = _split(line, "\t")
                spots = self._spots(cells)
                self._is_open = bool(spots)
                before = "\n" if pieces else ""
                if spots:
                    for cell, spot in zip(cells, spots, strict=True):
                        pieces.append(Piece(cell, before, spot))
                        before = "\t"
                elif pieces and not pieces[-1].spot:
                    pieces[-1].glyphs.extend([Glyph("\n"), *line])
                else:
                    pieces.append(Piece(line, before))
            yield from pieces
