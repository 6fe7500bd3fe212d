"""Invented values, in the text's language. None is in the input or the key, and contact details reach nobody."""

import random
import re
import string
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING

from nercrf.redaction.key import Key
from nercrf.redaction.mentions import GENERATIONS, IsOrdinary, name_words, without_accents
from nercrf.text.cues import phrases, phrases_of
from nercrf.text.names import folded_words
from nercrf.text.people import given_names, is_person

if TYPE_CHECKING:
    from faker import Faker

_LOCALES = "en_US de_DE es_ES fr_FR it_IT pt_PT nl_NL pl_PL sv_SE da_DK no_NO fi_FI cs_CZ tr_TR ru_RU zh_CN ja_JP ko_KR"
_TRIES, _NONE_LEFT = 40, "\0"
_PARTICLES = frozenset(phrases("particles"))
_RESERVED_NETWORKS = ("192.0.2", "198.51.100", "203.0.113")
_IN_RESERVED_ADDRESSES = frozenset(("example", "com", "org", "net", "https"))
_NAME_PART, _DATE_PART = (
    re.compile(r"[^\s,.-]+?(?=(?:['’]s)?(?:[\s,.-]|$))"),
    re.compile(r"(\d+)(st|nd|rd|th)?|[^\W\d_]+"),
)


@cache
def _faker(language: str) -> "Faker":
    from faker import Faker

    locale = next((locale for locale in _LOCALES.split() if locale.startswith(f"{language}_")), "en_US")
    return Faker(locale, use_weighting=False)


def _folded(text: str) -> list[str]:
    return folded_words(without_accents(text))


def _scrambled(text: str) -> str:
    """Of the same shape."""

    def other(character: str) -> str:
        letters = string.ascii_uppercase if character.isupper() else string.ascii_lowercase
        return random.choice(string.digits if character.isdigit() else letters) if character.isalnum() else character

    return "".join(map(other, text))


def _near(number: int, reach: int) -> int:
    return abs(number + random.choice((-1, 1)) * random.randint(1, reach))


def _date_part(language: str, part: re.Match[str]) -> str:
    """A number up to 12 will do as a day, a month or an hour."""
    if part[2]:
        return f"{random.randint(4, 20)}th"
    if part[1]:
        return str(_near(int(part[1]), 9) if len(part[1]) == 4 else random.randint(1, 12)).zfill(min(4, len(part[1])))
    if part[0].casefold() not in phrases("months"):
        return part[0]
    month = random.choice((phrases_of(language, "months") or phrases_of("en", "months"))[:12])
    return month if part[0].islower() else month.capitalize()


def _ip_address(original: str) -> str:
    if original.count(":") == 5 or "-" in original:
        return f"00:00:5E:00:53:{random.randrange(256):02X}"
    if ":" in original:
        return f"2001:db8::{random.getrandbits(16):x}:{random.getrandbits(16):x}"
    return f"{random.choice(_RESERVED_NETWORKS)}.{random.randint(1, 254)}"


def _phone(language: str) -> str:
    return _faker(language).numerify(
        random.choice(phrases_of(language, "fake_phones") or phrases_of("en", "fake_phones"))
    )


def _address(language: str, original: str) -> str:
    has_a_street = re.search(r"[^\W\d_]{3}", original)
    return " ".join(_faker(language).street_address().split()) if has_a_street else _scrambled(original)


def _maker(label: str, original: str, language: str) -> Callable[[], str] | None:
    """There is none for a type of the user's own, or for MISC."""
    faker = _faker(language)
    makers: dict[str, Callable[[], str]] = {
        **dict.fromkeys(("LOC", "LOCATION", "GPE"), faker.city),
        **dict.fromkeys(("ORG", "ORGANIZATION"), lambda: f"{faker.last_name_male()} & {faker.last_name_male()}"),
        **dict.fromkeys(("CARD", "ID", "CODE", "SECRET"), partial(_scrambled, original)),
        "ADDRESS": partial(_address, language, original),
        "EMAIL": faker.safe_email,
        "URL": lambda: f"https://example.org/{faker.lexify('????????').lower()}",
        "IP": partial(_ip_address, original),
        "PHONE": partial(_phone, language),
        "IBAN": lambda: f"{original[:2]}00{_scrambled(original[4:])}",  # No account has these check digits.
        "HANDLE": lambda: "@" * original.startswith("@") + faker.user_name() + faker.numerify("##"),
        "DATE": lambda: _DATE_PART.sub(partial(_date_part, language), original),
        "AGE": lambda: re.sub(r"\d{1,3}", lambda age: str(_near(int(age[0]), 9)), original),
    }
    return makers.get(label.upper())


class Fakes:
    def __init__(self, key: Key | None, is_ordinary: IsOrdinary) -> None:
        self._is_ordinary, self._words, self._values = is_ordinary, set[str](), set[str]()
        self.avoid(key.values() if key else ())
        self.avoid_values(key.values() if key else ())

    def avoid(self, texts: Iterable[str]) -> None:
        for text in texts:
            self._words.update(_folded(text))

    def avoid_values(self, values: Iterable[str]) -> None:
        """A date or a number is made of words that any text has, so it is compared whole."""
        self._values.update("".join(_folded(value)) for value in values)

    def _is_free(self, fake: str, key: Key) -> bool:
        words = _folded(fake)
        if not words or key.has(fake) or "".join(words) in self._values:
            return False
        own = [word for word in words if word not in _IN_RESERVED_ADDRESSES and word not in phrases("months")]
        return self._words.isdisjoint(word for word in own if len(own) == 1 or len(word) > (2 if word.isalpha() else 4))

    def _fake(self, key: Key, identity: str, text: str, makers: Iterable[Callable[[], str]]) -> str | None:
        if known := key.fake_of(identity):
            return known
        candidates = (make() for make in makers for _ in range(_TRIES))
        if fake := next((fake for fake in candidates if self._is_free(fake, key)), None):
            key.add_fake(identity, fake, text)
        return fake

    def _name_word(self, key: Key, word: str, language: str, *, is_surname: bool) -> str | None:
        """Restoring an ordinary word would change the answer's other sentences, so no fake is one."""
        faker, gender = _faker(language), "" if is_surname else given_names().get(word.casefold(), "")
        listed = {"m": faker.first_name_male, "f": faker.first_name_female}.get(gender, faker.first_name)
        # In Polish, Faker has surnames only for a gender.
        draw = faker.last_name_male if is_surname else listed

        def single() -> str:
            name = draw()
            keeps_the_initial = _folded(name[0]) == _folded(word[0])
            is_ordinary = self._is_ordinary(name) or name.casefold() in phrases("months")
            return name if name.isalpha() and not (keeps_the_initial or is_ordinary) else ""

        def compound() -> str:
            return single() + single().lower()

        is_cased = not (word.islower() or word.isupper())
        return self._fake(key, f"name {''.join(_folded(word))}", word if is_cased else word.title(), (single, compound))

    def _initial(self, key: Key, letter: str, fullest: Sequence[str], language: str) -> str:
        """That of the fake for the word that it stands for, if the text has that word."""
        whole = next((word for word in fullest if word[1:] and word[0].casefold() == letter.casefold()), f"{letter}.")
        return (self._name_word(key, whole, language, is_surname=whole == fullest[-1]) or _NONE_LEFT)[0]

    def _person(self, key: Key, mention: str, full_name: str, language: str) -> str | None:
        """Word by word, so that a surname alone gets the same as it does in the full name."""
        own, fullest = {part for word in name_words(mention) for part in word.split("-")}, name_words(full_name)
        given = {part.casefold() for word in fullest[:-1] for part in word.split("-")}

        def replaced(part: re.Match[str]) -> str:
            word = part[0]
            is_a_particle = word in _PARTICLES and not mention.islower()
            if word not in own or is_a_particle or word.casefold() in GENERATIONS:
                return word
            if len(word) == 1 and word.isascii():
                return self._initial(key, word, fullest, language)
            is_given = word.casefold() in (given if fullest[1:] else given_names())
            fake = self._name_word(key, word, language, is_surname=not is_given) or _NONE_LEFT
            return fake.upper() if word.isupper() else fake

        if known := key.fake_of(f"mention {mention}"):
            return known
        fake = _NAME_PART.sub(replaced, mention)
        if _NONE_LEFT in fake or fake == mention:
            return None
        if len(fake) > 2 and any(len(word) == 1 for word in own) and not key.has(fake):  # An initial has no entry.
            key.add_fake(f"mention {mention}", fake, mention)
        key.add_full_name(" ".join(fullest))
        return fake

    def stand_in(self, key: Key, identity: str, label: str, mention: str, name: str, language: str) -> str | None:
        """`name` is the mention's best spelling. There is none if the type has no fakes, or if none is left."""
        if is_person(label):
            return self._person(key, mention, name, language)
        maker = _maker(label, name, language)
        return self._fake(key, identity, name, [maker]) if maker else None
