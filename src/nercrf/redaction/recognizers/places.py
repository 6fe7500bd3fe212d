"""Street addresses and postcodes."""

from collections.abc import Iterator

import regex

from nercrf.core.span import Offsets
from nercrf.redaction.recognizers.clues import FIGURES, MARKS, NUMBER
from nercrf.redaction.recognizers.matching import AFTER_CUE, Rule, after, at, within
from nercrf.text.cues import any_phrase

# It can be read backwards too, in a look-behind.
_NAME = r"(?:(?<!\p{L})\p{Lu}[\p{L}\p{M}'’.ª-]{0,40}(?![\p{L}\p{M}])|\d{1,3}(?:st|nd|rd|th))"
_PARTICLE = r"(?:d[aeiou]s?|dei|del|dell[ae]|degli|la|le|les|las|los|van|von|der|am|of|the|upon|y|e|[dl]['’](?=\p{L}))"
_NAMES = rf"(?:{_PARTICLE} ?){{0,2}}{_NAME}(?: (?:{_PARTICLE} ?){{0,2}}{_NAME}){{0,4}}"
_NUMBER = r"\d{1,6}(?:[A-Za-z]|[-/]\d{1,4}| [a-h](?=[,\r\n]))?(?![\w%]|[.,:]\d)"
_NO_YEAR = r"(?!(?:19|20)\d\d\b)"
_START = r"(?<![\w.,/$€£-])"
_FLAT = rf"{any_phrase('flats')}\.? ?#?[A-Z]?\d{{1,6}}[A-Za-z]?\b"
# A floor and a door, as in Spain: 3º B, 2 izq.
_SIDE = rf"{any_phrase('doors')}\b"
_FLOOR = rf"(?:\d\d?\.?[ºª°]|\d\d?(?= ?\p{{Lu}}\b)|{_SIDE})"
_DOOR = rf"(?:{_FLOOR}(?:[ ,-]{{0,2}}(?:\p{{Lu}}\b|[a-h]\b(?! \p{{Ll}})|\d\b[ºª]?|{_SIDE}))?)"
_POSTCODE = (
    r"(?:[A-Z]{1,2}\d[A-Z\d]? \d[ABD-HJLNP-UW-Z]{2}|[a-z]{1,2}\d\d? \d(?!st|nd|rd|th|[ap]m|[kmgt]b|px|ms)[a-z]{2}|"
    r"[A-Z]\d[A-Z] ?\d[A-Z]\d|\d{5}-\d{3,4}|(?i:[adf]po a[aep]) \d{5}|[A-Z]{2},? (?!\d\d000\b)\d{5}(?:-\d{4})?|"
    r"(?:[ADEF]|CH)-\d{4,5})\b"
)
_OPENING = rf"{any_phrase('street_openings', 'plain_street_openings')}(?:\.? |(?<=[./])|\.)"
_HOUSE = rf"(?:(?:(?i:n[º°o]|km)\.? ?)?{_NUMBER}|(?i:s/n)\b)"

_LEAD = regex.compile(rf"(?<=(?P<lead>{_START}(?:(?:{_FLAT}|{_NUMBER}),? ){{1,2}}))")
_PART = rf"(?:{_FLAT}|{_POSTCODE}|{_DOOR}|{_NUMBER}|{_NAMES}|\({_NAMES}\))"
# A further line, or what follows a comma, belongs to the address if it holds nothing but names and numbers.
_TAIL = regex.compile(
    rf"(?:[ ,-]{{1,3}}{_DOOR}| (?:{_FLAT}|{_NUMBER}(?![ ]\p{{Ll}}{{4}})))*+"
    rf"(?:(?:, ?\r?\n?|[ ]?\r?\n[ >,]{{0,8}}|\.? (?=\d{{5}}\b)|(?<=\d{{4}}) )(?!I\b){_PART}(?: {_PART}){{0,4}}+"
    r"(?=[,.;?!)\r\n]|$| (?:and|in|on|for|but|since|or|by)\b| \()){0,6}"
)
_LINE = regex.compile(r"[^\s,>](?:[^\r\n]*[^\s,])?")
_NUMBER_BEFORE = regex.compile(rf"(?<=(?P<lead>{_START}(?<!\p{{Lu}}\w* ){_NO_YEAR}(?:{_NUMBER} ){{1,2}}))")
_NUMBER_AFTER = regex.compile(rf"\)? {_NO_YEAR}\d{{1,6}}(?: \d\d)?(?=[,.;?!](?!\d)|\s*$|\s*\n| \p{{Lu}}| and\b)")
_LONGEST_TAIL = 400


def _whole_address(text: str, start: int, end: int) -> Iterator[Offsets]:
    """Each line of it is a value of its own, so that the text keeps its lines."""
    lead, tail = _LEAD.match(text, start, end), _TAIL.match(text, end, end + _LONGEST_TAIL)
    start, end = lead.start("lead") if lead else start, tail.end() if tail else end
    return (line.span() for line in _LINE.finditer(text, start, end - (text[end - 1] == ".")))


def _whole(core: Rule) -> Rule:
    def find(text: str, start: int, end: int) -> list[Offsets]:
        return [line for found in core.find(text, start, end) for line in _whole_address(text, *found)]

    return Rule(core.clue, find)


_NUMBER_FIRST = (
    rf"(?:{_NAME} ){{1,4}}(?=\p{{Lu}}){any_phrase('street_endings')}\b(?:\.(?=,))?(?: (?:[NS][EW]?|[EW])\b)?",
    r"(?:\p{Ll}++ ){1,2}(?<!\b(?:the|a|per|of|on|to|main) )(?:street|road|avenue|boulevard|lane)\b",
    rf"{_OPENING}{_NAMES}|(?i:rue) \p{{L}}++",
)
_COMPOUND = rf"(?:{_NAME} )?\p{{Lu}}[\p{{L}}\p{{M}}-]{{2,40}}? ?{any_phrase('street_compounds')}\.?"
_ANY_STREET = rf"\s{{1,3}}(?P<value>{_NO_YEAR}(?:{_NUMBER} {_NAMES}|{_NAMES} {_NO_YEAR}{_NUMBER}))"
_CORES = (
    at("no_number", rf"(?<=(?P<lead>{_START}{_NAMES},? )).{{3}}"),
    at(
        NUMBER,
        rf"{_START}{_NUMBER},? (?:{'|'.join(_NUMBER_FIRST)})",
        unless=lambda match: regex.match(r"(?:19|20)\d\d .*Court", match[0]),
    ),
    at(
        NUMBER,
        rf"(?<=[\p{{L}}.] |r\.){_NO_YEAR}(?<=(?P<lead>{_START}{_COMPOUND} ?)){_NUMBER}",
        rf"(?={_NUMBER},? ?\n? ?(?:[AD]-)?\d{{3}} ?\d\d? ?(?:[A-Z]{{2}} )?\p{{Lu}}\p{{Ll}})"
        rf"(?<=(?:^|, |\n)(?P<lead>{_NAMES} )){_NUMBER}",
        rf"(?={_NUMBER}\.? (?:St\b|[Ss]treet\b))(?<=(?P<lead>{_START}{_NAMES} )){_NUMBER}",
        # A postcode and its town.
        rf"(?<=^|\n ?|[,.-] |\b(?:in|en|à) )\d{{5}}(?<!000) (?!{any_phrase('units')}\b)\p{{Lu}}\p{{Ll}}[\p{{L}}-]++",
    ),
    at("street_openings", rf"{_START}(?=\p{{Lu}}|[ua]l\.){_OPENING}{_NAMES},? {_HOUSE}"),
    at("plain_street_openings", rf"{_START}{_OPENING}{_NAMES}(?:,? {_HOUSE})?"),
    at(
        "flats",
        rf"{_START}(?=(?i:apt|apartment|flat|suite|p\.? ?o|psc|unit \d+,? box|apartado))(?={_FLAT})"
        rf"(?:(?<=(?P<lead>{_START}(?:{_NAMES} {_NUMBER}|{_NUMBER} {_NAMES}),?\s{{1,3}}))|){_FLAT}",
    ),
    after("address", _ANY_STREET),
    at("crossing", rf"\w++ \w++ (?:{_NUMBER} )?{_NAMES}[^\n,;]{{0,20}}? {any_phrase('and')} {_NAMES}"),
    after("going", rf"(?i: (?:it )?(?:at|on|to|in)){_ANY_STREET}"),
    *(within(clue, _START + _POSTCODE) for clue in (FIGURES, MARKS)),
    after("postcode", rf"{AFTER_CUE}(?P<value>[A-Z]{{0,2}}\d[A-Z\d]{{1,6}}(?:[ -](?:\d[A-Z\d]{{1,3}}|[A-Z]{{2}}))?)\b"),
)
ADDRESSES = (
    *map(_whole, _CORES),
    within(FIGURES, r"(?<![\d.])-?\d\d?\.\d{4,9}°?[NS]?, ?-?\d{1,3}\.\d{4,9}°?[EW]?(?![\d]|, ?-?\d)"),
)


def numbered_place(text: str, start: int, end: int) -> Iterator[Offsets]:
    """A place that a model found is an address if a house number or a postcode stands beside it."""
    before, behind = _NUMBER_BEFORE.match(text, start, end), _NUMBER_AFTER.match(text, end, end + _LONGEST_TAIL)
    if before or behind:
        yield from _whole_address(text, before.start("lead") if before else start, behind.end() if behind else end)
