"""Street addresses and postcodes."""

from collections.abc import Iterator

import regex

from nercrf.core.span import Offsets
from nercrf.privacy.recognizers.matching import AFTER_CUE, matching

_ENDINGS = (
    "street|st|road|rd|avenue|ave|boulevard|blvd|lane|ln|drive|dr|court|ct|place|pl|square|sq|terrace|way|"
    "close|crescent|"
    "highway|hwy|parkway|pkwy|circle|trail|gardens|grove|row|mews|walk|hill|park|plaza|alley|loop|pike|"
    "quay|wharf|parade"
)
_OPENINGS = (
    r"rue|avenue|av\.|avda\.?|boulevard|bd|chemin|allée|impasse|place|quai|cours|route|via|viale|piazza|"
    r"piazzetta|corso|"
    r"vicolo|strada|largo|calle|c/|avenida|paseo|plaza|carrer|camino|carretera|rua|travessa|praça|estrada|"
    r"ul\.|ulica|al\.|"
    r"aleja|jalan"
)
_COMPOUNDS = (
    r"stra(?:ß|ss)e|str\.?|weg|gasse|platz|allee|damm|ring|ufer|straat|laan|plein|gracht|kade|dreef|gatan|"
    r"vägen|väg|gränd|"
    r"vej|gade|veien|vegen|vei|gata|gate|katu|tie|kuja|braut|vegur|stræti|utca|u\.|út|útja|tér|krt\.|rkp\.|"
    r"cesta|ulica|iela"
)
_NAME = r"(?:\p{Lu}[\p{L}\p{M}'’.-]{0,40}+|\d{1,3}(?:st|nd|rd|th))"
_PARTICLE = r"(?:d[aeiou]s?|del|dell[ae]|degli|la|le|les|las|los|van|von|der|am|of|the|upon|[dl]['’](?=\p{L}))"
_NAMES = rf"(?:{_PARTICLE} ?){{0,2}}{_NAME}(?: (?:{_PARTICLE} ?){{0,2}}{_NAME}){{0,3}}"
_NUMBER = r"\d{1,6}(?:[A-Za-z]|[-/]\d{1,4})?(?![\w%]|[.,:]\d)"
_START = r"(?<![\w.,/$€£-])"
_UNIT = (
    r"(?i:apt|apartment|flat|suite|ste|unit|floor|room|bldg|building|(?:p\.? ?o\.? )?box|psc|"
    r"postfach)\.? ?#?[A-Z]?\d{1,6}[A-Za-z]?\b"
)
_POSTCODE = (
    r"(?:[A-Z]{1,2}\d[A-Z\d]? \d[ABD-HJLNP-UW-Z]{2}|[a-z]{1,2}\d\d? \d(?!st|nd|rd|th|[ap]m|[kmgt]b|px|"
    r"ms)[a-z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d|\d{5}-\d{3,4}|"
    r"(?i:[adf]po a[aep]) \d{5}|[A-Z]{2},? \d{5}(?:-\d{4})?)\b"
)
_CUE = (
    r"address(?: is|:)?|addr:|(?:lives?|living|lived|resides?|residing|located|moved|ship(?:ped)?|deliver(?:ed)?|"
    r"sent?) (?:it )?(?:at|on|to|in)|street:"
)

_cores = matching(
    rf"{_START}{_NUMBER},? (?:{_NAME} ){{1,4}}(?=\p{{Lu}})(?i:{_ENDINGS})\b(?:\.(?=,))?(?: [NS]?[EW]?\b)?",
    rf"{_START}{_NUMBER} (?:\p{{Ll}}++ ){{1,2}}(?<!\b(?:the|a|per|of|on|to|main) )(?:street|road|avenue|"
    rf"boulevard|lane)\b",
    rf"{_START}(?:{_NUMBER},? (?:(?i:{_OPENINGS}) {_NAMES}|(?i:rue) \p{{L}}++)|(?=\p{{Lu}}|[ua]l\.)"
    rf"(?i:{_OPENINGS}) {_NAMES},? {_NUMBER})",
    rf"{_START}(?:{_NAME} )?\p{{Lu}}[\p{{L}}\p{{M}}-]{{2,40}}? ?(?i:{_COMPOUNDS}|street|road) (?!(?:19|"
    rf"20)\d\d\b){_NUMBER}",
    rf"{_START}(?:(?:{_NAMES} {_NUMBER}|{_NUMBER} {_NAMES}),?\s{{1,3}})?(?=(?i:apt|apartment|flat|suite|"
    rf"p\.? ?o|psc|postfach)|(?i:unit \d+,? box)){_UNIT}",
    rf"(?i:\b(?:{_CUE}))\s{{1,3}}(?P<value>(?!(?:19|20)\d\d\b)(?:{_NUMBER} {_NAMES}|{_NAMES} (?!(?:19|"
    rf"20)\d\d\b){_NUMBER}))",
    rf"{_START}{_POSTCODE}",
    rf"(?<=^|, |\n){_NAMES} {_NUMBER}(?=,? ?\n? ?\d{{3}} ?\d\d? ?(?:[A-Z]{{2}} )?\p{{Lu}}\p{{Ll}})",
    rf"(?i:\b(?:zip|post ?code|postal code|plz)){AFTER_CUE}(?P<value>[A-Z]{{0,2}}\d[A-Z\d]{{1,6}}(?:[ -]"
    rf"(?:\d[A-Z\d]{{1,3}}|[A-Z]{{2}}))?)\b",
    unless=lambda match: (
        regex.match(r"(?:19|20)\d\d .*Court", match[0]) or regex.match(r"[A-Z]{2},? \d\d000$", match[0])
    ),
)
_coordinates = matching(r"(?<![\d.])-?\d\d?\.\d{4,9}°?[NS]?, ?-?\d{1,3}\.\d{4,9}°?[EW]?(?![\d]|, ?-?\d)")
_LEAD = regex.compile(rf"(?r){_START}(?:(?:{_UNIT}|{_NUMBER}),? ){{1,2}}", regex.VERSION1)
_PART = rf"(?:{_UNIT}|{_POSTCODE}|{_NUMBER}|{_NAMES})"
# A further line, or what follows a comma, belongs to the address if it holds nothing but names and numbers.
_TAIL = regex.compile(
    rf"(?: (?:{_UNIT}|{_NUMBER}(?![ ]\p{{Ll}}{{4}})))*+(?:(?:, ?\r?\n?|[ ]?\r?\n[ >,]{{0,4}})(?!I\b){_PART}"
    rf"(?: {_PART}){{0,4}}+(?=[,.;?!)\r\n]|$| (?:and|in|on|for|but|since|or|by)\b| \())"
    r"{0,6}",
    regex.VERSION1,
)
_LINE = regex.compile(r"[^\s,>](?:[^\r\n]*[^\s,])?")


_NOT_A_YEAR = r"(?!(?:19|20)\d\d\b)"
_NUMBER_BEFORE = regex.compile(rf"(?r){_START}(?<!\p{{Lu}}\w* ){_NOT_A_YEAR}(?:{_NUMBER} ){{1,2}}", regex.VERSION1)
_NUMBER_AFTER = regex.compile(
    rf"\)? {_NOT_A_YEAR}\d{{1,6}}(?: \d\d)?(?=[,.;?!](?!\d)|\s*$|\s*\n| \p{{Lu}}| and\b)", regex.VERSION1
)


def _whole_address(text: str, start: int, end: int) -> Iterator[Offsets]:
    """Each line of it is a value of its own, so that the text keeps its lines."""
    lead, tail = _LEAD.match(text, max(0, start - 40), start), _TAIL.match(text, end)
    start, end = lead.start() if lead else start, tail.end() if tail else end
    return (line.span() for line in _LINE.finditer(text, start, end - (text[end - 1] == ".")))


def addresses(text: str) -> Iterator[Offsets]:
    reach = 0
    for start, end in sorted(_cores(text), key=lambda core: (core[0], -core[1])):
        if end > reach:
            lines = list(_whole_address(text, start, end))
            reach = max([reach, *(stop for _, stop in lines)])
            yield from lines
    yield from _coordinates(text)


def numbered_place(text: str, start: int, end: int) -> Iterator[Offsets]:
    """A place that a model found is an address if a house number or a postcode stands beside it."""
    before, after = _NUMBER_BEFORE.match(text, max(0, start - 20), start), _NUMBER_AFTER.match(text, end)
    if before or after:
        yield from _whole_address(text, before.start() if before else start, after.end() if after else end)
