"""What a column or field says of its cells: by its name, or by what most of them hold."""

import re
from collections import Counter, defaultdict

from nercrf.files.cells import Cell, Role
from nercrf.redaction.recognizers.fields import NOTHING
from nercrf.text.cues import PERSON, is_role, kind_of, spelt_out

_WORDS_ONLY = re.compile(r"[^\W\d_][^\d@/_:]{1,60}")
_HANDLE = re.compile(r"[^\W\d_]{3,}[\d._][\w.]*")
_MOST_WORDS_OF_A_VALUE, _MOST_COLUMNS = 6, 10_000


def _is_in_a_column(cell: Cell) -> bool:
    return bool(cell.column) and cell.role is Role.TEXT


def _named_kind(column: tuple[str, ...]) -> str | None:
    """`name.first` and `customer.name` tell by both parts. A number in the path, or `value`, says nothing."""
    column = tuple(name for name in column if not name.isdecimal() and name not in ("value", "values")) or column
    return kind_of(column[-1]) or kind_of(" ".join(column[-2:])) or kind_of(" ".join(column[:-3:-1]))


class Columns:
    """Counts what the cells of each column were found to be, as the records go by."""

    def __init__(self) -> None:
        self._counts: defaultdict[tuple[str, ...], Counter[str | None]] = defaultdict(Counter)

    def note(self, cell: Cell, label: str | None) -> None:
        """`label` is the type of what fills the cell, if anything does."""
        has_room = len(self._counts) < _MOST_COLUMNS or cell.column[-2:] in self._counts  # JSON's keys may be ids.
        if _is_in_a_column(cell) and has_room and not cell.label and any(map(str.isalnum, cell.text)):
            self._counts[cell.column[-2:]][label] += 1

    def _usual_kind(self, column: tuple[str, ...]) -> str | None:
        counts = self._counts.get(column[-2:], Counter())
        most = max(1, counts.total() / 2)
        return next((label for label, count in counts.items() if count > most and label != "MISC"), None)

    def label_of(self, cell: Cell) -> str | None:
        """The type that the whole cell is taken for."""
        if not _is_in_a_column(cell):
            return None
        label = kind_of(cell.label) or _named_kind(cell.column)
        if NOTHING.fullmatch(cell.text.strip()):
            return label if label == "SECRET" else None
        if label:
            return label
        if spelt_out(cell.column[-1]) in ("user", "user id") and _HANDLE.fullmatch(cell.text):
            return "HANDLE"
        if len(cell.text.split()) > _MOST_WORDS_OF_A_VALUE:
            return None
        if (is_role(cell.label) or is_role(cell.column[-1])) and _WORDS_ONLY.fullmatch(cell.text.strip()):
            return PERSON
        return self._usual_kind(cell.column)
