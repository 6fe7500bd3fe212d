"""Which cells of a table are headings or labels, and what each says of the others.

Every format gives only rows and columns. Where a cell could be a heading or a value, both readings hold.
"""

import re
from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from nercrf.redaction.headings import (
    NUMBER,
    are_headings,
    ends_as_a_label,
    fits,
    has_kind,
    is_a_value_of,
    is_cue,
    is_known,
    is_no_value,
    is_proof,
    is_short,
)
from nercrf.text.cues import PERSON, is_role, kind_of, phrases, spelt_out

_ROWS_NEARBY = 5
# Under a label that stands alone, more rows than these make it a heading.
_ROWS_OF_A_FORM_WITH_A_WORD, _ROWS_OF_A_FORM_WITH_A_PHRASE = 2, 12
_IDENTIFIER = re.compile(r"[a-z][A-Za-z_]*|\w+_\w+")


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
            if are_headings(row.texts):
                break
            below += [row.texts[column]] if column in row.texts else []
        return below

    def stands_over_numbers(self, column: int) -> bool:
        below = self.below(column)
        return bool(below) and is_known(self.texts[column]) and all(map(NUMBER.fullmatch, below))

    def has_labels_nearby(self, column: int) -> bool:
        texts = [self.texts[column], *self.in_column(column, -_ROWS_NEARBY, _ROWS_NEARBY)]
        return any(is_cue(text) or ends_as_a_label(text) for text in texts) or is_known(texts[0])

    def has_labels_below(self, column: int) -> bool:
        below = self.below(column)
        # "Job title" is a label, but "Xiu Price" may be a name.
        known = [text for text in below if is_cue(text) or (is_known(text) and not (" " in text and text.istitle()))]
        return bool(known) and (2 * len(known) > len(below) or sum(map(has_kind, set(known))) > 1)


def _pair_openers(texts: Mapping[int, str]) -> set[int]:
    """The columns where a form would have its labels. Its rows may be numbered."""
    columns = list(texts)
    first = 1 if NUMBER.fullmatch(texts[columns[0]]) else 0
    return set(columns[first::2])


def _stated_pairs(texts: Mapping[int, str], above: Mapping[int, str]) -> dict[int, int]:
    """The column of each label's value, where the header says so, as `field,value` does."""
    values = next((column for column in texts if spelt_out(above.get(column, "")) in phrases("value_columns")), None)
    if values is None:
        return {}
    labels = (column for column in texts if spelt_out(above.get(column, "")) in phrases("label_columns"))
    return {column: values for column in labels if is_known(texts[column])}


def _labels_beside(place: _Place, pairs: Mapping[int, int], above: Mapping[int, str]) -> dict[int, str]:
    """By the column of each value. A table that lies on its side has several after one label."""
    beside = {other: place.texts[column] for column, other in pairs.items()}
    for before, column in pairwise(place.texts):
        label = beside.get(before, "")
        text = place.texts[column]
        is_free = column not in beside and column not in pairs and not is_known(above.get(column, ""))
        if label and is_free and is_a_value_of(label, text) and not place.has_labels_nearby(column):
            beside[column] = label
    return beside


def _with_merged_headings(texts: Mapping[int, str], above: Mapping[int, str]) -> Mapping[int, str]:
    """A heading that is merged over several columns stands in the first of them."""
    bare = [column for column in texts if column not in above]
    headed = sorted(above) if bare else []
    merged = {column: above[headed[at - 1]] for column in bare if (at := bisect(headed, column))}
    shared = {column: heading for column, heading in merged.items() if is_a_value_of(heading, texts[column])}
    return {**above, **shared} if shared else above


def _without_colons(row: Row) -> Row:
    """A form may give them a column of their own."""
    texts = {column: text for column, text in row.texts.items() if text != ":"}
    return row._replace(texts=texts) if texts else row


class TableReader:
    """It is given the rows of one table in order, in any number of parts."""

    def __init__(self) -> None:
        self._above: dict[int, str] = {}
        self._last_number = 0
        self._width = 0
        self._header_width = 0
        """Of the row before, if that was a header."""
        self._is_after_a_break = True
        """An empty row or a title. The title may as well be a row with one cell filled."""
        self._is_after_a_gap = True
        self._labels_before: set[int] = set()
        self._beside_before: dict[int, str] = {}
        self._columns: set[int] = set()
        self._has_sure_header = False

    def _is_label(self, place: _Place, column: int, value: str, *, opens_a_pair: bool) -> bool:
        """Whether the rows around show the cell to be one of a form's labels."""
        label = place.texts[column]
        if label.endswith(":") or is_proof(label, value):
            return True
        if self._has_sure_header:  # Under "surname", Street is one.
            return False
        is_among_labels = column in self._labels_before or place.has_labels_below(column)
        if kind_of(label):
            return is_among_labels
        is_repeated = label in place.in_column(column, -_ROWS_NEARBY, _ROWS_NEARBY)
        return is_among_labels and not is_repeated and opens_a_pair

    def _pairs(self, place: _Place, above: Mapping[int, str]) -> tuple[dict[int, int], dict[int, int]]:
        """The column of each label's value: for labels that surely are that, and for those that may be."""
        texts = place.texts
        sure: dict[int, int] = {}
        possible: dict[int, int] = {}
        stated = _stated_pairs(texts, above)
        taken = set(stated.values())
        openers = _pair_openers(texts)
        for column, other in pairwise(texts):
            label = texts[column]
            value = texts[other]
            if column in taken or column in stated or not is_cue(label):
                continue
            if spelt_out(above.get(other, "")) in phrases("closed_columns") and not label.endswith(":"):
                continue
            # A password may be any word, a heading's too.
            may_fit = fits(label, value) or kind_of(label) == "SECRET"
            if may_fit and self._is_label(place, column, value, opens_a_pair=column in openers):
                sure[column] = other
                taken.add(other)
            elif fits(label, value) and column in openers:
                possible[column] = other
        sure |= stated
        return (sure | possible, {}) if sure else (sure, possible)

    def _joined_headings(self, texts: Mapping[int, str]) -> dict[int, str]:
        """Those that began in the row before, as "Date of" does above "birth"."""
        begun = {column for column in texts if self._header_width and not has_kind(self._above.get(column, "name"))}
        joined = {column: f"{self._above[column]} {texts[column]}" for column in begun if not is_known(texts[column])}
        return {column: text for column, text in joined.items() if has_kind(text) and not kind_of(texts[column])}

    def _starts_a_table(self, place: _Place, column: int) -> bool:
        """Of a cell in the midst of rows. "Phone" and "Password" may as well be a ticket's channel or topic."""
        text = place.texts[column]
        below = place.below(column)
        if not (below and has_kind(text)) or kind_of(self._above.get(column, "")):
            return False
        is_of_names = kind_of(text) == PERSON and not any(map(is_known, below))
        return is_of_names or all(is_proof(text, value) for value in below)

    def _is_wider_after_a_gap(self, texts: Mapping[int, str]) -> bool:
        """Than all rows so far together."""
        return self._is_after_a_gap and not self._header_width and texts.keys() > self._columns

    def _is_header(self, place: _Place, sure: Mapping[int, int]) -> bool:
        texts = place.texts
        paired = {*sure, *sure.values()}
        kinds = sum(has_kind(text) for column, text in texts.items() if column not in paired)
        if (sure and not kinds) or len(texts) < min(2, self._width):
            return False
        known = sum(map(is_known, texts.values()))
        are_short = all(map(is_short, texts.values()))
        if not self._above:
            has_a_word_of_headings = any(is_known(text) and not is_role(text) for text in texts.values())
            is_first = self._is_after_a_break and not any(map(NUMBER.fullmatch, texts.values()))
            return bool(kinds) or is_first or (has_a_word_of_headings and self._is_after_a_break)
        if are_short and self._is_wider_after_a_gap(texts):
            return True
        if self._is_after_a_break or 0 < self._header_width < len(texts):
            return bool(kinds) or (are_short and (known >= 2 or any(map(place.stands_over_numbers, texts))))
        is_all_known = (known == len(texts) and kinds > 0) or (kinds >= 2 and 2 * known >= len(texts))
        return are_short and (is_all_known or any(self._starts_a_table(place, column) for column in texts))

    def _may_be_values(self, place: _Place, known: set[int]) -> bool:
        """Whether what looks like a header may be one more row of a table with personal data."""
        texts = place.texts
        if self._header_width or not any(map(is_cue, self._above.values())):
            return False
        if sum(map(has_kind, texts.values())) >= 2:
            return False
        if any(is_role(text) and has_kind(self._above.get(column, "")) for column, text in texts.items()):
            return True
        unknown = texts.keys() - known
        is_doubtful = len(known) < min(2, self._width) or any(is_cue(self._above.get(at, "")) for at in unknown)
        return is_doubtful and not any(map(place.stands_over_numbers, texts))

    def _take_header(self, place: _Place) -> set[int]:
        """Returns the columns whose cells are surely headings, and no values."""
        texts = place.texts
        known = {column for column, text in texts.items() if is_known(text)}
        is_sure = any(not is_role(texts[column]) for column in known)
        if self._above and self._is_wider_after_a_gap(texts):
            self._above = {}
        if self._may_be_values(place, known):
            kinds = {column: texts[column] for column in known if has_kind(texts[column])}
            for column, text in kinds.items():
                if any(fits(text, value) for value in place.below(column)):
                    self._above[column] = text
            return set(kinds)
        old = {} if self._is_after_a_gap and is_sure else self._above
        if self._header_width and old:  # The heading of a group stands over the first of its columns.
            starts = sorted(old)
            old = old | {column: old[starts[bisect(starts, column) - 1]] for column in texts if column >= starts[0]}
        self._above = old | {
            column: text for column, text in texts.items() if has_kind(text) or not has_kind(old.get(column, ""))
        }
        return {column for column, text in texts.items() if is_short(text)} if is_sure else known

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
            if (is_form and rows_below <= most) or is_lone_secret or any(map(is_known, place.below(column))):
                likely[column] = other
        return likely

    def _meanings(self, place: _Place) -> dict[int, Meaning]:
        row = place.rows[place.at]
        texts = row.texts
        self._is_after_a_gap |= row.number != self._last_number + 1
        self._is_after_a_break |= self._is_after_a_gap
        self._has_sure_header &= not self._is_after_a_break
        sure, possible = self._pairs(place, row.headings or self._above)
        is_header = row.headings is None and self._is_header(place, sure)
        pairs = sure | self._likely_pairs(place, possible, is_header=is_header)
        joined = {} if row.headings else self._joined_headings(texts)
        headings = (self._take_header(place) if is_header else set()) | joined.keys()
        self._above |= joined
        above = row.headings or _with_merged_headings(texts, self._above)
        is_title = len(texts) < min(2, self._width) and row.headings is None
        following = place.rows[place.at + 1 : place.at + 2]
        if is_title and self._is_after_a_break and following and are_headings(following[0].texts):
            above = {}
        headings |= {column for column in pairs if column in sure or not has_kind(above.get(column, ""))}
        headings |= {column for column in self._labels_before & texts.keys() if is_cue(texts[column])}
        with_colons = (column for column, text in texts.items() if ends_as_a_label(text))
        headings |= {column for column in with_colons if is_known(texts[column]) or not is_cue(above.get(column, ""))}
        beside = _labels_beside(place, pairs, {} if is_header else above)
        if texts.keys() <= self._beside_before.keys() and not self._is_after_a_gap:  # An address has several lines.
            beside = {column: self._beside_before[column] for column in texts}
        self._beside_before = beside
        self._columns.update(texts)
        spared = {at for at, text in texts.items() if is_no_value(text, above.get(at, ""), is_alone=is_title)}
        headings |= {column for column in spared if is_short(texts[column])}
        above = {**above, **dict.fromkeys(spared - headings, "")} if spared else above
        self._labels_before = set(pairs)
        if is_header:
            self._has_sure_header = are_headings(texts)
        if not self._has_sure_header:
            plain = (column for column in _pair_openers(texts) if not is_cue(above.get(column, "")))
            self._labels_before.update(column for column in plain if is_known(texts[column]))
        self._last_number = row.number
        self._header_width = len(texts) if is_header else 0
        self._is_after_a_break = is_title
        self._is_after_a_gap &= is_title
        return {
            column: Meaning(above.get(column, ""), beside.get(column, ""), column in headings and column not in beside)
            for column in texts
        }

    def meanings(self, rows: Sequence[Row]) -> Iterator[dict[int, Meaning]]:
        """For each row, by column. No row may be empty."""
        plain = list(map(_without_colons, rows))
        self._width = max(self._width, *(len(row.texts) for row in plain))
        for at, row in enumerate(rows):
            yield dict.fromkeys(row.texts, Meaning()) | self._meanings(_Place(plain, at))
