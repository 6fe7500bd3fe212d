"""Dates and ages."""

from nercrf.redaction.recognizers.clues import NUMBER
from nercrf.redaction.recognizers.matching import after, at
from nercrf.text.cues import any_phrase

_MONTH = rf"{any_phrase('months')}\b"
_DAY, _MONTH_NUMBER, _YEAR = r"(?:[12]\d|3[01]|0?[1-9])", r"(?:1[0-2]|0?[1-9])", r"(?:1[89]|20)\d\d"
_ORDINAL = rf"{_DAY}(?i:st|nd|rd|th|er|\.)?"
_TIME = r"(?:(?:T|,? |,? at )\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d| ?(?i:[ap]m))?)?"
_BEFORE, _AFTER = r"(?<![$€£]|\d[./]|\b[vV]|[Vv]ersion )", r"(?!\d|[./]\d)"
_OF = r"(?i:of |del? (?:año )?)?"
_NO_UNIT = rf"(?![.,]\d| ?%| {any_phrase('units')}\b)"
_UP_TO = r" ?(?:[-–]|bis(?: zum)?|und) ?"
_AND = rf"(?:, | {any_phrase('and')} |[-–/])"

_IN_WORDS = (
    rf"\b{_ORDINAL}(?:(?:, | {any_phrase('and')} |{_UP_TO}){_ORDINAL}){{0,4}}(?:\s{_OF}|[-/])?{_MONTH}"
    rf"\.?,?(?:\s{_OF}|[-/]){_YEAR}\b{_TIME}",
    rf"\b{_DAY}[-/]{_MONTH}[-/]\d\d\b",
    rf"\b{_ORDINAL}\s{_OF}(?!may\b|mar\b){_MONTH}",
)
_IN_DIGITS = (
    rf"{_YEAR}(?P<mark>[./-]){_DAY}(?P=mark){_DAY}{_AFTER}{_TIME}",
    rf"{_DAY}(?P<mark>[./-]) ?{_DAY}(?P=mark) ?{_YEAR}{_AFTER}{_TIME}",
    rf"{_DAY}/{_DAY}/\d\d{_AFTER}{_TIME}",
    rf"(?=\d\d){_DAY}(?P<mark>[.-])(?=\d\d){_MONTH_NUMBER}(?P=mark)\d\d{_AFTER}(?!-\d)",
    rf"(?:[12]\d|3[01])(?<!1[0-2])\.[1-9]\.[12]\d{_AFTER}(?!-)",  # With a lower day, it is as likely a version.
    rf"(?<={any_phrase('day')} ){_DAY}\. ?{_MONTH_NUMBER}\.(?:\d\d\b)?{_AFTER}",
    # The first day of a stay, as in 3.-17.4.2021.
    rf"{_DAY}\.?(?:{_MONTH_NUMBER}\.?)?(?={_UP_TO}{_DAY}\. ?{_MONTH_NUMBER}\. ?\d\d)",
    rf"{_MONTH_NUMBER}/{_YEAR}{_AFTER}",
    rf"(?:0[1-9]|(?<={any_phrase('day')} ){_MONTH_NUMBER})/\d\d{_AFTER}",
    rf"{_YEAR}[年년] ?\d\d?[月월](?: ?\d\d?[日일])?",
)

DATES = (
    at(NUMBER, rf"(?=\d\d?(?!\d)[^\d\n]?[^\n]{{0,40}}?\p{{L}}{{3}})(?:{'|'.join(_IN_WORDS)})"),
    at(NUMBER, rf"(?=\d++(?:[./–年년-]| [-–bu])){_BEFORE}(?:{'|'.join(_IN_DIGITS)})"),
    at(
        NUMBER,
        rf"(?={_YEAR}\b)(?<=\b{any_phrase('year')}[ -]){_YEAR}(?:{_AND}{_YEAR}){{0,8}}\b{_NO_UNIT}",
    ),
    at(
        "months",
        rf"\p{{L}}++\.?\s{_ORDINAL},?\s{_YEAR}\b{_TIME}",
        rf"(?:\p{{Lu}}|(?!march\b)\p{{L}}(?=\p{{L}}{{3}}))\p{{L}}++\.?\s{_OF}{_YEAR}\b",
        rf"\p{{Lu}}\p{{L}}++\.?\s{_DAY}(?:st|nd|rd|th)?\b(?![.,:]\d)",
    ),
    after("birth", r"[^\d\n]{0,12}(?P<value>\d[\d./-]{4,8}\d)\b"),
)

_AGE = r"(?:1[01]\d|\d\d?)"
AGES = (
    at(
        NUMBER,
        rf"(?={_AGE} {any_phrase('age_closing')}\b)(?<=\b{any_phrase('age_opening')} ){_AGE} \p{{L}}++",
        rf"(?<![\w.,])(?P<value>{_AGE})[ –.-]{{0,3}}{any_phrase('years_old')}(?!\p{{L}})",
    ),
    after("age", r":? (?P<value>\d\d?)\b(?![.,]\d|%)"),
    after("being", r" (?P<value>\d\d?)(?=[.,;!](?!\d)| and| when|$)"),
)
