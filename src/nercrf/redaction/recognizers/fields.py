"""Values that stand after the name of their field, as in a form, a log, YAML, XML, or JSON inside other text."""

from collections.abc import Iterator

import regex

from nercrf.redaction.headings import KINDS_IN_WORDS
from nercrf.redaction.recognizers.code import is_expression
from nercrf.redaction.recognizers.people import NAME
from nercrf.text.cues import PERSON, is_role, kind_of

Found = tuple[int, int, str]
"""Offsets and a type."""
_NAME_BEFORE = regex.compile(r"(?r)\p{L}[\w ./º°-]{0,40}(?:\*\*)?")
_FIELD_START = regex.compile(r"(?m)(?<=^[ \t*-]{0,20}|[,;.|] | {2}|\t)\p{L}|(?<=\s)\p{Lu}")
_AFTER_COLON = regex.compile(r"(?:(?:\*\*)? {1,20}+|\t|(?=\p{Lu}|\d))(?P<value>[^\r\n]{1,200}+)")
_ASSIGNED = regex.compile(
    r"""(?<=(?<!\w)(?P<name>\p{L}\w{0,30})(?P<space> ?))=(?P=space)(?:"(?P<value>[^"\r\n]{1,200}+)"|"""
    r"""'(?P<value>[^'\r\n]{1,200}+)'|(?<==)(?P<value>[^\s&;,"'<>=]++))"""
)
_NEXT_FIELD = regex.compile(
    r"[,;] \p{L}[\w ]{0,30}:| \p{Lu}[\w.º°-]{1,20}:| {2}|\t| \||(?<=\d) ?[,;](?!\d| ?\d| \p{L}{1,8}\b\.?$)"
)
_NEXT_CLAUSE = regex.compile(r"; |, (?!\p{Lu}[\p{L}-]+\.?$)|(?<=\p{Ll}{4}|\d)\. | [<(]")
NOTHING = regex.compile(r"(?i)null|none|true|false|yes|no|n/a|…|\W*")
_FULL_NAME = regex.compile(rf"(?=\S+ ){NAME}")
_AN_ACTION = regex.compile(r"(?:Run|Build|Install|Check|Checkout|Set|Setup|Deploy|Upload|Create|Test|Copy) .*")


def value_under(heading: str, text: str, start: int, value: str) -> Iterator[Found]:
    """A role, such as Agent, may as well stand before what is said, so under it only a full name counts."""
    label = kind_of(heading) or (PERSON if is_role(heading) and _FULL_NAME.fullmatch(value) else None)
    has_its_shape = label in (*KINDS_IN_WORDS, "EMAIL") or any(map(str.isdigit, value))
    if label == PERSON and _AN_ACTION.fullmatch(value):
        return
    if label and has_its_shape and not (NOTHING.fullmatch(value) or is_expression(text, start)):
        yield start, start + len(value), label


def _heading_before(text: str, colon: int) -> str | None:
    """The longest known one. Inside a line, it starts after a mark or with a capital."""
    if not (words := _NAME_BEFORE.match(text, max(0, colon - 41), colon)):
        return None
    headings = (text[first.start() : colon] for first in _FIELD_START.finditer(text, words.start(), colon))
    return next((heading for heading in headings if kind_of(heading) or is_role(heading)), None)


def _without_what_follows(heading: str, value: str) -> str:
    value = _NEXT_FIELD.split(value, 1)[0]
    may_hold_commas = kind_of(heading) in ("SECRET", "ADDRESS", "DATE", "LOC")
    return (value if may_hold_commas else _NEXT_CLAUSE.split(value, 1)[0]).rstrip(" ,.")


def named_values(text: str, sign: int) -> Iterator[Found]:
    """`sign` is the offset of a colon or an equals sign."""
    if text[sign] == "=":
        match = _ASSIGNED.match(text, sign, sign + 210)
        # In code, `name = "build"` is seldom a person's.
        if match and not (match["space"] and kind_of(match["name"]) == PERSON and match["value"].islower()):
            yield from value_under(match["name"], text, match.start("value"), match["value"].rstrip(" ,."))
    elif (heading := _heading_before(text, sign)) and (match := _AFTER_COLON.match(text, sign + 1, sign + 230)):
        yield from value_under(heading, text, match.start("value"), _without_what_follows(heading, match["value"]))
