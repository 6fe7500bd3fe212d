"""Which stretches of one text mention the same name."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from nercrf.core.span import Span
from nercrf.text.cues import phrases
from nercrf.text.names import Names, Units, folded_words, units_of
from nercrf.text.patterns import MAX_NAME_UNITS
from nercrf.text.people import given_names, is_person

_TITLES = {
    title: gender
    for cue, gender in (("titles", ""), ("degrees", ""), ("men", "m"), ("women", "f"))
    for title in phrases(cue)
}
GENERATIONS = frozenset(("jr", "sr", "ii", "iii", "iv"))
_POSSESSIVE, _NAME_BREAK = re.compile(r"['’][sS]\b"), re.compile(r"[\s,.]+")
_PART_OF_AN_IDENTIFIER = re.compile(r"[A-Z][^\W\d_A-Z]+|[A-Z]+(?![^\W\d_A-Z])|[^\W\d_A-Z]+")
_SPACED_FREELY = ("PHONE", "CARD", "IBAN", "ID")
_ACCENTS = re.compile("[\u0300-\u036f]+")
_LETTERS_OR_DIGITS = re.compile(r"[^\W_]+")
_MOST_NAMESAKES, _SHORTEST_INSIDE_A_WORD, _SHORT_RECORD = 100, 4, 2000
_Words = tuple[str, ...]
IsOrdinary = Callable[[str], bool]


class Identity(NamedTuple):
    """What all mentions of one name share."""

    words: _Words
    gender: str = ""

    def __str__(self) -> str:
        return " ".join(self.words) + f" ({self.gender})" * bool(self.gender)


def without_accents(text: str) -> str:
    return text if text.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFKD", text))


def name_words(name: str) -> list[str]:
    """Those of a person's name, without the titles before it or the degrees after it. "Lind, Nora" is Nora Lind."""
    surname, _, given = _POSSESSIVE.sub("", name).partition(", ")
    is_inverted = given and given.rstrip(".").casefold() not in (*_TITLES, *GENERATIONS)
    words = _NAME_BREAK.split(f"{given} {surname}" if is_inverted else f"{surname} {given}")
    words = [word for word in words if any(map(str.isalnum, word))]
    # The last word may be a surname, as in Jack Lord.
    is_last_a_title = bool(words) and words[-1].casefold() in (phrases("degrees") if words[1:] else _TITLES)
    before = [word for word in words[:-1] if word.casefold() not in _TITLES]
    return before if is_last_a_title else [*before, *words[-1:]]


def spelling_rank(name: str) -> tuple[bool, int, bool, bool, int]:
    """The best has capitals and small letters, the most words, nothing but the name, and its accents."""
    words = name_words(name)
    has_usual_case = not (name.isupper() or name.islower())
    is_bare = name.replace(".", "").split(" ") == words
    return has_usual_case, sum(len(word) > 1 for word in words), is_bare, not name.isascii(), len(name)


def _person_spellings(name: str, is_ordinary: IsOrdinary) -> Iterator[tuple[str, bool]]:
    """Each, and whether its letter case counts."""
    words = [word for word in name_words(name) if word.casefold() not in GENERATIONS]
    if words[1:]:
        yield " ".join(words), False
        yield "".join(words), False
    if words[1:] and len(words[-1]) >= _SHORTEST_INSIDE_A_WORD and not is_ordinary(login := words[0][0] + words[-1]):
        yield login, False
    given = [word for word in words[:-1] if word[0].isupper() or name.islower()]
    for word in dict.fromkeys([*given, *words[-1:], *"".join(words[-1:]).split("-")]):
        if is_ordinary(word) and not name.islower():
            yield from ((word.title(), True), (word.upper(), True))
        else:
            yield word, False


def _is_identifier(unit: str) -> bool:
    """Such as OkaforRefund or okafor2."""
    return not ((unit.isalpha() and (unit.islower() or unit.istitle() or unit.isupper())) or unit.isdecimal())


def repeatable(names: Sequence[Span], texts: Sequence[str]) -> Sequence[Span]:
    """In a short record, most names have no word that stands a second time, and need not be looked for."""
    if sum(map(len, texts)) > _SHORT_RECORD:
        return names
    whole = without_accents("\n".join(texts)).casefold()

    def recurs(span: Span) -> bool:
        name = without_accents(span.text).casefold()
        words = _LETTERS_OR_DIGITS.findall(name)
        return not name.isascii() or any(
            whole.count(word) > name.count(word) for word in words if len(word) > 1 or len(name) < 6
        )

    return list(filter(recurs, names))


class Mentions:
    """Finds names again, and the parts of people's names. An ordinary word, such as Will, must keep its capital.

    They are found inside an address or an identifier too, though not inside a run of small letters.
    """

    def __init__(self, names: Iterable[Span] = (), is_ordinary: IsOrdinary = lambda _: False) -> None:
        self._index, self._is_ordinary = Names[Span](), is_ordinary
        self._words_of_people: dict[str, Span] = {}
        self._added: set[tuple[str, str]] = set()
        for span in sorted(names, key=lambda span: (not is_person(span.label), -span.score)):
            self.add_with_parts(span)

    def __bool__(self) -> bool:
        return bool(self._added)

    def add(self, name: str, span: Span, *, is_cased: bool = False) -> None:
        # A lone letter or mark is everywhere, and tells nothing; nor does a small number.
        if sum(map(str.isalnum, name)) <= (3 if name.isdecimal() else 1):
            return
        self._added.add((name, ""))
        for units in map(units_of, {name, without_accents(name)}):
            if len(units) <= MAX_NAME_UNITS:
                self._index.add(units, tuple(units) if is_cased else (None,) * len(units), span)
            if len(units) == 1 and is_person(span.label) and not is_cased and len(name) >= _SHORTEST_INSIDE_A_WORD:
                self._words_of_people.setdefault(units[0].casefold(), span)

    def add_with_parts(self, span: Span, *, with_ordinary_words: bool = True) -> None:
        if (span.text, span.label) in self._added:
            return
        self._added.add((span.text, span.label))
        if is_person(span.label):
            spellings = list(_person_spellings(span.text, self._is_ordinary))
        else:  # "US" is not "us".
            is_short = len(span.text) == 2 and span.text.isupper()
            spellings = [(span.text, is_short or (span.text.isalpha() and self._is_ordinary(span.text)))]
        for name, is_cased in spellings:
            if with_ordinary_words or not is_cased:
                self.add(name, span, is_cased=is_cased)

    def _inside_identifiers(self, units: Units) -> Iterator[tuple[int, int, Span]]:
        identifiers = {
            unit for unit in set(units.written) if len(unit) > _SHORTEST_INSIDE_A_WORD and _is_identifier(unit)
        }
        for index in [index for index, unit in enumerate(units.written) if unit in identifiers] if identifiers else ():
            for part in _PART_OF_AN_IDENTIFIER.finditer(units.text, *units.offsets[index]):
                if span := self._words_of_people.get(part[0].casefold()):
                    yield *part.span(), span

    def matches(self, units: Units) -> Iterator[tuple[int, int, Span]]:
        """The offsets of each mention, and the name that it repeats."""
        yield from self._index.find(units)
        if self._words_of_people:
            yield from self._inside_identifiers(units)

    def find(self, text: str) -> Iterator[Span]:
        return (span.at(text, start, end) for start, end, span in self.matches(Units(text)))


def _identity(text: str, label: str) -> Identity:
    """Only a person's name has parts. Spaces and marks count in any other, unless it is a number that is grouped."""
    words = [part for word in name_words(text) for part in word.split("-")] if is_person(label) else []
    if words:
        plain = ("".join(folded_words(without_accents(word))) for word in words)
        return Identity(tuple(filter(None, plain)) or (text,), _TITLES.get(_NAME_BREAK.split(text)[0].casefold(), ""))
    if label in _SPACED_FREELY and len(number := "".join(folded_words(text))) > 6:
        return Identity((number,))
    return Identity((text if label == "SECRET" else " ".join(without_accents(text).casefold().split()) or text,))


def _gender(name: Identity) -> str:
    """By its title, or else by its given name."""
    return name.gender or (given_names().get(name.words[0], "") if name.words[1:] else "")


def _covers(full: Identity, short: Identity) -> bool:
    """Whether the words of `short` are those of `full`, or their initials, in order."""
    generations = {GENERATIONS.intersection(name.words) for name in (full, short)}
    if short.words[1:] and len(generations) > 1:
        return False
    if short.gender and full.words != short.words and _gender(full) not in ("", short.gender):
        return False
    if {full.gender, short.gender} == {"m", "f"}:
        return False
    remaining = iter(full.words)
    return all(any(word in (whole, whole[0]) for whole in remaining) for word in short.words)


def _is_alike(full: Identity, short: Identity) -> bool:
    return _gender(full) == short.gender if short.gender else full == short


def _with_known_genders(keys: Sequence[Identity], genders: dict[_Words, set[str]]) -> list[Identity]:
    """A title in one mention holds for the same words in the others."""
    return [Identity(key.words, "".join(genders[key.words])) if len(genders[key.words]) == 1 else key for key in keys]


def _owners(best: dict[Identity, Span], genders: dict[_Words, set[str]]) -> dict[Identity, Identity]:
    """For each, the fullest name that it is surely part of."""
    holders = dict[str, list[Identity]]()
    for key in best:
        for word in key.words:
            holders.setdefault(word, []).append(key)

    def fullest(key: Identity) -> Identity:
        near = min((holders[word] for word in key.words if len(word) > 1), key=len, default=[key])
        if not 1 < len(near) <= _MOST_NAMESAKES or not is_person(best[key].label):
            return key
        # Beside Mr Holt and Mrs Holt, a Holt with no title could be either.
        is_ambiguous = len(genders[key.words]) > 1
        fuller = [other for other in near if _covers(other, key) and (not is_ambiguous or _is_alike(other, key))]
        longest = max(fuller, key=lambda other: len("".join(other.words)))
        return longest if all(_covers(longest, other) for other in fuller) else key

    return {key: fullest(key) for key in best}


def identities(names: Sequence[Span]) -> list[tuple[Identity, Span]]:
    """For each, its identity, and the mention that stands for all of that: the best spelt.

    Part of a person's name is that person, unless the text has two whose name it is part of.
    """
    distinct = {(span.text, span.label): span for span in sorted(names, key=lambda span: span.score)}
    keys = [_identity(*name) for name in distinct]
    if len(set(keys)) == len(keys) and sum(is_person(label) for _, label in distinct) < 2:  # As in most cells.
        alone = {
            name: (Identity(key.words) if key.words[1:] else key, distinct[name])
            for name, key in zip(distinct, keys, strict=True)
        }
        return [alone[span.text, span.label] for span in names]
    full_names = [key for key in keys if key.words[1:]]
    run_together: dict[_Words, Identity] = {(key.words[0][0] + key.words[-1],): key for key in full_names}
    run_together |= {("".join(key.words),): key for key in full_names}
    keys, genders = [run_together.get(key.words, key) for key in keys], dict[_Words, set[str]]()
    for key in keys:
        genders.setdefault(key.words, set()).update(key.gender)
    keys, best = _with_known_genders(keys, genders), dict[Identity, Span]()
    for key, span in zip(keys, distinct.values(), strict=True):
        if key not in best or spelling_rank(span.text) >= spelling_rank(best[key].text):
            best[key] = span
    owners, found = _owners(best, genders), {}
    for name, key in zip(distinct, keys, strict=True):
        owner = owners[key]
        needs_gender = len(owner.words) == 1 or len(genders[owner.words]) > 1
        found[name] = owner if needs_gender else Identity(owner.words), best[owner]
    return [found[span.text, span.label] for span in names]
