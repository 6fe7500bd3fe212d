"""Names that the words around them give away."""

from collections.abc import Iterator

import regex

from nercrf.core.span import Offsets
from nercrf.redaction.recognizers.clues import COLON, MARKS, NUMBER
from nercrf.redaction.recognizers.matching import Rule, after, at, within
from nercrf.text.cues import any_phrase, is_role, kind_of, phrases
from nercrf.text.people import given_names

_CAPITALISED = r"\p{Lu}['’]?[\p{L}\p{M}]*\p{Ll}\p{M}*(?:-\p{L}[\p{L}\p{M}]*)?"
_IN_CAPITALS = r"\p{Lu}['’]?[\p{Lu}\p{M}]+(?:-\p{Lu}+)?\b"
_INITIALS = r"(?:\p{Lu}(?:\.-? ?| )){0,4}"
_PARTICLES = rf"(?:(?:{'|'.join(phrases('particles'))})[ -]){{0,2}}(?:d['’])?"


def _name_of(word: str) -> str:
    part = rf"{_INITIALS}{_PARTICLES}(?:{word})"
    return rf"{part}(?: {part}){{0,4}}"


NAME = rf"(?=\p{{Lu}}){_name_of(_CAPITALISED)}"
# After a title, a name may be in capitals or begin with a particle, unless that is a German article.
_AFTER_A_TITLE = rf"(?!de[nr] )(?:{_name_of(f'{_CAPITALISED}|{_IN_CAPITALS}')}|{_INITIALS}\p{{Lu}}\b)"
_NOBODY = rf"(?!{any_phrase('nobody')}\b)"
_FURTHER_TITLES = rf"(?:{any_phrase('men', 'women', 'titles', 'degrees')}(?:\.(?:in|a)?[ -]?| ))*+"
_TITLED = rf"\p{{Lu}}\p{{Ll}}++(?:\.(?:in\b|a\b)? ?| ){_FURTHER_TITLES}{_NOBODY}{_AFTER_A_TITLE}"
_CASELESS = r"mrs?\.? (?!and\b|or\b)\p{Ll}{2,}\b|MRS?\.? (?!AND\b|OR\b)\p{Lu}{2,}\b"

_TIME = r"\d\d?:\d\d(?::\d\d)?(?:\.\d+)?(?: ?[AaPp][Mm])?"
_SPEAKER = regex.compile(
    rf"(?m)(?<=^(?:(?P<exported>\[?[\d./-]{{6,10}}, {_TIME}(?:\] | - ))|"
    rf"(?P<stamp>\[?(?:[\d./-]{{6,10}} )?{_TIME}\]? ))?"
    r"(?P<name>[^\W\d_][^\n:\[\]]{0,40})): "
)
_FULL_NAME = regex.compile(NAME)
_NEAR = 2000


def _speaks_again(text: str, start: int, end: int) -> bool:
    near = f"\n{text[max(0, start - _NEAR) : end + _NEAR]}"
    return near.count(f"\n{text[start:end]}: ") > 1


def _speaker(text: str, colon: int, _: int) -> Iterator[Offsets]:
    """A chat's export has nothing but speakers there. Elsewhere it may be a log's level or a form's field."""
    if not (match := _SPEAKER.match(text, colon, colon + 2)) or kind_of(name := match["name"]) or is_role(name):
        return
    is_in_a_dialogue = _FULL_NAME.fullmatch(name) and (match["stamp"] or _speaks_again(text, *match.span("name")))
    if (match["exported"] and len(name.split()) <= 4 and not name.isupper()) or (
        is_in_a_dialogue and name.split()[0].casefold() in given_names()
    ):
        yield match.span("name")


PEOPLE = (
    *(at(cue, _TITLED, _CASELESS) for cue in ("men", "women", "titles")),
    after(
        "name",
        rf" (?P<value>{NAME})",
        r"(?<=(?i:name is)) (?!not\b|on\b|in\b|spel|mis|the\b|wrong|also|still)(?P<value>\p{Ll}{2,})\b",
    ),
    after("greeting", rf"(?<=\b\p{{Lu}}\p{{Ll}}+),? {_NOBODY}(?P<value>{NAME})(?=[,!:.\r\n]|$)"),
    Rule(COLON, _speaker),
)
NICKNAMES = (
    at(NUMBER, rf"{_TIME}\]? <[ @+%]?(?P<value>[^\s<>]{{2,40}})> "),
    within(MARKS, r"(?<=^|\n)<(?P<value>\w[\w-]*[._][\w.-]+)>(?!\S)"),
)
