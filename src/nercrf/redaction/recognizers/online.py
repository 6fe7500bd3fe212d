"""Addresses on networks, user handles, and keys and tokens."""

import ipaddress
from collections.abc import Iterator

import regex

from nercrf.core.span import Offsets
from nercrf.redaction.recognizers.clues import COLON, MARKS
from nercrf.redaction.recognizers.code import is_decorator, is_expression
from nercrf.redaction.recognizers.matching import AFTER_CUE, Match, Rule, after, at, within
from nercrf.text.cues import any_phrase

_URL_PART = r"[^\s<>\"'`。]"
_URL_END = r"[^\s<>\"'`。.,;:!?)\]}]"
_DOMAINS = "com|org|net|edu|gov|info|io|co|me|app|dev|biz|uk|de|fr|nl|se|no|dk|fi|es|it|ch|at|ru|cn|jp|br|au|ca|eu"
_NO_ADDRESS_FOLLOWS = regex.compile(
    r"(?im)(?<=\b(?:v|ver|version|build|release|firmware|section)\.?[ :=]{0,2}|[a-z]/|^#{1,6} \[|^#{2,6} )"
)
_SLICE = regex.compile(r"\d{0,3}::?\d{0,3}")
_PRIVATE_KEY = regex.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----(?:[\w\s+/=:,]|-(?!----))*+(?:-----END [A-Z ]{0,30}KEY-----)?"
)

URLS = (
    within(
        MARKS,
        rf"(?i:\b(?:[a-z][a-z+]{{1,15}}://|www\.)){_URL_PART}*{_URL_END}",
        rf"(?<![\w@.-])(?:[A-Za-z\d-]{{2,63}}+\.){{1,8}}(?:{_DOMAINS})(?![\w@(-]|\.\w)(?:/{_URL_PART}*{_URL_END})?",
    ),
)
SPELT_OUT_EMAILS = (
    at(
        "at_sign",
        r"(?<=(?P<lead>(?<![\w.+-])[\w.+-]{1,64} ?[\[(]))\w++[\])] ?[\w-]++(?i:(?:\.| ?[\[(]dot[\])] ?| dot )[\w-]++)+",
    ),
)


def _is_no_address(match: Match) -> bool:
    try:
        ipaddress.ip_address(match[0])
    except ValueError:
        return True
    is_version = _NO_ADDRESS_FOLLOWS.match(match.string, match.start())
    return bool(is_version or _SLICE.fullmatch(match[0])) or not any(map(str.isdigit, match[0]))


IP_ADDRESSES = (
    within(
        MARKS,
        r"(?<![A-Za-z\d_.])\d{1,3}(?:\.\d{1,3}){3}(?![A-Za-z\d_]|\.\d)",
        r"(?<![\w:])[\dA-Fa-f]{0,4}(?::[\dA-Fa-f]{0,4}){2,7}(?![\w:]|\.\d)",
        unless=_is_no_address,
    ),
    within(MARKS, r"(?<![\w:-])[\dA-Fa-f]{2}([:-])[\dA-Fa-f]{2}(?:\1[\dA-Fa-f]{2}){4}(?![\w:-])"),
)


def _is_code(match: Match) -> bool:
    return is_expression(match.string, match.start("value"))


HANDLES = (
    within(
        MARKS,
        r"(?<![\w@.])@[^\W\d](?>[\w.-]{0,38}\w)(?![\w@(])",
        unless=lambda match: is_decorator(match.string, *match.span()),
    ),
    within(MARKS, r"(?:[/\\]{1,2}(?:home|Users)[/\\]{1,2}|(?<![\w/])/?u/)(?P<value>\w[\w.-]{1,60}\w)"),
    after("user_name", r"(?: is| ist| es|\s?[:=]) ?['\"]?(?P<value>\w[\w.\\-]{1,60}\w)", unless=_is_code),
    after("user", r"(?:\s?[:=] ?['\"]?| (?=[a-z]+[\d_.]\w))(?P<value>\w[\w.-]{1,60}\w)", unless=_is_code),
    after("logged_in", r" (?!invalid\b|the\b|my\b|your\b)(?P<value>[a-z][\w.-]{1,30}\w)"),
)


def _private_key(text: str, start: int, _: int) -> Iterator[Offsets]:
    if match := _PRIVATE_KEY.match(text, max(0, start - len("-----"))):
        yield match.span()


_QUOTED = r"""(?:["“„](?P<value>[^"”“\n]{3,80}+)["”“]|(?<= )'(?P<value>[^'\n]{3,80}+)')"""
_UNLIKE_A_WORD = r"""['"]?(?P<value>(?=[^\s\d]{0,40}\d|\S{1,40}[!@#$%^&*_]\S|\p{Ll}+\p{Lu})[^\s'"]{4,}(?<![,;.]))"""
SECRETS = (
    Rule("private_key", _private_key),
    within(
        MARKS,
        r"(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+",
        r"\b(?:(?:sk|pk|rk|gh[pousr]|github_pat|glpat|xox[abprs]|hf|npm)[-_][\w-]{12,}+|A[KS]IA[A-Z\d]{16}|AIza[\w-]{30,}+)",
        # A long run that keeps changing between letters and digits was not typed as words.
        r"(?<![\w+/-])(?=[\w+/-]{20})(?=(?:[A-Za-z_+/-]{0,40}+\d++(?=[A-Za-z])){3})[\w+/-]++={0,2}",
        r"(?<=\s-u )\w++:\S++",
    ),
    after(
        "credentials",
        r"(?<=Basic) (?P<value>(?!\p{Lu}?\p{Ll}++\b)[\w+/]{12,}+=*)",
        rf"(?<=(?i:earer)):? {_UNLIKE_A_WORD}",
    ),
    after("secret", AFTER_CUE + _QUOTED, AFTER_CUE + _UNLIKE_A_WORD, unless=_is_code),
    at(
        COLON,
        rf"""(?<={any_phrase("secret")}\w{{0,8}}['"]?[ \t]?).(?:\*\*)?[ \t]?['"]?(?P<value>[^\s'"]{{3,}}(?<![,;]))""",
        unless=_is_code,
    ),
    after("pin", rf"{AFTER_CUE}(?P<value>\d{{3,8}})\b"),
)
