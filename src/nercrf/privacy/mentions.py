"""Which stretches of one text mention the same name."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from nercrf.core.span import Span
from nercrf.privacy.recognizers.people import HONORIFICS
from nercrf.text.names import Names, folded_words, units_of
from nercrf.text.patterns import MAX_NAME_UNITS

_PERSON_TYPES = ("per", "pers", "person", "people", "name")
_GENERATIONS = frozenset(("jr", "sr", "ii", "iii", "iv"))
_POSSESSIVE = re.compile(r"['’][sS]\b")
_SPACED_FREELY = ("PHONE", "CARD", "IBAN", "ID")
_MOST_NAMESAKES = 100
_Words = tuple[str, ...]


def is_person(label: str) -> bool:
    return label.casefold() in _PERSON_TYPES


class Identity(NamedTuple):
    """What all mentions of one name share."""

    words: _Words
    gender: str = ""

    def __str__(self) -> str:
        return " ".join(self.words) + f" ({self.gender})" * bool(self.gender)


def without_accents(text: str) -> str:
    letters = text if text.isascii() else unicodedata.normalize("NFKD", text)
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _name_words(name: str) -> list[str]:
    """Those of a person's name, without titles. "Lind, Nora" is Nora Lind."""
    surname, _, given = _POSSESSIVE.sub("", name).partition(", ")
    is_inverted = given and given.rstrip(".").casefold() not in (*HONORIFICS, *_GENERATIONS)
    words = re.split(r"[\s,.]+", f"{given} {surname}" if is_inverted else f"{surname} {given}")
    return [word for word in words if any(map(str.isalnum, word)) and word.casefold() not in HONORIFICS]


def _spellings(span: Span, is_ordinary: Callable[[str], bool]) -> Iterator[tuple[str, bool]]:
    """Each, and whether its letter case counts."""
    if not is_person(span.label):
        yield span.text, (len(span.text) == 2 and span.text.isupper()) or is_ordinary(span.text)  # "US" is not "us".
        return
    words = [word for word in _name_words(span.text) if word.casefold() not in _GENERATIONS]
    wholes = (" ".join(words), "".join(words)) if words[1:] else ()
    yield from ((part, False) for surname in words[-1:] for part in (*wholes, surname, *surname.split("-")))
    for word in (word for word in words[:-1] if word[0].isupper() or span.text.islower()):
        yield from ((word.title(), True), (word.upper(), True)) if is_ordinary(word) else [(word, False)]


class Mentions:
    """Finds names again, and the parts of people's names. An ordinary word, such as Will, must keep its capital.

    They are found inside longer words too, as in an e-mail address, though not inside a run of letters.
    """

    def __init__(self, names: Iterable[Span], is_ordinary: Callable[[str], bool]) -> None:
        self._index = Names[Span]()
        for span in sorted(names, key=lambda span: (not is_person(span.label), -span.score)):
            for name, is_cased in _spellings(span, is_ordinary):
                self.add(name, span, is_cased=is_cased)

    def add(self, name: str, span: Span, *, is_cased: bool = False) -> None:
        # A lone letter or mark is everywhere, and tells nothing; nor does a small number.
        if sum(map(str.isalnum, name)) > (3 if name.isdecimal() else 1):
            for units in map(units_of, {name, without_accents(name)}):
                if len(units) <= MAX_NAME_UNITS:
                    self._index.add(units, tuple(units) if is_cased else (None,) * len(units), span)

    def find(self, text: str) -> Iterator[Span]:
        return (
            replace(span, start=start, end=end, text=text[start:end]) for start, end, span in self._index.find(text)
        )


def _identity(span: Span) -> Identity:
    """Only a person's name has parts. Spaces and marks count in any other, unless it is a number that is grouped."""
    words = [part for word in _name_words(span.text) for part in word.split("-")] if is_person(span.label) else []
    plain = ["".join(folded_words(without_accents(word))) for word in words or [span.text]]
    if not (words or (span.label in _SPACED_FREELY and len(plain[0]) > 6)):
        plain = [span.text if span.label == "SECRET" else " ".join(without_accents(span.text).casefold().split())]
    gender = HONORIFICS.get(re.split(r"[\s.]", span.text)[0].casefold(), "") if words else ""
    return Identity(tuple(filter(None, plain)) or (span.text,), gender)


def _covers(full: Identity, short: Identity) -> bool:
    """Whether the words of `short` are those of `full`, or their initials, in order."""
    generations = {_GENERATIONS.intersection(name.words) for name in (full, short)}
    if (short.words[1:] and len(generations) > 1) or {full.gender, short.gender} == {"m", "f"}:
        return False
    remaining = iter(full.words)
    return all(any(word in (whole, whole[0]) for whole in remaining) for word in short.words)


def identities(names: Sequence[Span]) -> list[tuple[Identity, Span]]:
    """For each, its identity, and the mention that stands for all of that: the surest of the fullest.

    Part of a person's name is that person, unless the text has two whose name it is part of.
    """
    keys, genders = list(map(_identity, names)), dict[_Words, set[str]]()
    run_together: dict[_Words, Identity] = {("".join(key.words),): key for key in keys if key.words[1:]}
    keys = [run_together.get(key.words, key) for key in keys]
    for key in keys:
        genders.setdefault(key.words, set()).update(key.gender)
    keys = [Identity(key.words, "".join(genders[key.words])) if len(genders[key.words]) == 1 else key for key in keys]
    ranked = sorted(
        zip(keys, names, strict=True), key=lambda pair: (pair[1].text.istitle(), len(pair[1].text), pair[1].score)
    )
    best, holders = dict(ranked), dict[str, list[Identity]]()
    for key in best:
        for word in key.words:
            holders.setdefault(word, []).append(key)

    def fullest(key: Identity) -> Identity:
        near = min((holders[word] for word in key.words if len(word) > 1), key=len, default=[key])
        if len(near) > _MOST_NAMESAKES or not is_person(best[key].label):
            return key
        # Beside Mr Holt and Mrs Holt, a Holt with no title could be either.
        fuller = [
            other
            for other in near
            if _covers(other, key) and (len(genders[key.words]) < 2 or other.gender == key.gender)
        ]
        longest = max(fuller, key=lambda other: len("".join(other.words)))
        return longest if all(_covers(longest, other) for other in fuller) else key

    owners = {key: fullest(key) for key in best}
    return [
        (owner._replace(gender="") if owner.words[1:] and len(genders[owner.words]) < 2 else owner, best[owner])
        for owner in map(owners.__getitem__, keys)
    ]
