"""Values that a model of names cannot know. A recognizer is the rules for one kind of value."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, partial

from nercrf.core.span import Offsets
from nercrf.corpus.patterns import PERSONAL, read_patterns
from nercrf.redaction.recognizers import dates, numbers, online, people, places
from nercrf.redaction.recognizers.clues import COLON, FIGURES, MARKS, ClueFinder, narrowed, plain_for_values
from nercrf.redaction.recognizers.fields import Found, named_values
from nercrf.redaction.recognizers.matching import Rule
from nercrf.redaction.recognizers.tables import html_values, table_values
from nercrf.text.cues import PERSON
from nercrf.text.html_tables import Tag
from nercrf.text.patterns import Patterns


@cache
def _shipped() -> Patterns:
    return read_patterns(PERSONAL)


def _shipped_matches(label: str, text: str, start: int, end: int) -> Iterator[Offsets]:
    for expression in _shipped().expressions_of(label):
        for match in expression.finditer(text, start, end, concurrent=False):
            if label != "PHONE" or not numbers.has_unit(text, *match.span()):
                yield match.span()


def _emails(text: str, start: int, end: int) -> Iterator[Offsets]:
    return _shipped_matches("EMAIL", text, start, end) if text.find("@", start, end) >= 0 else iter(())


RECOGNIZERS: dict[str, tuple[Rule, ...]] = {
    "EMAIL": (Rule(MARKS, _emails), *online.SPELT_OUT_EMAILS),
    "IBAN": (Rule(FIGURES, partial(_shipped_matches, "IBAN")),),
    "CARD": (Rule(FIGURES, partial(_shipped_matches, "CARD")),),
    "URL": online.URLS,
    "IP": online.IP_ADDRESSES,
    "DATE": dates.DATES,
    "AGE": dates.AGES,
    "ID": numbers.NATIONAL_NUMBERS,
    "PHONE": (*numbers.PHONE_NUMBERS, Rule(FIGURES, partial(_shipped_matches, "PHONE"))),
    "ADDRESS": places.ADDRESSES,
    "SECRET": online.SECRETS,
    "HANDLE": (*online.HANDLES, *people.NICKNAMES),
    PERSON: people.PEOPLE,
    "CODE": numbers.CODES,
}
"""Of two that find the same stretch, the earlier names it."""
_RANKS = {label: rank for rank, label in enumerate(RECOGNIZERS)}
_BY_CLUE = defaultdict[str, list[tuple[str, Rule]]](list)
for _label, _rules in RECOGNIZERS.items():
    for _rule in _rules:
        _BY_CLUE[_rule.clue].append((_label, _rule))
_CLUES = ClueFinder(_BY_CLUE)


def _without_dates_as_numbers(found: list[Found]) -> list[Found]:
    """06.03.2024 has the shape of a phone number too."""
    ends = dict[int, int]()
    for start, end, label in found:
        if label == "DATE":
            ends[start] = max(end, ends.get(start, 0))
    return [value for value in found if value[2] not in ("PHONE", "CODE") or value[1] > ends.get(value[0], 0)]


def recognized(text: str, tags: Iterable[Tag] = ()) -> list[Found]:
    """The most trusted first. They may overlap. `tags` are those that the text had."""
    text = narrowed(text)
    plain, found = plain_for_values(text), list[Found]()
    clues = _CLUES.find(plain)
    for clue, places_of_clue in clues.items():
        for label, rule in _BY_CLUE[clue] if places_of_clue else ():
            found += [(*value, label) for place in places_of_clue for value in rule.find(plain, *place)]
    found.sort(key=lambda value: _RANKS[value[2]])
    found += (value for sign, _ in clues[COLON] for value in named_values(text, sign))
    found += table_values(text)
    found += html_values(text, tags)
    return _without_dates_as_numbers(list(dict.fromkeys(found)))
