"""Which cells of a table are headings or labels, and what each says of the others.

Every format gives only rows and columns. Where a cell could be a heading or a value, both readings hold.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from nercrf.files.cells import Cell, Role
from nercrf.text.cues import PERSON, is_role, kind_of, phrases, spelt_out
from nercrf.text.people import given_names

_ROWS_NEARBY = 5
_MOST_WORDS_OF_A_HEADING, _MOST_CHARACTERS_OF_A_HEADING = 5, 60
# Under a label that stands alone, more rows than these make it a heading.
_ROWS_OF_A_FORM_WITH_A_WORD, _ROWS_OF_A_FORM_WITH_A_PHRASE = 2, 12
_NUMBER = re.compile(r"[\d\W]*\d[\d\W]*")
_IDENTIFIER = re.compile(r"[a-z][A-Za-z_]*|\w+_\w+")
KINDS_IN_WORDS = (PERSON, "SECRET", "HANDLE", "LOC", "ADDRESS")
"""A value of any other kind has a digit or an @."""


class Row(NamedTuple):
    """`texts` has the cells that are filled, by column. `headings` are given where the format states them."""

    number: int
    texts: Mapping[int, str]
    headings: Mapping[int, str] | None = None


class Meaning(NamedTuple):
    """`above` and `beside` are what the table calls a cell."""

    above: str = ""
    beside: str = ""
    is_heading: bool = False


def _is_short(text: str) -> bool:
    is_few = len(text) <= _MOST_CHARACTERS_OF_A_HEADING and len(text.split()) <= _MOST_WORDS_OF_A_HEADING
    return is_few and "@" not in text and not _NUMBER.fullmatch(text)


@lru_cache(maxsize=4096)
def _is_cue(text: str) -> bool:
    """Whether it names a kind of personal data, or a role."""
    if not _is_short(text):
        return False
    if not kind_of(text):
        return is_role(text)
    first, *others = spelt_out(text).split()
    may_be_a_value = bool(others) and others[-1] in phrases("ends_of_values") and " " in text and text[-1] != ":"
    return not may_be_a_value or first in phrases("qualifiers") or is_role(first)


def _has_kind(text: str) -> bool:
    return _is_cue(text) and kind_of(text) is not None


def is_known(text: str) -> bool:
    """Whether it is a heading or a label that we know."""
    *first, last = spelt_out(text).split() or [""]
    is_listed = last in phrases("columns") or spelt_out(text) in (*phrases("label_columns"), *phrases("value_columns"))
    # "Ann Price" is no heading, though "Order price" and "unit_price" are.
    is_like_a_name = bool(first) and " " in text and first[0] in given_names()
    return _is_cue(text) or (is_listed and _is_short(text) and not is_like_a_name)


def _fits(label: str, value: str) -> bool:
    """Whether the value can be of the label's kind."""
    kind = kind_of(label) or PERSON
    if _is_cue(value) or (is_known(value) and " " not in value):
        return False
    return kind in KINDS_IN_WORDS or "@" in value or any(map(str.isdigit, value))


def _is_proof(label: str, value: str) -> bool:
    """Whether the value is of the label's kind, and surely no heading."""
    if kind_of(label) == "AGE":
        return value.isdecimal()
    return kind_of(label) not in (None, PERSON) and ("@" in value or sum(map(str.isdigit, value)) >= 5)


class _Place(NamedTuple):
    """A row among its neighbours."""

    rows: Sequence[Row]
    at: int

    @property
    def texts(self) -> Mapping[int, str]:
        return self.rows[self.at].texts

    def in_column(self, column: int, first: int, last: int) -> list[str]:
        """The cells of the other rows, from so many rows down to so many."""
        others = (at for at in range(self.at + first, self.at + last + 1) if at != self.at and 0 <= at < len(self.rows))
        return [self.rows[at].texts[column] for at in others if column in self.rows[at].texts]

    def below(self, column: int) -> list[str]:
        """Down to the next header."""
        below = []
        for row in self.rows[self.at + 1 : self.at + 1 + _ROWS_NEARBY]:
            if _are_headings(row.texts):
                break
            below += [row.texts[column]] if column in row.texts else []
        return below

    def has_labels_below(self, column: int) -> bool:
        below = self.below(column)
        known = [text for text in below if _is_cue(text) or (is_known(text) and " " not in text)]
        return bool(known) and (2 * len(known) > len(below) or sum(map(_has_kind, set(known))) > 1)


def _are_headings(texts: Mapping[int, str]) -> bool:
    """Whether the row is surely a header, wherever it stands."""
    kinds = [_has_kind(text) for text in texts.values()]
    return len(kinds) > 1 and any(kinds) and all(map(is_known, texts.values()))


class TableReader:
    """It is given the rows of one table in order, in any number of parts."""

    def __init__(self) -> None:
        self._above: dict[int, str] = {}
        self._last_number = 0
        self._width = 0
        self._header_width = 0
        """Of the row before, if that was a header."""
        self._is_after_a_break = True
        self._labels_before: set[int] = set()
        self._has_sure_header = False

    def _value_column(self, texts: Mapping[int, str], column: int, above: Mapping[int, str]) -> tuple[int | None, bool]:
        """The column of a label's value, and whether the header says so, as `field,value` does."""
        if spelt_out(above.get(column, "")) in phrases("label_columns"):
            for other in texts:
                if spelt_out(above.get(other, "")) in phrases("value_columns"):
                    return other, True
        return next((other for other in texts if other > column), None), False

    def _is_label(self, place: _Place, column: int, value: str) -> bool:
        """Whether the rows around show the cell to be one of a form's labels."""
        label = place.texts[column]
        if label.endswith(":") or _is_proof(label, value):
            return True
        if self._has_sure_header:  # Under "surname", Street is one.
            return False
        is_among_labels = column in self._labels_before or place.has_labels_below(column)
        if kind_of(label):
            return is_among_labels
        is_repeated = label in place.in_column(column, -_ROWS_NEARBY, _ROWS_NEARBY)
        return is_among_labels and not is_repeated and list(place.texts).index(column) % 2 == 0

    def _pairs(self, place: _Place, above: Mapping[int, str]) -> tuple[dict[int, int], dict[int, int]]:
        """The column of each label's value: for labels that surely are that, and for those that may be."""
        texts = place.texts
        sure: dict[int, int] = {}
        possible: dict[int, int] = {}
        for column in (column for column, text in texts.items() if _is_cue(text)):
            other, is_stated = self._value_column(texts, column, above)
            if other is None or column in sure.values():
                continue
            label, value = texts[column], texts[other]
            # A password may be any word, a heading's too.
            is_secret = kind_of(label) == "SECRET" and self._is_label(place, column, value)
            if is_stated or is_secret or (_fits(label, value) and self._is_label(place, column, value)):
                sure[column] = other
            elif _fits(label, value) and list(texts).index(column) % 2 == 0:
                possible[column] = other
        return (sure | possible, {}) if sure else (sure, possible)

    def _is_header(self, texts: Mapping[int, str], sure: Mapping[int, int]) -> bool:
        paired = {*sure, *sure.values()}
        kinds = sum(_has_kind(text) for column, text in texts.items() if column not in paired)
        if (sure and not kinds) or len(texts) < min(2, self._width):
            return False
        known = sum(map(is_known, texts.values()))
        are_short = all(map(_is_short, texts.values()))
        if not self._above:
            has_a_word_of_headings = any(is_known(text) and not is_role(text) for text in texts.values())
            is_first = self._is_after_a_break and not any(map(_NUMBER.fullmatch, texts.values()))
            return bool(kinds) or is_first or (has_a_word_of_headings and self._is_after_a_break)
        if self._is_after_a_break or 0 < self._header_width < len(texts):
            return bool(kinds) or (are_short and known >= 2)
        return are_short and ((known == len(texts) and kinds > 0) or (kinds >= 2 and 2 * known >= len(texts)))

    def _take_header(self, texts: Mapping[int, str]) -> set[int]:
        """Returns the columns whose cells are surely headings, and no values."""
        known = {column for column, text in texts.items() if is_known(text)}
        had_kinds = any(map(_is_cue, self._above.values()))
        is_sure = any(not is_role(texts[column]) for column in known)
        if had_kinds and not self._header_width and len(known) < min(2, self._width):
            self._above |= {column: texts[column] for column in known if _has_kind(texts[column])}
            return {column for column in known if _has_kind(texts[column])}
        old = {} if self._is_after_a_break and is_sure else self._above
        if self._header_width and old:  # The heading of a group stands over the first of its columns.
            old = old | {column: old[max(at for at in old if at <= column)] for column in texts if column >= min(old)}
        self._above = old | {
            column: text for column, text in texts.items() if _has_kind(text) or not _has_kind(old.get(column, ""))
        }
        return {column for column, text in texts.items() if _is_short(text)} if is_sure else known

    def _likely_pairs(self, place: _Place, possible: Mapping[int, int], *, is_header: bool) -> dict[int, int]:
        """Of a label with no other sign of a form around it."""
        texts = place.texts
        if not is_header:
            is_narrow = len(texts) == 2 or not self._above
            nearby = (-_ROWS_NEARBY, _ROWS_NEARBY)
            lone = (column for column in possible if texts[column] not in place.in_column(column, *nearby))
            return {column: possible[column] for column in lone if is_narrow}
        rows_below = len(place.rows) - place.at - 1
        likely = {}
        for column, other in possible.items():
            value = texts[other]
            most = _ROWS_OF_A_FORM_WITH_A_PHRASE if " " in value else _ROWS_OF_A_FORM_WITH_A_WORD
            is_form = len(texts) == 2 * len(possible) and not (is_known(value) or _IDENTIFIER.fullmatch(value))
            is_lone_secret = kind_of(texts[column]) == "SECRET" and not rows_below
            if (is_form and rows_below <= most) or is_lone_secret or any(map(_has_kind, place.below(column))):
                likely[column] = other
        return likely

    def _meanings(self, place: _Place) -> dict[int, Meaning]:
        row = place.rows[place.at]
        texts = row.texts
        self._is_after_a_break |= row.number != self._last_number + 1
        self._has_sure_header &= not self._is_after_a_break
        sure, possible = self._pairs(place, row.headings or self._above)
        is_header = row.headings is None and self._is_header(texts, sure)
        pairs = sure | self._likely_pairs(place, possible, is_header=is_header)
        headings = self._take_header(texts) if is_header else set()
        above = row.headings or self._above
        is_title = len(texts) < min(2, self._width) and row.headings is None
        following = place.rows[place.at + 1 : place.at + 2]
        if is_title and self._is_after_a_break and following and _are_headings(following[0].texts):
            above = {}
        headings |= {column for column in pairs if column in sure or not _has_kind(above.get(column, ""))}
        headings |= {column for column in self._labels_before & texts.keys() if _is_cue(texts[column])}
        beside = {other: texts[column] for column, other in pairs.items()}
        self._labels_before = set(pairs)
        if is_header:
            self._has_sure_header = _are_headings(texts)
        if not self._has_sure_header:
            plain = (column for column in list(texts)[::2] if not _is_cue(above.get(column, "")))
            self._labels_before.update(column for column in plain if is_known(texts[column]))
        self._last_number = row.number
        self._header_width = len(texts) if is_header else 0
        self._is_after_a_break = is_title
        return {
            column: Meaning(above.get(column, ""), beside.get(column, ""), column in headings and column not in beside)
            for column in texts
        }

    def meanings(self, rows: Sequence[Row]) -> Iterator[dict[int, Meaning]]:
        """For each row, by column. No row may be empty."""
        self._width = max(self._width, *(len(row.texts) for row in rows))
        return (self._meanings(_Place(rows, at)) for at in range(len(rows)))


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
    return tables


class Tables:
    """Those of one file."""

    def __init__(self) -> None:
        self._readers: dict[Hashable, TableReader] = {}

    def judged(self, records: Sequence[Sequence[Cell]]) -> Sequence[Sequence[Cell]]:
        """The file's next records, whose cells have the roles and the names that their tables give them."""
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
