"""Which stretches of one text mention the same name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from nercrf.core.span import Span
from nercrf.text.names import Names, folded_words, units_of
from nercrf.text.patterns import MAX_NAME_UNITS

_PERSON_TYPES = ("per", "pers", "person", "people", "name")
_TITLES = ("mr", "mrs", "ms", "miss", "mx", "dr", "prof", "sir", "phd", "md", "esq")
_GENERATIONS = frozenset(("jr", "sr", "ii", "iii", "iv"))
_POSSESSIVE = re.compile(r"['’][sS]\b")
_Words = tuple[str, ...]


def is_person(span: Span) -> bool:
    return span.label.casefold() in _PERSON_TYPES


def _own_words(span: Span) -> list[str]:
    """Those of a person's name, without titles."""
    words = re.split(r"[\s,.]+", _POSSESSIVE.sub("", span.text))
    return [word for word in words if any(map(str.isalnum, word)) and word.casefold() not in _TITLES]


def _spellings(span: Span) -> Iterator[tuple[str, bool]]:
    """Each, and whether its letter case counts."""
    yield span.text, len(span.text) == 2 and span.text.isupper() and not is_person(span)  # "US" is not "us".
    words = [word for word in _own_words(span) if word.casefold() not in _GENERATIONS] if is_person(span) else []
    yield from ((part, False) for surname in words[-1:] for part in (surname, *surname.split("-")))
    yield from ((word, True) for word in words[:-1] if word[0].isupper())


def other_mentions(text: str, names: Sequence[Span]) -> Iterator[Span]:
    """Each name and each surname in any letter case, and a person's other names as they are written.

    They are found inside longer words too, as in an e-mail address, though not inside a run of letters.
    """
    index = Names[Span]()
    for span in sorted(names, key=lambda span: -span.score):
        for name, is_cased in _spellings(span):
            # A lone letter or mark is everywhere, and tells nothing.
            if sum(map(str.isalnum, name)) > 1 and len(units := units_of(name)) <= MAX_NAME_UNITS:
                index.add(units, tuple(units) if is_cased else (None,) * len(units), span)
    return (replace(span, start=start, end=end, text=text[start:end]) for start, end, span in index.find(text))


def _key(span: Span) -> _Words:
    """Only a person's name has parts. In any other, as in a number, spaces and marks do not count."""
    words = [part for word in _own_words(span) for part in word.split("-")] if is_person(span) else []
    plain = ("".join(folded_words(word)) for word in words or [span.text])
    return tuple(filter(None, plain)) or (span.text,)


def _covers(full: _Words, short: _Words) -> bool:
    """Whether the words of `short` are those of `full`, or their initials, in order."""
    if len(short) > 1 and _GENERATIONS.intersection(full) != _GENERATIONS.intersection(short):
        return False
    remaining = iter(full)
    return all(any(word in (full_word, full_word[0]) for full_word in remaining) for word in short)


def identities(names: Sequence[Span]) -> list[tuple[_Words, str]]:
    """For each, a key that all mentions of its name share, and the one type that they go by.

    Part of a person's name is that person, unless the text has two whose name it is part of.
    """
    keys = list(map(_key, names))
    surest = dict(sorted(zip(keys, names, strict=True), key=lambda pair: pair[1].score))
    holders: dict[str, list[_Words]] = {}
    for key in surest:
        for word in key:
            holders.setdefault(word, []).append(key)

    def fullest(key: _Words) -> _Words:
        near = min((holders[word] for word in key if len(word) > 1), key=len, default=[key])
        fuller = [other for other in near if _covers(other, key)]
        longest = max(fuller, key=lambda other: len("".join(other)))
        return longest if all(_covers(longest, other) for other in fuller) else key

    owners = {key: fullest(key) for key in surest}
    return [(owners[key], surest[owners[key]].label) for key in keys]
