"""The rows and columns of HTML's tables and lists of terms. End tags may be missing, as HTML allows."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from nercrf.core.span import Offsets

_COLUMNS_THAT_SPAN_ROWS = 256
_SPAN = re.compile(r"""(?i)\b(col|row)span\s*=\s*\\?["']?(\d{1,3})""")


class Tag(NamedTuple):
    """`name` has a slash before it if it closes. `text_after` reaches to the next tag."""

    name: str
    written: str
    text_after: Offsets


@dataclass
class HtmlTable:
    """`rows` has, by column, the runs of text between a cell's tags."""

    is_of_terms: bool
    rows: list[dict[int, list[Offsets]]] = field(default_factory=lambda: [{}])
    column: int = 0
    cell: list[Offsets] | None = None
    taken_until: dict[int, int] = field(default_factory=dict)
    """By column, the last row that a cell reaches down to."""

    def open_row(self) -> None:
        self.rows.append({})
        self.column = 0
        self.cell = None

    def open_cell(self, tag: Tag) -> None:
        spans = {direction.lower(): int(count) for direction, count in _SPAN.findall(tag.written)}
        while self.taken_until.get(self.column, 0) >= len(self.rows):
            self.column += 1
        self.cell = self.rows[-1].setdefault(self.column, [])
        end = self.column + (spans.get("col") or 1)
        for column in range(self.column, min(end, _COLUMNS_THAT_SPAN_ROWS)):
            self.taken_until[column] = len(self.rows) + spans.get("row", 1) - 1
        self.column = end


def html_tables(tags: Iterable[Tag]) -> list[HtmlTable]:
    found = []
    open_tables: list[HtmlTable] = []
    for tag in tags:
        if tag.name in ("table", "dl") or (tag.name == "tr" and not open_tables):
            open_tables.append(HtmlTable(is_of_terms=tag.name == "dl"))
            found.append(open_tables[-1])
        elif tag.name in ("/table", "/dl") and open_tables:
            open_tables.pop()
        if not open_tables:
            continue
        table = open_tables[-1]
        if tag.name in ("tr", "dt"):
            table.open_row()
        if tag.name in ("td", "th", "dt", "dd"):
            table.open_cell(tag)
        elif tag.name in ("/td", "/th", "/dt", "/dd", "/tr"):
            table.cell = None
        if table.cell is not None:
            table.cell.append(tag.text_after)
    return found
