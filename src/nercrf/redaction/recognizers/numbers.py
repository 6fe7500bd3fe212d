"""Phone numbers, national and tax numbers, and other codes. A mistyped one still tells much, so its shape is enough."""

from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module

import phonenumbers
import regex

from nercrf.core.span import Offsets
from nercrf.redaction.recognizers.clues import FIGURES, MARKS, NUMBER
from nercrf.redaction.recognizers.matching import AFTER_CUE, Match, Rule, after, at, within
from nercrf.text.cues import any_phrase

# By the count of their letters and digits.
_NATIONAL_FORMATS = {
    8: "nl.bsn ie.pps cl.rut au.tfn nz.ird il.idnr",
    9: "us.ssn us.itin us.ein ca.sin ie.pps nl.bsn es.dni es.nie pt.nif cz.rc il.idnr au.tfn nz.ird cl.rut",
    10: "gb.nhs gb.utr at.vnr se.personnummer dk.cpr cz.rc ru.inn in_.pan fi.hetu eu.vat",
    11: "de.idnr be.nn no.fodselsnummer fi.hetu ee.ik pl.pesel gr.amka tr.tckimlik br.cpf eu.vat",
    12: "se.personnummer ru.inn in_.aadhaar jp.in_ eu.vat",
    13: "ch.ssn ro.cnp za.idnr kr.rrn eu.vat",
    14: "br.cnpj eu.vat",
    15: "fr.nir",
    16: "it.codicefiscale",
    18: "cn.ric mx.curp",
}
_REGIONS = ("US", "GB", "DE", "FR", "ES", "IT", "PT", "PL", "CZ", "NO", "DK", "EE", "BR", "MX", "IN", "CN", "SG", "HK")
# Letters and digits in groups, of which the first or the second has a digit.
_VALUE = (
    r"(?P<value>(?:[A-Z]{1,4}[ -])?[A-Za-z]{0,6}\d[A-Za-z\d]*+(?:[./-][A-Za-z\d]++| \d{2,}+\b|"
    r" [A-D]\b(?! \p{Ll}{4})){0,8})"
)
_GROUPS = r"(?<![\w+.,/:-])(?:\(\d{1,4}\) ?)?\d{2,}+(?:[ .-]\d{2,}+){0,5}+(?![\w/]|[.,:]\d)"
_CAPITALS_AND_DIGITS = (
    r"(?<![\w.-])(?=[A-Z\d])(?!(?:ISO|IEC|RFC|CVE|UTF|SHA|RTX|GTX|USD|EUR|GBP|FY|Q\d|[vV]\d))"
    r"(?=[\d-]{0,40}[A-Za-z])[A-Z\d]++(?:-[A-Z\d]++){0,6}+(?![\w]|\.\d)"
)
_AMOUNT = regex.compile(
    r"\d{1,3}(?:[ .,]\d{3})+[.,]\d\d?|\d{1,3}(?:[.,]\d{3})+|\d+[.,]\d+|[\d .,]*0 ?00|(?:(?:1[89]|20)\d\d[ -]?)+"
    r"|\d{1,4}-\d{1,3}0|(?:\d\d? )+\d\d?"
)
_CURRENCY = regex.compile(r"(?<=(?:\p{Sc}|\b(?:USD|EUR|GBP|CHF|JPY|[SND][EOK]K|PLN)) ?)")
_UNIT = regex.compile(rf" ?(?:\p{{Sc}}|%|(?:B|m|{any_phrase('units')})\b)")
_INTERNATIONAL = regex.compile(r"\+[\d\s().-]{6,30}")
# Each line of a log has these, and checking them against every country's numbers would take most of the time.
_DATE_OR_IP = regex.compile(r"(?:19|20)\d\d-[01]\d-[0-3]\d(?: \d\d)?|(?:(?:1?\d?\d|2[0-5]\d)(?:\.|$)){4}")
_YEAR_OR_PRICE = regex.compile(r"(?:19|20)\d\d|\d+\.\d\d?")
_SPELT_DIGIT = rf"{any_phrase('digits')}\b"
_AFTER_PHONE_CUE = rf"(?<=\b{any_phrase('phone')}\b[^.\d]{{0,30}})"
_DIALLED = regex.compile(rf"0\d{{1,4}} \d|{_AFTER_PHONE_CUE}")
_BETWEEN_SPELT_DIGITS = r"[\s,.-]{1,3}"


def _digits(text: str) -> int:
    return sum(map(str.isdigit, text))


def has_unit(text: str, start: int, end: int) -> bool:
    """No amount starts as a dialled number does."""
    return text[start] not in "+(0" and bool(_CURRENCY.match(text, start) or _UNIT.match(text, end))


def _is_amount(match: Match) -> bool:
    return bool(len(match[0]) < 40 and _AMOUNT.fullmatch(match[0])) or has_unit(match.string, *match.span())


def _is_short(match: Match) -> bool:
    return _digits(match["value"]) < 4 or bool(_YEAR_OR_PRICE.fullmatch(match["value"]))


@cache
def _validators(size: int) -> list[Callable[[str], bool]]:
    return [import_module(f"stdnum.{name}").is_valid for name in _NATIONAL_FORMATS.get(size, "").split()]


def _is_no_national_number(match: Match) -> bool:
    number = match[0]
    if (
        _DIALLED.match(match.string, match.start())
        or not 9 <= len(number) <= 30
        or _digits(number) < (9 if number.replace(" ", "").isdecimal() else 4)
    ):
        return True
    if _DATE_OR_IP.fullmatch(number):
        return True
    return _is_amount(match) or not any(is_valid(number) for is_valid in _validators(sum(map(str.isalnum, number))))


def _is_no_local_number(match: Match) -> bool:
    if not 8 <= _digits(match[0]) <= 13 or match[0].isdecimal() or _DATE_OR_IP.fullmatch(match[0]) or _is_amount(match):
        return True
    if match[0][0] in "(0":
        return False
    national = int("".join(filter(str.isdecimal, match[0])))
    numbers = (phonenumbers.PhoneNumber(phonenumbers.country_code_for_region(region), national) for region in _REGIONS)
    return not any(map(phonenumbers.is_valid_number, numbers))


def _international_numbers(text: str, start: int, end: int) -> Iterator[Offsets]:
    """`builtin:personal` finds those of seven digits or more. Some small countries have shorter ones."""
    for window in _INTERNATIONAL.finditer(text, start, end):
        if _digits(window[0]) < 7 or "\n" in window[0]:
            for match in phonenumbers.PhoneNumberMatcher(window[0], None, phonenumbers.Leniency.POSSIBLE):
                yield window.start() + match.start, window.start() + match.end


def _spelt_digits(least: int) -> str:
    """As a transcript has them."""
    first = rf"(?<!\b{_SPELT_DIGIT}{_BETWEEN_SPELT_DIGITS}){_SPELT_DIGIT}"
    return rf"{first}(?:{_BETWEEN_SPELT_DIGITS}{_SPELT_DIGIT}){{{least - 1},}}+"


PHONE_NUMBERS = (
    Rule(FIGURES, _international_numbers),
    within(FIGURES, _GROUPS, unless=_is_no_local_number),
    after(
        "phone",
        rf"{AFTER_CUE}(?P<value>\(?\d[\d ()./-]{{4,20}}\d)(?!\d|[.,:]\d)",
        unless=lambda match: _digits(match["value"]) < 6,
    ),
    at("digits", rf"(?={_spelt_digits(6)}){_AFTER_PHONE_CUE}{_spelt_digits(6)}"),
)

NATIONAL_NUMBERS = (
    after("national_number", AFTER_CUE + _VALUE, unless=_is_short),
    within(
        FIGURES,
        r"(?<![\d-])\d{3}-\d\d-\d{4}(?![\d-])",
        r"\b(?:[A-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]|[a-z]{2} ?\d\d ?\d\d ?\d\d ?[b-d])\b",
    ),
    within(
        FIGURES, r"(?<![\w.,/+-])[A-Z\d]++(?:[./+-][A-Z\d]++| \d{2,}+\b){0,6}+(?!\w)", unless=_is_no_national_number
    ),
)

CODES = (
    after("code", AFTER_CUE + _VALUE, unless=_is_short),
    after("numbered", rf"\s?:?\s?{_VALUE}", unless=lambda match: _digits(match["value"]) < 3),
    *(after(cue, rf"{AFTER_CUE}(?P<value>{_spelt_digits(4)})") for cue in ("code", "national_number", "pin")),
    at("digits", _spelt_digits(7)),
    at(
        NUMBER,
        r"(?<![\w/.])(?!\d{3}/\d*00\b)\d{3,6}/\d{2,6}(?![\w/])",
        r"\b\d:\d\d-[a-z]{2}-\d{3,6}\b",
    ),
    within(FIGURES, r"\b[\dA-Fa-f]{8}(?:-[\dA-Fa-f]{4}){3}-[\dA-Fa-f]{12}\b"),
    *(
        within(clue, _CAPITALS_AND_DIGITS, unless=lambda match: _digits(match[0]) < 4 or len(match[0]) < 7)
        for clue in (FIGURES, MARKS)
    ),
    within(FIGURES, _GROUPS, unless=lambda match: _digits(match[0]) < 9 or _is_amount(match)),
)
