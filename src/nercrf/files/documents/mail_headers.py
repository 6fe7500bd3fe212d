"""A mail's headers. Those that are listed here are rewritten, and all others are left out."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from email.headerregistry import Address
from email.message import EmailMessage, Message
from email.policy import default
from email.utils import format_datetime, getaddresses, parsedate_to_datetime
from functools import partial

from nercrf.files.cells import Cell, Shown
from nercrf.files.containers.base import Field, whole_field

_ADDRESSED = ("from", "sender", "reply-to", "to", "cc", "bcc")
_WORDED = ("subject", "comments", "keywords", "content-description")
_IDENTIFYING = ("message-id", "in-reply-to", "references", "content-id")
_OF_THE_STRUCTURE = ("mime-version", "content-type", "content-transfer-encoding", "content-disposition")
_NO_DOMAIN = "@redacted.invalid"
_ID = re.compile(r"<([^<>]+)>")
_PLACEHOLDER = re.compile(r"\[([\w.-]+)\]")
_CHARSET_OF_A_WORD = re.compile(r"(?<==\?)[\w-]+(?=\?[BbQq]\?)")
# Mail programs name these, and write the larger sets, or Python knows them by another name.
_CHARSETS = {
    "us-ascii": "utf-8",
    "iso-8859-1": "cp1252",
    "iso-8859-8-i": "iso-8859-8",
    "gb2312": "gb18030",
    **dict.fromkeys(("windows-874", "tis-620", "iso-8859-11"), "cp874"),
    **dict.fromkeys(("windows-31j", "shift_jis", "shift-jis", "x-sjis"), "cp932"),
    **dict.fromkeys(("ks_c_5601-1987", "euc-kr", "windows-949"), "cp949"),
}
Decode = Callable[[str], str]


def python_charset(name: str) -> str:
    return _CHARSETS.get(name.lower(), name)


def hidden_id(name: str) -> str:
    """An id may hold a name or a host. The same one is always hidden alike, so threads hold across files."""
    is_hidden = name.endswith(_NO_DOMAIN)
    return name if is_hidden else hashlib.sha256(name.encode(errors="replace")).hexdigest()[:32] + _NO_DOMAIN


def decoded_words(value: str) -> str:
    """Without the folding and the encoded words."""
    value = re.sub(r"\r?\n", "", value)
    if "=?" not in value:
        return value.strip()
    value = _CHARSET_OF_A_WORD.sub(lambda name: python_charset(name[0]), value)
    return str(default.header_factory("subject", value)).strip()


def _one_line(text: str) -> str:
    return " ".join(text.encode(errors="replace").decode().splitlines())


def _address(name: str, written: str) -> Address:
    """What is left of an address that was removed is still one, at a domain that does not exist."""
    user, _, domain = _PLACEHOLDER.sub(r"\1", _one_line(written)).partition("@")
    user, domain = (re.sub(r"[^\w.+=%'-]", "", part).strip(".") for part in (user, domain))
    return Address(_one_line(name), user or "unknown", domain or _NO_DOMAIN[1:])


class Headers:
    """The readable headers of one mail or part, with a field for each text in them."""

    def __init__(self, message: Message, decode: Decode) -> None:
        self.left_out = 0
        self._addresses: dict[str, list[list[str]]] = {}
        self._texts: dict[str, str] = {}
        self._others: dict[str, str] = {}
        for name, written in message.raw_items():
            if name.lower() not in _OF_THE_STRUCTURE and not self._take(name.lower(), written, decode):
                self.left_out += 1

    def _take(self, name: str, written: str, decode: Decode) -> bool:
        if name in _ADDRESSED:
            pairs = getaddresses([re.sub(r"\r?\n", "", decode(written))])
            found = [[decoded_words(person), decoded_words(address)] for person, address in pairs if person or address]
            self._addresses.setdefault(name, []).extend(found)
            return bool(found)
        if name in self._texts or name in self._others:
            return False
        if name in _WORDED:
            self._texts[name] = decoded_words(decode(written))
        elif name in _IDENTIFYING:
            ids = _ID.findall(written) or written.split()[:1]
            self._others[name] = " ".join(
                f"<{hidden_id(one)}>" for one in (ids if name in _IDENTIFYING[1:3] else ids[:1])
            )
        elif name == "date":
            with suppress(ValueError, OverflowError, IndexError):
                self._others[name] = format_datetime(parsedate_to_datetime(written))
        return name in self._texts or name in self._others

    @property
    def needs_utf8(self) -> bool:
        """An address cannot be written in encoded words, as a name can."""
        return not all(address.isascii() for pairs in self._addresses.values() for _, address in pairs)

    def fields(self) -> Iterator[Field]:
        for name, pairs in self._addresses.items():
            for index, pair in enumerate(pairs):
                person, address = pair
                if address.endswith(_NO_DOMAIN):
                    address = f"[{address.removesuffix(_NO_DOMAIN)}]"
                shown = Shown({"part": name}, goes_on=index > 0, before=", " if index else "")
                column = (name, "name") if "@" not in person else ()
                yield whole_field(Cell(person, column, shown=shown), partial(pair.__setitem__, 0))
                shown = Shown(shown.place, True, " <", ">") if person else Shown(shown.place, True)
                yield whole_field(Cell(address, (name, "email"), shown=shown), partial(pair.__setitem__, 1))
        for name, text in self._texts.items():
            yield whole_field(Cell(text, (name,), shown=Shown({"part": name})), partial(self._texts.__setitem__, name))

    def write_to(self, message: EmailMessage) -> None:
        for name, pairs in self._addresses.items():
            if addresses := [_address(*pair) for pair in pairs]:
                message[name.title()] = addresses[0] if name == "sender" else addresses
        for name, text in (self._texts | self._others).items():
            if text:
                message[name.title().replace("-Id", "-ID")] = _one_line(text)
