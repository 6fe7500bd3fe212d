"""E-mail. A new mail is built from the parts that could be read, in the structure of the old one."""

import base64
import codecs
import email
import io
import mimetypes
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from email.errors import MessageError
from email.message import EmailMessage, Message
from email.policy import default
from functools import partial
from typing import BinaryIO

from nercrf.core.errors import NercrfError, excerpt
from nercrf.files.cells import Cell, Role
from nercrf.files.containers.base import Container, Field, RefusedText, Rewriter, in_units, whole_field
from nercrf.files.containers.mail_headers import Headers, decoded_words, hidden_id
from nercrf.files.json_values import Records, to_json
from nercrf.files.options import ReadOptions
from nercrf.files.source import Source, Undecodable
from nercrf.text.view import View

MAX_DEPTH, MAX_NESTED_PARTS = 5, 30
"""Of attachments inside attachments, and of parts inside parts."""
_HEADER_BLOCK = re.compile(rb"(?:[!-9;-~]+:.*\r?\n(?:[ \t].*\r?\n)*+)++")
_SPACED_HEADER_NAME = re.compile(rb"(?m)^([A-Za-z-]+)[ \t]+:")
_OF_REAL_MAIL = re.compile(rb"(?im)^(?:mime-version|content-transfer-encoding|message-id):")
# Mail programs name these, and write the larger sets.
_WIDER_CHARSETS = {"ks_c_5601-1987": "cp949", "gb2312": "gb18030", "iso-8859-1": "cp1252", "us-ascii": "utf-8"}
_EMBEDDED_DATA = re.compile(r"data:[\w.+/-]*(?:;[\w=-]+)*;base64,[\w+/=\s%]*")
_PICTURE_ID = re.compile(r"(?<=[\"'=\[(])cid:[^\s\"'<>\])]+")
_COPIED_IN_A_BODY = re.compile(rf"(cid:[\da-f]{{32}}@redacted\.invalid|{_EMBEDDED_DATA.pattern})")
_MULTIPART_KINDS = ("mixed", "alternative", "related", "digest")
_BODY_KINDS = ("text/plain", "text/html", "text/rfc822-headers")
_FOLDED_KINDS = ("text/calendar", "text/vcard", "text/x-vcard")
_POLICY = default.clone(cte_type="7bit", linesep="\r\n")


class TooDeep(NercrfError):
    """It ends the reading of the outermost file too."""


@dataclass
class _Part:
    """It has `children`, or a `text` that is shown as the body, or the `content` of an attachment."""

    headers: Headers
    content_type: str
    children: list["_Part"] = field(default_factory=list)
    text: str | None = None
    content: bytes = b""
    charset: str | None = None
    stem: str = ""
    suffix: str = ""
    is_inline: bool = True

    def walk(self) -> Iterator["_Part"]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def is_attachment(self) -> bool:
        return self.text is None and not self.children


def _decoded(source: Source, content: bytes, charset: str | None) -> str:
    stated = _WIDER_CHARSETS.get(charset or "us-ascii", charset)
    for encoding in filter(None, (stated, charset, source.options.encoding)):
        try:
            return content.decode(encoding)
        except (LookupError, ValueError):
            continue
    message = f"a part of the mail is not in {excerpt(charset or 'utf-8')}. Name its true encoding with --encoding."
    raise Undecodable(message, source.name)


def _header_text(source: Source, written: str) -> str:
    return _decoded(source, written.encode("ascii", "surrogateescape"), None)


def _file_name(source: Source, message: Message) -> tuple[str, str]:
    """Its stem and its suffix."""
    from nercrf.files.inputs import split_suffix  # Its table has this container too.

    parsed = EmailMessage()
    for name, written in message.raw_items():
        if name.lower() in ("content-type", "content-disposition"):
            parsed.set_raw(name, _header_text(source, written))
    name = re.split(r"[/\\]", decoded_words(parsed.get_filename(message.get_filename(""))))[-1]
    return split_suffix(name)


def _report_text(source: Source, message: Message) -> str:
    """The library reads a report on a delivery as blocks of headers."""
    blocks = (block.raw_items() for block in message.get_payload() if isinstance(block, Message))
    return "\n".join("".join(f"{name}: {_header_text(source, value)}\n" for name, value in block) for block in blocks)


def _children(message: Message) -> list[Message]:
    """The library does not decode a forwarded mail, since the standard forbids encoding one."""
    children = [child for child in message.get_payload() if isinstance(child, Message)]
    is_encoded = str(message.get("Content-Transfer-Encoding", "")).strip().lower() == "base64"
    if is_encoded and message.get_content_maintype() == "message" and not children[0].keys():
        return [email.message_from_bytes(base64.b64decode(str(children[0].get_payload())))]
    return children


def _part_of(source: Source, message: Message, nesting: int, depth: int) -> _Part:
    if nesting > MAX_NESTED_PARTS or depth > MAX_DEPTH:
        limits = f"{MAX_DEPTH} levels of attachments or {MAX_NESTED_PARTS} of parts"
        raise TooDeep(f"the mail has more than {limits}. Save the inner ones as files.", source.name)
    kind = message.get_content_type()
    part = _Part(Headers(message, partial(_header_text, source)), kind, charset=message.get_content_charset())
    part.stem, part.suffix = _file_name(source, message)
    part.is_inline = message.get_content_disposition() != "attachment"
    if kind == "message/delivery-status":
        part.content_type, part.text = "text/plain", _report_text(source, message)
    elif message.is_multipart():
        inner = _children(message)
        part.children = [_part_of(source, child, nesting + 1, depth + kind.startswith("message/")) for child in inner]
    else:
        content = message.get_payload(decode=True)
        part.content = content if isinstance(content, bytes) else b""
        if kind in _FOLDED_KINDS or (kind in _BODY_KINDS and not (part.stem or part.suffix)):
            part.text = _decoded(source, part.content, part.charset).replace("\r\n", "\n")
            part.text = re.sub(r"\n[ \t]", "", part.text) if kind in _FOLDED_KINDS else part.text
    return part


def _with_plain_header_names(content: bytes) -> bytes:
    """Old mail may have a space before the colon, where the library would end the headers."""
    head, gap, body = content.partition(b"\r\n\r\n" if b"\r\n" in content[:1000] else b"\n\n")
    return _SPACED_HEADER_NAME.sub(rb"\1:", head) + gap + body


def _parsed(source: Source, depth: int) -> _Part:
    content = b"".join(source.byte_lines()).removeprefix(b"\xef\xbb\xbf")
    try:
        message = email.message_from_bytes(_with_plain_header_names(content.lstrip()))
        if not message.keys():
            raise source.error("this is no mail: it has no headers. To read it as text: --input-format text.")
        return _part_of(source, message, 0, depth)
    except RecursionError:
        raise TooDeep(f"the mail has more than {MAX_NESTED_PARTS} levels of parts.", source.name) from None
    except NercrfError:
        raise
    except (MessageError, LookupError, ValueError, AttributeError, TypeError) as error:
        raise source.error(
            f"the mail is damaged ({type(error).__name__}). Save it again from a mail program."
        ) from None


def _attached(source: Source, part: _Part) -> tuple[Source, Container]:
    from nercrf.files.inputs import open_input  # Its table has this container too.

    if part.content_type.startswith("multipart/"):
        raise source.error("its boundary never comes, so its parts cannot be told apart.")
    suffix = part.suffix or mimetypes.guess_extension(part.content_type) or ""
    charset = None if part.charset in (None, "us-ascii") else part.charset
    options = ReadOptions(encoding=charset or source.options.encoding, text_unit="file")
    inner = Source("", options, name=f"{source.name}, attachment{suffix}", content=part.content)
    inner.keeps_inner_marks = True
    container = open_input(inner)
    if container.keeps_bytes:
        inner.require_text()
    return inner, container


def _texts_of(record: object) -> Iterator[str]:
    if isinstance(record, NercrfError):
        raise record
    if isinstance(record, dict | list | tuple):
        for inner in record.values() if isinstance(record, dict) else record:
            yield from _texts_of(inner)
    elif record is not None:
        yield record if isinstance(record, str) else to_json(record)


def _attachment_texts(source: Source, part: _Part, depth: int) -> list[tuple[dict[str, object], str]]:
    name, texts = part.stem + part.suffix or part.content_type, []
    try:
        inner, container = _attached(source, part)
        records = _mail_records(inner, depth + 1) if isinstance(container, Mail) else container.records(inner)
        for _, record in records:
            place = {key: value for key, value in record.items() if key != "text"} if container.is_document else {}
            text = record["text"] if container.is_document else "\t".join(_texts_of(record))
            texts.append((place | {"attachment": name}, text))
    except TooDeep:
        raise
    except NercrfError:
        source.report("attachments that cannot be read", 0, f"the attachment {excerpt(name)} cannot be read.")
        return []
    return texts


def _part_texts(source: Source, part: _Part, depth: int) -> Iterator[tuple[dict[str, object], str]]:
    for name, text in part.headers.texts():
        yield {"part": name}, text
    is_twins = part.content_type == "multipart/alternative"
    plain = [child for child in part.children if is_twins and child.content_type == "text/plain" and child.text]
    for child in part.children:
        if not (plain and child.content_type == "text/html"):
            yield from _part_texts(source, child, depth)
    if part.text is not None:
        yield {"part": "body"}, _without_markup(part.text) if part.content_type == "text/html" else part.text
    elif part.is_attachment:
        yield from _attachment_texts(source, part, depth)


def _without_markup(markup: str) -> str:
    view = View(re.sub(r"(?is)<(style|script)\b[^<>]*>[^<]*+(?:<!--[^<]*+)?</\1>", "", _EMBEDDED_DATA.sub("", markup)))
    return re.sub(r"\n\s*\n", "\n\n", view.text).strip()


def _mail_records(source: Source, depth: int) -> Records:
    return in_units(source, _part_texts(source, _parsed(source, depth), depth))


def _fields_of(part: _Part, rewriter: Rewriter) -> Iterator[Field]:
    rewriter.left_out["headers"] += part.headers.left_out
    yield from part.headers.fields()
    if part.stem:
        yield whole_field(Cell(part.stem, role=Role.NAME), partial(setattr, part, "stem"))
    if part.text is not None and not rewriter.keeps_pictures:
        part.text, count = _EMBEDDED_DATA.subn("", part.text)
        rewriter.left_out["pictures"] += count
    if part.text is not None:
        part.text = _PICTURE_ID.sub(lambda match: f"cid:{hidden_id(match[0][4:])}", part.text)
        # An id that is hidden already, or a picture that is kept, must not be taken for an address or a secret.
        pieces = _COPIED_IN_A_BODY.split(part.text)
        put = partial(_put_piece, part, pieces)
        yield from (whole_field(Cell(pieces[index]), partial(put, index)) for index in range(0, len(pieces), 2))


def _put_piece(part: _Part, pieces: list[str], index: int, text: str) -> None:
    pieces[index] = text
    part.text = "".join(pieces)


def _rewrite_attachment(source: Source, part: _Part, rewriter: Rewriter) -> None:
    """One that cannot be read gives way to a note."""
    is_picture = part.content_type.startswith("image/")
    if (is_picture and rewriter.keeps_pictures) or not part.content:
        return
    inner_rewriter = replace(rewriter, depth=rewriter.depth + 1, note_patch=lambda _: None, rewrite_apart=None)
    try:
        if is_picture:
            raise source.error("a picture cannot be read.")
        inner, container = _attached(source, part)
        container.write_back(inner, written := io.BytesIO(), inner_rewriter)
        part.content = written.getvalue()
    except (TooDeep, RefusedText):
        raise
    except NercrfError:
        if rewriter.is_restoring:
            return
        rewriter.left_out["pictures" if is_picture else "attachments that cannot be read"] += 1
        part.content_type, part.charset, part.content = "text/plain", None, b"(left out)\r\n"
        part.suffix += ".txt" if part.stem or part.suffix else ""


def _built(part: _Part) -> EmailMessage:
    message = EmailMessage(_POLICY)
    main, _, sub = part.content_type.partition("/")
    if part.children and main == "message":
        message.set_content(_built(part.children[0]))
    elif part.children:
        message["Content-Type"] = f"multipart/{sub if sub in _MULTIPART_KINDS else 'mixed'}"
        message.set_payload(list(map(_built, part.children)))
    elif part.text is not None:
        text = part.text.encode(errors="replace").decode()
        is_plain = text.isascii() and max(map(len, text.split("\n"))) < 900 and "\0" not in text
        message.set_content(text, subtype=sub, cte="7bit" if is_plain else "quoted-printable")
    else:
        is_known = main != "multipart" and (
            mimetypes.guess_extension(part.content_type) or sub.startswith("vnd.openxml")
        )
        kind = (main, sub) if is_known and main != "message" else ("application", "octet-stream")
        message.set_content(
            part.content, *kind, params={"charset": part.charset} if _is_charset(part.charset) else None
        )
    if part.stem or part.suffix or not part.is_inline:
        name = {"filename": " ".join((part.stem + part.suffix).encode(errors="replace").decode().split())}
        message.add_header(
            "Content-Disposition", "inline" if part.is_inline else "attachment", **name if name["filename"] else {}
        )
    part.headers.write_to(message)
    return message


def _is_charset(name: str | None) -> bool:
    try:
        return bool(name and codecs.lookup(name))
    except (LookupError, ValueError):
        return False


class Mail(Container):
    formats = ("eml",)
    suffixes = (".eml",)
    is_document = is_one_whole = True

    def looks_like(self, source: Source) -> bool:
        """A mail that was pasted into a text file has only the headers that a person sees."""
        block = _HEADER_BLOCK.match(source.opening)
        return bool(block and _OF_REAL_MAIL.search(block[0]))

    def records(self, source: Source) -> Records:
        return _mail_records(source, 0)

    def write_back(self, source: Source, output: BinaryIO, rewriter: Rewriter) -> None:
        mail = _parsed(source, rewriter.depth)
        rewriter.change([[field for part in mail.walk() for field in _fields_of(part, rewriter)]])
        for part in mail.walk():
            if part.is_attachment:
                _rewrite_attachment(source, part, rewriter)
        if rewriter.is_looking:
            return
        try:
            built = _built(mail)
            if "MIME-Version" not in built:
                built["MIME-Version"] = "1.0"
            output.write(
                built.as_bytes(policy=_POLICY.clone(utf8=any(part.headers.needs_utf8 for part in mail.walk())))
            )
        except (MessageError, ValueError, IndexError) as error:
            raise source.error(f"the mail cannot be written again ({type(error).__name__}).") from None
