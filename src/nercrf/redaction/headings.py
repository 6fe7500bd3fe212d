"""What the words of one cell say: whether it may be a heading or a label, and what may be its value."""

import re
from collections.abc import Mapping
from functools import lru_cache

from nercrf.text.cues import PERSON, is_role, kind_of, phrases, spelt_out
from nercrf.text.people import given_names

_FEWEST_DIGITS_OF_A_PHONE = 4
_MOST_WORDS_OF_A_HEADING, _MOST_CHARACTERS_OF_A_HEADING = 5, 60
NUMBER = re.compile(r"[\d\W]*\d[\d\W]*")
_AMOUNT = re.compile(r"\D{0,4}[\d,]+\.\d\d")
KINDS_IN_WORDS = (PERSON, "SECRET", "HANDLE", "LOC", "ADDRESS")
"""A value of any other kind has a digit or an @."""


def is_short(text: str) -> bool:
    is_few = len(text) <= _MOST_CHARACTERS_OF_A_HEADING and len(text.split()) <= _MOST_WORDS_OF_A_HEADING
    return is_few and "@" not in text and not NUMBER.fullmatch(text)


@lru_cache(maxsize=4096)
def is_cue(text: str) -> bool:
    """Whether it names a kind of personal data, or a role."""
    if not is_short(text):
        return False
    if not kind_of(text):
        return is_role(text)
    first, *others = spelt_out(text).split()
    may_be_a_value = bool(others) and others[-1] in phrases("ends_of_values") and " " in text and text[-1] != ":"
    return not may_be_a_value or first in phrases("qualifiers") or is_role(first)


def has_kind(text: str) -> bool:
    return is_cue(text) and kind_of(text) is not None


def is_known(text: str) -> bool:
    """Whether it is a heading or a label that we know."""
    *first, last = spelt_out(text).split() or [""]
    is_listed = last in phrases("columns") or spelt_out(text) in (*phrases("label_columns"), *phrases("value_columns"))
    # "Ann Price" is no heading, though "Order price" and "unit_price" are.
    is_like_a_name = bool(first) and " " in text and first[0] in given_names()
    return is_cue(text) or (is_listed and is_short(text) and not is_like_a_name)


def ends_as_a_label(text: str) -> bool:
    return text.endswith(":") and is_short(text)


def fits(label: str, value: str) -> bool:
    """Whether the value can be of the label's kind."""
    kind = kind_of(label) or PERSON
    if is_cue(value) or (is_known(value) and " " not in value) or ends_as_a_label(value):
        return False
    if kind in ("PHONE", "EMAIL") and value.isdecimal():  # A small number counts calls.
        return len(value) >= _FEWEST_DIGITS_OF_A_PHONE and kind == "PHONE"
    if kind == "PHONE" and _AMOUNT.fullmatch(value):
        return False
    return kind in KINDS_IN_WORDS or "@" in value or any(map(str.isdigit, value))


def is_proof(label: str, value: str) -> bool:
    """Whether the value is of the label's kind, and surely no heading."""
    if kind_of(label) == "AGE":
        return value.isdecimal()
    return kind_of(label) not in (None, PERSON) and ("@" in value or sum(map(str.isdigit, value)) >= 5)


def is_a_value_of(heading: str, text: str) -> bool:
    """Where the table leaves it open, and the text may be a remark."""
    return has_kind(heading) and fits(heading, text) and len(text.split()) <= _MOST_WORDS_OF_A_HEADING


def is_no_value(text: str, heading: str, *, is_alone: bool) -> bool:
    """Whether it is a total, a footnote or a label, in a column of names."""
    if kind_of(heading) != PERSON:
        return False
    is_a_field = spelt_out(heading) == "name" and has_kind(text) and text.lower() not in phrases("ends_of_values")
    is_a_footnote = is_alone and len(text.split()) > _MOST_WORDS_OF_A_HEADING and not text.istitle()
    first, _, others = text.partition(" ")
    is_a_total = spelt_out(first if others.islower() else text) in phrases("totals")
    return is_a_field or is_a_footnote or is_a_total


def are_headings(texts: Mapping[int, str]) -> bool:
    """Whether the row is surely a header, wherever it stands."""
    kinds = [has_kind(text) for text in texts.values()]
    return len(kinds) > 1 and any(kinds) and all(map(is_known, texts.values()))
