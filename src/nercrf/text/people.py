"""What is known of people's names: by the name of their type, and from Faker's lists."""

from functools import cache
from importlib import import_module

_PERSON_TYPES = ("per", "pers", "person", "people", "name")
_LOCALES_WITH_CUES = ("en_US", "en_GB", "de_DE", "es_ES", "fr_FR")
_OTHER_LATIN_LOCALES = (
    "it_IT", "pt_BR", "nl_NL", "pl_PL", "cs_CZ", "hu_HU", "ro_RO", "hr_HR", "sv_SE", "no_NO", "da_DK", "fi_FI", "tr_TR",
    "en_IN", "en_IE", "en_NG", "id_ID",
)  # fmt: skip


@cache
def is_person(label: str) -> bool:
    return label.casefold() in _PERSON_TYPES


def _listed(locale: str, kind: str) -> list[str]:
    names = getattr(import_module(f"faker.providers.person.{locale}").Provider, kind, ())
    return sorted(name for name in names if name.isalpha())


@cache
def given_names() -> dict[str, str]:
    """In small letters, each with m or f, or with nothing if both bear it."""
    men, women = (
        {name.casefold() for locale in _LOCALES_WITH_CUES for name in _listed(locale, kind)}
        for kind in ("first_names_male", "first_names_female")
    )
    rarer = dict.fromkeys(map(str.casefold, _listed("en", "first_names")), "")
    return rarer | dict.fromkeys(men, "m") | dict.fromkeys(women, "f") | dict.fromkeys(men & women, "")


@cache
def common_surnames() -> frozenset[str]:
    """In small letters."""
    return frozenset(name.casefold() for locale in _LOCALES_WITH_CUES for name in _listed(locale, "last_names"))


def names_by_country() -> list[tuple[list[str], list[str]]]:
    """The given names and the surnames of each."""
    locales = (*_LOCALES_WITH_CUES, *_OTHER_LATIN_LOCALES)
    lists = ((_listed(locale, "first_names"), _listed(locale, "last_names")) for locale in locales)
    return [(given, surnames) for given, surnames in lists if given and surnames]
