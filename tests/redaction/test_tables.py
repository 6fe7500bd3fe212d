"""Which cells of a grid are headings."""

from hypothesis import given
from hypothesis import strategies as st

from nercrf.redaction.grid import Row, TableReader
from nercrf.text.cues import kind_of

WORDS = [
    "Name",
    "Password",
    "email",
    "patient",
    "Price",
    "Street",
    "Field",
    "Value",
    "7",
    "07700 900123",
    "a b",
    "x",
    "?",
]


def rows_of(cells, least):
    return st.lists(st.dictionaries(st.integers(0, 3), st.sampled_from(cells), min_size=least), min_size=1, max_size=8)


def numbered(rows, step=1):
    return [Row(step * number, dict(sorted(texts.items()))) for number, texts in enumerate(rows, 1)]


@given(rows_of(WORDS, 1), st.integers(1, 2))
def test_every_cell_of_any_grid_gets_a_meaning(rows, step):
    meanings = list(TableReader().meanings(numbered(rows, step)))
    assert [sorted(found) for found in meanings] == [sorted(texts) for texts in rows]


@given(rows_of(WORDS[2:], 1))
def test_no_cells_of_a_table_make_its_later_rows_lose_their_heading(rows):
    header, last = {0: "Surname", 1: "Phone"}, {0: "Vrenken", 1: "0123"}
    *_, meanings = TableReader().meanings(numbered([header, *rows, last]))
    assert all(kind_of(meaning.above) and not meaning.is_heading for meaning in meanings.values())
