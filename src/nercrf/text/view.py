"""A text as a person would read it, without its escapes and markup, and the way back to the text as it is written."""

import html
import json
import quopri
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header, make_header
from functools import partial
from typing import NamedTuple
from urllib.parse import unquote

from nercrf.core.span import Offsets
from nercrf.text.cues import kind_of
from nercrf.text.html_tables import Tag

PLACEHOLDER = r"\[[^\W\d_][\w/.-]{0,60}_\d{1,9}\]"
_BREAK = "\n\n"
_ATTRIBUTE = r"""\s++([\w:.-]++)(?:\s*+=\s*+(?:\\?"([^"<>\\]*+)\\?"|'([^'<>]*+)'|([^\s"'<>]++)))?"""
_ESCAPES = [
    rf"(?P<placeholder>{PLACEHOLDER})",
    r"(?P<path>(?<!\w)[A-Za-z]:\\[^\s\"]*+)",
    r"(?P<unicode>(?:(?<!\\)\\++u[\dA-Fa-f]{4})++)",
    r"(?P<byte>\\['x][\da-f]{2})",
    r"(?P<escape>(?<!\\)\\++[nrt\"/'])",
    r"(?P<entity>&(?:amp;)?(?:#\d{1,7}|#[xX][\dA-Fa-f]{1,6}|[A-Za-z]\w{1,30});)",
    r"(?P<percent>(?:%[\dA-F]{2})++)",
    r"(?P<encoded>=\?[\w-]++\?[BbQq]\?[^?\s]*+\?=)",
    r"(?P<printable>=[CDE][\dA-F](?:=[89AB][\dA-F])++|(?<=\w)=\r?\n(?=\w))",
    r"(?P<invisible>[\u00ad\u200b-\u200f\u2060\ufeff]++)",
    r"(?P<quoted>[ \t\r]{0,3}\n(?:> ?){1,9}+|(?<=\d)(?:[ \t\r]{1,3}\n[ \t]{0,8}|\n[ \t]{1,8})(?=\d))",
    r"(?P<opening>\AWEBVTT|(?m:^(?:BEGIN|END):V[A-Z]++))",
    r"(?P<voice><v(?:\.[\w-]++)*+ (?P<speaker>[^<>\n]{1,80})>)",
    rf"(?P<tag></?(?P<element>[A-Za-z][\w:.-]*+)(?:{_ATTRIBUTE})*+\s*+/?>)",
    r"(?P<comment><!--|-->|<!\[CDATA\[|\]\]>|<!(?i:doctype)[^<>]*+>)",
]
_JSON_SYNTAX = [
    r'(?P<key>(?:(?<!\\)\\++)?"(?P<name>[a-z_@$][\w.-]{0,60}+)\\*+"\s*+:\s*+(?:\\*+")?)',
    r'(?P<quote>"|,(?=\s{0,80}+\\*+["{\[]))',
    r"(?P<bracket>[{}\[\]])",
]
# The look-ahead spares trying every alternative at each letter and space.
_PLAIN = re.compile(rf"(?=[^\w ]|.[:\r\n]|  |\AW|BEG|END)(?:{'|'.join(_ESCAPES)})")
_JSON = re.compile("|".join([*_ESCAPES[:1], *_JSON_SYNTAX, *_ESCAPES[1:]]))
# vCard and iCalendar fold long lines, and have words of their own for a name.
_CARD_SYNTAX = [r"(?P<fold>\r?\n[ \t])", r"(?P<person>(?m:^F?N(?:;[^:\n]*+)?:)|;CN=)"]
_CARD = re.compile("|".join([*_CARD_SYNTAX, *_ESCAPES]))
_HOLDS_A_CARD = re.compile(r"(?m)^BEGIN:V[A-Z]++\r?$")
_MAY_NEED_CLEANING = re.compile(r'[\\&%<"=\[\u00ad\u200b-\u200f\u2060\ufeff]|\n[> \t]|[ \t\r]\n\d|\AWEBVTT|BEGIN:V')
_HOLDS_JSON = re.compile(r'[{,]\s*+\\*+"[^"\n]{1,80}+"\s*+:|\[\s*+"[^"\n]*+"\s*+[,\]]')
_CLOSING_TAG, _TAG_ATTRIBUTE = re.compile(r"</([\w:.-]+)>"), re.compile(_ATTRIBUTE)
_EMPTY_ELEMENTS = frozenset(["br", "hr", "img", "input", "meta", "link", "p", "li", "td", "th", "tr", "dt", "dd"])
_INLINE_ELEMENTS = frozenset(["a", "b", "i", "u", "em", "strong", "span", "font", "mark", "small", "sub", "sup"])
_PRESENTATION = frozenset(["class", "style", "type", "rel", "lang", "charset", "width", "height", "align", "xmlns"])
_PRESENTATION |= {"valign", "colspan", "rowspan", "scope", "bgcolor"}
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
_JSON_NUMBER = re.compile(r'(?<!\\)(\\*+)"\s*+:\s*+\[?\s*+(-?\d[\d.eE+-]*+)(?=\s*+[,}\]])')


class _Edit(NamedTuple):
    start: int
    end: int
    text: str
    is_syntax: bool = False
    """It must stay, or the JSON or HTML would break."""
    tag: re.Match[str] | None = None
    """The one that it is a part of."""


def _field(name: str) -> str:
    """The name of an element or an attribute is shown if it tells what its value is."""
    return f"{name}: " if kind_of(name := name.rpartition(":")[2]) else ""


def _tag_edits(match: re.Match[str]) -> Iterator[_Edit]:
    """The values of attributes stay in view, since they hold names too."""
    start, element = match.start(), match["element"]
    attributes = list(_TAG_ATTRIBUTE.finditer(match.string, match.end("element"), match.end()))
    own_names = [one[one.lastindex or 1] for one in attributes if one[1].lower() in ("name", "id")]
    for attribute in attributes:
        if (value := attribute.lastindex or 1) > 1 and attribute[1].lower().partition(":")[0] not in _PRESENTATION:
            is_told = attribute[1].lower() != "name" or element.lower() not in ("a", "input", "meta", "select", "form")
            names = own_names if attribute[1].lower() in ("value", "content") else [attribute[1]] * is_told
            yield _Edit(start, attribute.start(value), _BREAK + max(map(_field, names), default=""), True)
            start = attribute.end(value)
        elif value == 1 and not attribute[1].islower():  # No markup has such a word, so it is text.
            yield _Edit(start, attribute.start(1), " ", True)
            start = attribute.end(1)
    is_inline = element.lower() in _INLINE_ELEMENTS and start == match.start()
    is_opening = not match[0].startswith("</") and not match[0].endswith("/>")
    yield _Edit(start, match.end(), " " if is_inline else _BREAK + _field(element) * is_opening, True)


def _escape_edit(match: re.Match[str], is_json: bool) -> _Edit | None:
    (start, end), written, text = match.span(), match[0], match.string
    match match.lastgroup:
        case "placeholder" | "bracket":
            return _Edit(start, end, " … " if written[1:] else " ", True)
        case "key":
            return _Edit(start, end, f"{_BREAK}{match['name']}: ", True)
        case "person":
            return _Edit(start, end, _BREAK + _field("name"), True)
        case "quoted":
            return _Edit(start, end, "\n", True)
        case "quote" | "comment" | "opening":
            return _Edit(start, end, _BREAK, True)
        case "unicode":
            return _Edit(start, end, json.loads('"' + re.sub(r"\\+", r"\\", written) + '"'))
        case "escape":  # In DOMAIN\tom, the backslash only separates.
            is_separator = not is_json and text[start - 1 : start].isalnum() and text[end : end + 1].islower()
            return (
                None if is_separator else _Edit(start, end, _CONTROLS.get(written[-1], written[-1]), written[-1] == '"')
            )
        case "entity":
            return _Edit(start, end, html.unescape(html.unescape(written)))
        case "percent":
            return _Edit(start, end, unquote(written))
        case "encoded":  # As e-mail headers have it.
            with suppress(ValueError, LookupError, HeaderParseError):
                return _Edit(start, end, str(make_header(decode_header(written))))
        case "printable":
            return _Edit(start, end, quopri.decodestring(written.encode()).decode(errors="replace"))
        case "byte":
            return _Edit(start, end, bytes.fromhex(written[2:]).decode("latin-1"))
        case "invisible" | "fold":
            return _Edit(start, end, "")
    return None


def _edits(text: str) -> Iterator[_Edit]:
    is_json, closed = bool(_HOLDS_JSON.search(text)), set(_CLOSING_TAG.findall(text))
    pattern = _JSON if is_json else _CARD if "BEGIN:V" in text and _HOLDS_A_CARD.search(text) else _PLAIN
    for match in pattern.finditer(text):
        if match.lastgroup == "voice":
            yield _Edit(match.start(), match.start("speaker"), _BREAK + _field("name"), True)
            yield _Edit(match.end("speaker"), match.end(), _BREAK, True)
        elif match.lastgroup != "tag":
            yield from filter(None, [_escape_edit(match, is_json)])
        elif match["element"] in closed or match["element"].lower() in _EMPTY_ELEMENTS or match[0].endswith("/>"):
            yield from (edit._replace(tag=match) for edit in _tag_edits(match))


class View:
    def __init__(self, original: str) -> None:
        self.original = original
        self._edits = list(_edits(original)) if _MAY_NEED_CLEANING.search(original) else []
        self._starts: list[int] = []
        """Where each edit's text is in the view."""
        parts, copied, length = [], 0, 0
        for edit in self._edits:
            parts += [original[copied : edit.start], edit.text]
            self._starts.append(length := length + edit.start - copied)
            copied, length = edit.end, length + len(edit.text)
        self.text = "".join([*parts, original[copied:]])

    def tags(self) -> Iterator[Tag]:
        """Of HTML or XML, with the offsets of the view."""
        parts = [(edit.tag, edit, start) for edit, start in zip(self._edits, self._starts, strict=True) if edit.tag]
        starts = [*(start for _, _, start in parts), len(self.text)]
        for (tag, edit, start), next_start in zip(parts, starts[1:], strict=True):
            if edit.end == tag.end():
                name = tag[0][1 : tag.end("element") - tag.start()].lower()
                yield Tag(name, tag[0], (start + len(edit.text), next_start))

    def _written(self, offset: int) -> Offsets:
        """What stands in the original for one character of the view."""
        if (index := bisect_right(self._starts, offset) - 1) < 0:
            return offset, offset + 1
        edit = self._edits[index]
        beyond = offset - self._starts[index] - len(edit.text)
        return (edit.start, edit.end) if beyond < 0 else (edit.end + beyond, edit.end + beyond + 1)

    def in_original(self, start: int, end: int) -> Offsets:
        return self._written(start)[0], self._written(end - 1)[1]

    def around_syntax(self, start: int, end: int) -> Iterator[Offsets]:
        """The parts of a stretch of the view that may be cut out."""
        for index in range(max(0, bisect_right(self._starts, start) - 1), bisect_left(self._starts, end)):
            edit, at = self._edits[index], self._starts[index]
            if edit.is_syntax and at + len(edit.text) > start:
                yield start, max(start, at)
                start = at + len(edit.text)
        yield start, max(start, end)

    def fitted(self, start: int, end: int, replacement: str) -> tuple[int, int, str]:
        """A number in JSON goes whole, and a string takes its place. The offsets count in the original."""
        for number in _JSON_NUMBER.finditer(self.original, max(0, start - 80), end + 40) if self._edits else ():
            if number.start(2) <= start and end <= number.end(2):
                return *number.span(2), f'{number[1]}"{replacement}{number[1]}"'
        return start, end, replacement


def escaper_for(text: str) -> Callable[[str], str]:
    """How a value must be written to stand in a text that is HTML, or that holds JSON."""
    if _HOLDS_JSON.search(text):
        return lambda value: json.dumps(value, ensure_ascii=False)[1:-1]
    return partial(html.escape, quote=False) if _CLOSING_TAG.search(text) else str
