"""Values that stand after the name of their field, as in a form, a log, YAML, XML, or JSON inside other text."""

from collections.abc import Iterator
from itertools import chain

import regex

from nercrf.privacy.columns import PERSON, kind_of

_OPENING_A_LINE = regex.compile(r"(?m)^[ \t-]{0,20}+(?P<name>\p{L}[\w ]{0,30}+) ?: {1,20}+(?P<value>[^\r\n]{1,200}+)")
_ASSIGNED = regex.compile(
    r"""(?<!\w)(?P<name>\p{L}\w{0,30}+)=(?:"(?P<value>[^"\r\n]{1,200}+)"|(?P<value>[^\s&;,"'<>]++))"""
)
_NEXT_FIELD = regex.compile(r"[,;] \p{L}[\w ]{0,30}:| {2}|\t|(?<=\d) ?[,;](?!\d)")
_NEXT_CLAUSE = regex.compile(r"[,;] |(?<=\p{Ll}{4}|\d)\. | [<(]")
_NOTHING = regex.compile(r"(?i)null|none|true|false|n/a|…|\W*")


def named_values(text: str) -> Iterator[tuple[int, int, str]]:
    for match in chain(_OPENING_A_LINE.finditer(text), _ASSIGNED.finditer(text)):
        if label := kind_of(match["name"]):
            value = _NEXT_FIELD.split(match["value"])[0]
            value = (value if label in ("SECRET", "ADDRESS", "DATE") else _NEXT_CLAUSE.split(value)[0]).rstrip(" ,.")
            needs_digit = label not in (PERSON, "SECRET", "HANDLE", "LOC", "ADDRESS", "EMAIL")
            if not _NOTHING.fullmatch(value) and (any(map(str.isdigit, value)) or not needs_digit):
                yield match.start("value"), match.start("value") + len(value), label
