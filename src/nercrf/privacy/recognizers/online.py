"""Addresses on networks, user handles, and keys and tokens."""

import ipaddress

import regex

from nercrf.privacy.recognizers.matching import AFTER_CUE, any_of, matching

_URL_PART = r"[^\s<>\"'`，。]"
_URL_END = r"[^\s<>\"'`，。.,;:!?)\]}]"
_DOMAINS = "com|org|net|edu|gov|info|io|co|me|app|dev|biz|uk|de|fr|nl|se|no|dk|fi|es|it|ch|at|ru|cn|jp|br|au|ca|eu"
_VERSION_CUE = regex.compile(r"(?i)\b(?:v|ver|version|build|release|firmware|section)\.?[ :=]{0,2}$|[a-z]/$")
_SECRET_CUE = r"pass(?:word|wort|wd|code|phrase)|pwd|secret|token|(?:api|access|private|secret|licen[cs]e)[ _-]?key"

urls = matching(
    rf"(?i:\b(?:[a-z][a-z+]{{1,15}}://|www\.)){_URL_PART}*{_URL_END}",
    rf"(?<![\w@.-])(?:[A-Za-z\d-]{{2,63}}+\.){{1,8}}(?:{_DOMAINS})(?![\w@(-]|\.\w)(?:/{_URL_PART}*{_URL_END})?",
)
spelt_out_emails = matching(
    r"(?i)(?<![\w.+-])[\w.+-]{1,64}+ ?[\[(]at[\])] ?[\w-]++(?:(?:\.| ?[\[(]dot[\])] ?| dot )[\w-]++)+"
)


def _is_no_address(match: regex.Match[str]) -> bool:
    try:
        ipaddress.ip_address(match[0])
    except ValueError:
        return True
    is_version = _VERSION_CUE.search(match.string, max(0, match.start() - 12), match.start())
    return bool(is_version) or not any(map(str.isdigit, match[0]))


ip_addresses = any_of(
    matching(
        r"(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?!\w|\.\d)",
        r"(?<![\w:])[\dA-Fa-f]{0,4}(?::[\dA-Fa-f]{0,4}){2,7}(?![\w:])",
        unless=_is_no_address,
    ),
    matching(r"(?<![\w:-])[\dA-Fa-f]{2}([:-])[\dA-Fa-f]{2}(?:\1[\dA-Fa-f]{2}){4}(?![\w:-])"),
)

handles = matching(
    r"(?<![\w@.])@[^\W\d](?:[\w.-]{0,38}\w)(?![\w@(])",
    r"(?i:\b(?:user ?name|user[ _]?id|login|handle|nick(?:name)?|screen name))(?: is|\s?[:=]) ?['\"]?"
    r"(?P<value>\w[\w.\\-]{1,60}\w)",
    r"(?i:\buser)(?:\s?[:=] ?['\"]?| (?=[a-z]+[\d_.]\w))(?P<value>\w[\w.-]{1,60}\w)",
    r"\b(?:invalid user|for user|logged in as|password for) (?!invalid\b|the\b|my\b|your\b)"
    r"(?P<value>[a-z][\w.-]{1,30}\w)",
    r"(?:[/\\]{1,2}(?:home|Users)[/\\]{1,2}|(?<![\w/])/?u/)(?P<value>\w[\w.-]{1,60}\w)",
)

secrets = matching(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----(?:[\w\s+/=:,]|-(?!----))*+(?:-----END [A-Z ]{0,30}KEY-----)?",
    r"(?:\bBasic |\s-u )(?P<value>[\w+/]{12,}+=*|\w++:\S++)",
    rf"""(?i:\b(?:{_SECRET_CUE})){AFTER_CUE}["“](?P<value>[^"”\n]{{3,80}}+)["”]""",
    r"(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+",
    r"\b(?:(?:sk|pk|rk|gh[pousr]|github_pat|glpat|xox[abprs]|hf|npm)[-_][\w-]{12,}+|A[KS]IA[A-Z\d]{16}|"
    r"AIza[\w-]{30,}+)",
    # A long run that keeps changing between letters and digits was not typed as words.
    r"(?<![\w+/-])(?=[\w+/-]{20})(?=(?:[A-Za-z_+/-]{0,40}+\d++(?=[A-Za-z])){3})[\w+/-]++={0,2}",
    rf"(?i:{_SECRET_CUE})[\w]{{0,8}}['\"]?[ \t]?[:=][ \t]?['\"]?(?P<value>[^\s'\"]{{3,}}(?<![,;]))",
    rf"(?i:\b(?:{_SECRET_CUE}|bearer)){AFTER_CUE}['\"]?(?P<value>(?=[^\s\d]{{0,40}}\d|"
    rf"\S{{1,40}}[!@#$%^&*_]\S|\p{{Ll}}+\p{{Lu}})[^\s'\"]{{4,}}(?<![,;.]))",
    rf"\b(?:OTP|(?i:pin|cv[vc]2?|security code|verification code)){AFTER_CUE}(?P<value>\d{{3,8}})\b",
)
