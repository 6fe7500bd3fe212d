"""The cells of a PDF's tables. A PDF has only characters, so a column is known by where its text lies."""

import math
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

from nercrf.files.cells import Spot, nearest_columns
from nercrf.files.documents.pdf_text import Box, Glyph, Paragraph, around

_TABLES_REMEMBERED = 5
_PITCHES_OF_A_GAP = 1.7
_LINES_TO_THE_NEXT_ROW = 3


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

    def is_near(self, top: float) -> bool:
        return self.top - top < _PITCHES_OF_A_GAP * self.pitch

    def add_row(self, top: float, *, goes_on: bool) -> None:
        """A row that stands far below the last has an empty one before it."""
        distance = self.top - top
        is_next = goes_on and self.is_near(top)
        self.row += 1 if is_next else 2
        self.top = top
        if is_next and distance > 0:
            self.pitch = distance

    def columns_of(self, cells: Sequence[Box], *, goes_on: bool) -> list[int] | None:
        """If no cell reaches into another's column. Under a centred heading, it may lie beside its own."""
        if len(cells) > len(self.columns):
            return None
        edges = [(column.left, column.right) for column in self.columns]
        places = nearest_columns([(cell.left, cell.right) for cell in cells], edges)
        for cell, place in zip(cells, places, strict=True):
            under = [at for at, (left, right) in enumerate(edges) if left < cell.right and cell.left < right]
            if under != [place] and (under or not goes_on):
                return None
        return places


def _split(glyphs: Paragraph, mark: str) -> list[Paragraph]:
    return [list(run) for is_mark, run in groupby(glyphs, lambda glyph: glyph.character == mark) if not is_mark]


def _boxes(line: Paragraph) -> list[Box]:
    return [around([box for glyph in cell for box in glyph.boxes]) for cell in _split(line, "\t")]


def _merged_columns(header: Sequence[Box], row: Sequence[Box]) -> list[int] | None:
    """The first column of each heading, if some stand over several cells of the row just below."""
    if len(row) <= len(header) or not 0 < header[0].top - row[0].top < _LINES_TO_THE_NEXT_ROW * row[0].height:
        return None
    ends = [cell.right for cell in row]
    places = [0, *(bisect(ends, heading.left) for heading in header[1:])]
    return places if len(set(places)) == len(header) and places[-1] < len(row) else None


class PdfTables:
    """A table may go on after other text, as it does on the next page."""

    def __init__(self) -> None:
        self._tables: list[_Table] = []
        self._is_open = False

    def _spots(self, boxes: list[Box], following: list[Box]) -> list[Spot] | None:
        """Of the cells of one line. `following` are those of the next."""
        for table in reversed(self._tables):
            goes_on = self._is_open and table is self._tables[-1]
            columns = table.columns_of(boxes, goes_on=goes_on)
            is_apart = len(boxes) == 1 and not table.is_near(boxes[0].top)
            if columns and not is_apart and (goes_on or len(columns) == len(table.columns)):
                self._tables.remove(table)
                break
        else:
            if len(boxes) == 1:
                return None
            merged = _merged_columns(boxes, following)
            table = _Table(following if merged else boxes)
            goes_on = False
            columns = merged or list(range(len(boxes)))
        self._tables = [*self._tables[-_TABLES_REMEMBERED:], table]
        # A line that stands alone is the rest of a cell, unless it starts at the margin.
        if len(boxes) > 1 or columns == [0]:
            table.add_row(boxes[0].top, goes_on=goes_on)
        return [Spot(table, table.row, column) for column in columns]

    def pieces(self, paragraphs: Sequence[Paragraph]) -> Iterator[Piece]:
        lines = [_boxes(line) for paragraph in paragraphs for line in _split(paragraph, "\n")]
        neighbours = pairwise([*lines, []])
        for paragraph in paragraphs:
            pieces: list[Piece] = []
            for line in _split(paragraph, "\n"):
                cells = _split(line, "\t")
                spots = self._spots(*next(neighbours))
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
