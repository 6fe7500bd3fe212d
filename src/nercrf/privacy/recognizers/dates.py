"""Dates and ages."""

from nercrf.privacy.recognizers.matching import matching

_MONTHS = (
    "january february march april may june july august september october november december "
    "januar februar märz mai juni juli oktober dezember janvier février mars avril juin juillet août septembre "
    "octobre novembre décembre enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre "
    "diciembre gennaio febbraio aprile maggio giugno luglio settembre ottobre dicembre janeiro fevereiro março maio "
    "junho julho setembro outubro novembro dezembro januari februari maart mei augustus "
    "jan feb mar apr jun jul aug sep sept oct nov dec"
)
_MONTH = rf"(?i:{'|'.join(_MONTHS.split())})\b"
_DAY, _YEAR = r"(?:[12]\d|3[01]|0?[1-9])", r"(?:1[89]|20)\d\d"
_ORDINAL = rf"{_DAY}(?i:st|nd|rd|th|er|\.)?"
_TIME = r"(?:(?:T|,? |,? at )\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d| ?(?i:[ap]m))?)?"
_BEFORE, _AFTER = r"(?<![\d$€£]|\d[./-]|\b[vV]|[Vv]ersion )", r"(?!\d|[./-]\d)"
_YEAR_CUE = (
    "in|since|until|till|from|of|during|by|before|after|between|born|year|early|late|mid|circa|summer|"
    "winter|spring|autumn"
)
_UNIT = (
    r"(?! (?i:units|items|people|euros?|dollars|pounds|words|rows|points|[km]?[mgb]|ms|rpm|metres|meters|"
    r"miles|times)\b)"
)

dates = matching(
    rf"\b{_ORDINAL}(?:(?:, | and | to |[-–]){_ORDINAL}){{0,4}}(?:\s(?:of |de )?|[-/])?{_MONTH}\.?,?"
    rf"(?:\s(?:de )?|[-/]){_YEAR}\b{_TIME}",
    rf"\b{_DAY}[-/]{_MONTH}[-/]\d\d\b",
    rf"\b{_ORDINAL}\s(?:of |de )?(?!may\b|mar\b){_MONTH}",
    rf"\b{_MONTH}\.?\s{_ORDINAL},?\s{_YEAR}\b{_TIME}",
    rf"\b(?=\p{{Lu}}){_MONTH}\.?\s(?:{_DAY}(?:st|nd|rd|th)?\b(?![.,:]\d)|(?:of )?{_YEAR}\b)",
    rf"{_BEFORE}{_YEAR}([./-]){_DAY}\1{_DAY}{_AFTER}{_TIME}",
    rf"{_BEFORE}{_DAY}([./-]) ?{_DAY}\1 ?{_YEAR}{_AFTER}{_TIME}",
    rf"{_BEFORE}{_DAY}/{_DAY}/\d\d{_AFTER}{_TIME}",
    rf"{_BEFORE}(?:0[1-9]|1[0-2])/{_YEAR}{_AFTER}",
    rf"{_YEAR}[年년] ?\d\d?[月월](?: ?\d\d?[日일])?",
    rf"(?i:\b(?:{_YEAR_CUE}))[ -](?P<value>{_YEAR}(?:(?:, | and | to |[-–/]){_YEAR}){{0,8}})\b(?![.,]\d|%){_UNIT}",
    r"(?i:\b(?:born|dob|birth|birthday)\b)[^\d\n]{0,12}(?P<value>\d[\d./-]{4,8}\d)\b",
)

ages = matching(
    r"\b(?P<value>\d\d?|1[01]\d)(?i:[ -](?:years?|yrs?)[ -](?:old|of age)| ?y/?o\b| y\.o\.)",
    r"(?i:\b(?:aged?|age of|age is|turned|turning|turns|(?:i am|i'm|i’m|s?he is|s?he was|i was)(?= \d\d?"
    r"(?:[.,;!]| and| when|$)))):? (?P<value>\d\d?)\b(?![.,]\d|%)",
)
