"""What recognizers are made of: rules, each tried only where its clue stands."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import regex

from nercrf.core.span import Offsets
from nercrf.text.cues import any_phrase

Match = regex.Match[str]
Unless = Callable[[Match], object] | None
AFTER_CUE = (
    rf"\.?[\s-]{{0,3}}(?:(?:{any_phrase('number')}|#)\.?\s{{0,3}})?(?:{any_phrase('link')}\b)?\s{{0,3}}[:=#-]?\s{{0,3}}"
)
"""What stands between a word such as "passport" and its value."""
_FARTHEST = 400
"""How far an expression may read past its clue."""


class Rule(NamedTuple):
    """`find` is given the text and the offsets of one clue, and gives those of values."""

    clue: str
    find: Callable[[str, int, int], Iterable[Offsets]]


def _compiled(expressions: Iterable[str]) -> regex.Pattern[str]:
    """Of several that match in one place, the first counts."""
    return regex.compile("|".join(f"(?:{expression})" for expression in expressions))


def _value(match: Match) -> Offsets:
    """A group called `value` if there is one. A group called `lead`, in a look-behind, is part of it."""
    groups = match.groupdict()
    start, end = match.span("value" if groups.get("value") else 0)
    return match.start("lead") if groups.get("lead") else start, end


def _anchored(clue: str, expressions: Iterable[str], unless: Unless, *, is_after: bool) -> Rule:
    pattern = _compiled(expressions)

    def find(text: str, start: int, end: int) -> list[Offsets]:
        match = pattern.match(text, end if is_after else start, end + _FARTHEST, concurrent=False)
        return [_value(match)] if match and not (unless and unless(match)) else []

    return Rule(clue, find)


def at(clue: str, *expressions: str, unless: Unless = None) -> Rule:
    """They match from where the clue starts."""
    return _anchored(clue, expressions, unless, is_after=False)


def after(clue: str, *expressions: str, unless: Unless = None) -> Rule:
    return _anchored(clue, expressions, unless, is_after=True)


def within(clue: str, *expressions: str, unless: Unless = None) -> Rule:
    pattern = _compiled(expressions)

    def find(text: str, start: int, end: int) -> Iterator[Offsets]:
        for match in pattern.finditer(text, start, end, concurrent=False):
            if not (unless and unless(match)):
                yield _value(match)

    return Rule(clue, find)
