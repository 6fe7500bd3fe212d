"""Phone numbers, national and tax numbers, and other codes. A mistyped one still tells much, so its shape is enough."""

from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module

import phonenumbers
import regex

from nercrf.core.span import Offsets
from nercrf.privacy.recognizers.matching import AFTER_CUE, any_of, matching

_NATIONAL_FORMATS = (
    "us.ssn us.itin us.ein ca.sin gb.nhs gb.utr ie.pps fr.nir de.idnr at.vnr ch.ssn nl.bsn be.nn es.dni es.nie "
    "it.codicefiscale pt.nif se.personnummer no.fodselsnummer dk.cpr fi.hetu ee.ik pl.pesel cz.rc ro.cnp gr.amka "
    "tr.tckimlik ru.inn il.idnr za.idnr in_.aadhaar in_.pan cn.ric jp.in_ kr.rrn au.tfn nz.ird br.cpf br.cnpj "
    "mx.curp cl.rut eu.vat"
)
_REGIONS = ("US", "GB", "DE", "FR", "ES", "IT", "PT", "PL", "CZ", "NO", "DK", "EE", "BR", "MX", "IN", "CN", "SG", "HK")
_ID_CUE = (
    "ssn|social security|national insurance|nino|nhs|passport|driver['’]?s? licen[cs]e|driving "
    "licen[cs]e|tax(?:payer)?|"
    "vat|tin|national id|id card|identity card|identification|personnummer|cpf|dni|pesel|bsn|aadhaar"
)
_CODE_CUE = (
    "account|acct|routing|sort code|case|claim|policy|application|file|docket|ref|reference|member|membership|customer|"
    "patient|employee|student|badge|mrn|record|invoice|order|booking|ticket|serial|licen[cs]e|plate|registration|"
    "tracking|card|id|plot|parcel|imei|vin|swift|bic|ending in|ends in"
)
_PHONE_CUE = (
    r"phone|telephone|tel|mobile|mob|cell|fax|call|calling|dial|text|whatsapp|sms|ring|reach|contact|"
    r"telefon|office|desk"
)
# Letters and digits in groups, of which the first or the second has a digit.
_VALUE = (
    r"(?P<value>(?:[A-Z]{1,4}[ -])?[A-Za-z]{0,6}\d[A-Za-z\d]*+(?:[./-][A-Za-z\d]++| \d{2,}+\b|"
    r" [A-D]\b(?! \p{Ll}{4})){0,8})"
)
_GROUPS = r"(?<![\w+.,/:-])(?:\(\d{1,4}\) ?)?\d{2,}+(?:[ .-]\d{2,}+){0,5}+(?![\w/]|[.,:]\d)"
_AMOUNT = regex.compile(
    r"\d{1,3}(?:[ .,]\d{3})+[.,]\d\d?|\d{1,3}(?:[.,]\d{3})+|\d+[.,]\d+|[\d .,]*0 ?00|(?:(?:1[89]|20)\d\d[ -]?)+"
    r"|\d{1,4}-\d{1,3}0|(?:\d\d? )+\d\d?"
)
_CURRENCY = regex.compile(r"(?:\p{Sc}|\b(?:USD|EUR|GBP|CHF|JPY|[SND][EOK]K|PLN)) ?$")
_UNIT = regex.compile(
    r" ?(?:\p{Sc}|%|(?:USD|EUR|GBP|kr|euros?|dollars|pounds|bytes|units|people|rows|[kKMG]?B|k?m|kg|ms)\b)"
)


def _digits(text: str) -> int:
    return sum(map(str.isdigit, text))


def has_unit(text: str, start: int, end: int) -> bool:
    return bool(_CURRENCY.search(text, max(0, start - 5), start) or _UNIT.match(text, end))


def _is_amount(match: regex.Match[str]) -> bool:
    return bool(len(match[0]) < 40 and _AMOUNT.fullmatch(match[0])) or has_unit(match.string, *match.span())


def _is_short(match: regex.Match[str]) -> bool:
    return _digits(match["value"]) < 4 or bool(regex.fullmatch(r"(?:19|20)\d\d|\d+\.\d\d?", match["value"]))


@cache
def _validators() -> list[Callable[[str], bool]]:
    return [import_module(f"stdnum.{name}").is_valid for name in _NATIONAL_FORMATS.split()]


def _is_no_national_number(match: regex.Match[str]) -> bool:
    is_candidate = _digits(match[0]) >= (9 if match[0].replace(" ", "").isdecimal() else 4) and 9 <= len(match[0]) <= 30
    return not is_candidate or _is_amount(match) or not any(is_valid(match[0]) for is_valid in _validators())


def _is_no_local_number(match: regex.Match[str]) -> bool:
    if not 8 <= _digits(match[0]) <= 13 or match[0].isdecimal() or _is_amount(match):
        return True
    parsed = (phonenumbers.parse(match[0], region) for region in _REGIONS if not match[0].startswith("0"))
    return match[0][0] not in "(0" and not any(map(phonenumbers.is_valid_number, parsed))


def _international_numbers(text: str) -> Iterator[Offsets]:
    for window in regex.finditer(r"[+＋][\d\s().-]{6,30}", text):
        for match in phonenumbers.PhoneNumberMatcher(window[0], None, phonenumbers.Leniency.POSSIBLE):
            yield window.start() + match.start, window.start() + match.end


phone_numbers = any_of(
    _international_numbers,
    matching(_GROUPS, unless=_is_no_local_number),
    matching(
        rf"(?i:\b(?:{_PHONE_CUE})\b\.?(?: (?:me|us|him|her|them))?(?: (?:on|at))?){AFTER_CUE}"
        rf"(?P<value>\(?\d[\d ().-]{{4,20}}\d)(?!\d|[.,:]\d)",
        unless=lambda match: _digits(match["value"]) < 6,
    ),
)

national_numbers = any_of(
    matching(rf"(?i:\b(?:{_ID_CUE})){AFTER_CUE}{_VALUE}", unless=_is_short),
    matching(
        r"(?<![\d-])\d{3}-\d\d-\d{4}(?![\d-])",
        r"\b(?:[A-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]|[a-z]{2} ?\d\d ?\d\d ?\d\d ?[b-d])\b",
    ),
    matching(r"(?<![\w.,/+-])[A-Z\d]++(?:[./+-][A-Z\d]++| \d{2,}+\b){0,6}+(?!\w)", unless=_is_no_national_number),
)

codes = any_of(
    matching(rf"(?i:\b(?:{_CODE_CUE})\b\.?){AFTER_CUE}{_VALUE}", unless=_is_short),
    matching(rf"(?i:\b(?:nos?|nr)\.)\s?{_VALUE}", unless=lambda match: _digits(match["value"]) < 3),
    matching(
        r"(?<![\w/.])\d{3,6}/\d{2,6}(?![\w/])",
        r"\b\d:\d\d-[a-z]{2}-\d{3,6}\b",
        r"\b[\dA-Fa-f]{8}(?:-[\dA-Fa-f]{4}){3}-[\dA-Fa-f]{12}\b",
        unless=lambda match: match[0].endswith("00") and "/" in match[0] and match[0].index("/") == 3,
    ),
    matching(
        r"(?<![\w.-])(?!(?:ISO|IEC|RFC|CVE|UTF|SHA|RTX|GTX|USD|EUR|GBP|FY|Q\d|[vV]\d))"
        r"(?=[\d-]{0,40}[A-Za-z])[A-Z\d]++(?:-[A-Z\d]++){0,6}+(?![\w]|\.\d)",
        unless=lambda match: _digits(match[0]) < 4 or len(match[0]) < 7,
    ),
    matching(_GROUPS, unless=lambda match: _digits(match[0]) < 9 or _is_amount(match)),
)
