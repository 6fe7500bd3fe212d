"""E-mail. A new mail is built from the parts that could be read, in the structure of the old one."""

import base64
import codecs
import email
import io
import mimetypes
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from email.errors import MessageError
from email.message import EmailMessage, Message
from email.policy import default
from functools import partial

from nercrf.core.errors import NercrfError, excerpt
from nercrf.files.cells import Cell, Role, Shown
from nercrf.files.containers.base import Batch, Container, Field, Writing, whole_field
from nercrf.files.documents.mail_headers import Headers, decoded_words, hidden_id, python_charset
from nercrf.files.inputs import open_input, split_suffix
from nercrf.files.options import ReadOptions
from nercrf.files.source import Source, Undecodable

MAX_DEPTH, MAX_NESTED_PARTS = 5, 30
"""Of attachments inside attachments, and of parts inside parts."""
_SPACED_HEADER_NAME = re.compile(rb"(?m)^([A-Za-z-]+)[ \t]+:")
_EMBEDDED_DATA = re.compile(r"data:[\w.+/-]*(?:;[\w=-]+)*;base64,[\w+/=\s%]*")
_PICTURE_ID = re.compile(r"(?<=[\"'=\[(])cid:[^\s\"'<>\])]+")
_COPIED_IN_A_BODY = re.compile(rf"(cid:[\da-f]{{32}}@redacted\.invalid|{_EMBEDDED_DATA.pattern})")
_MULTIPART_KINDS = ("mixed", "alternative", "related", "digest")
_BODY_KINDS = ("text/plain", "text/html", "text/rfc822-headers")
_FOLDED_KINDS = ("text/calendar", "text/vcard", "text/x-vcard")
# Mail programs act on these parameters of a type. Only such values are copied.
_PARAMETERS = {
    "multipart/related": ("type", ("text/html", "text/plain", "multipart/alternative")),
    "text/calendar": (
        "method",
        ("PUBLISH", "REQUEST", "REPLY", "ADD", "CANCEL", "REFRESH", "COUNTER", "DECLINECOUNTER"),
    ),
}
_SOFT_BREAK = re.compile(r"(?m)^(?!-- $)(>*+) ?((?:.* \n\1(?!>) ?)+)")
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
    parameters: dict[str, str] = field(default_factory=dict)
    is_twin: bool = False
    """It says in HTML what a part beside it says in plain text."""

    def walk(self) -> Iterator["_Part"]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def is_attachment(self) -> bool:
        return self.text is None and not self.children


def _decoded(source: Source, content: bytes, charset: str | None) -> str:
    for encoding in filter(None, (python_charset(charset or "us-ascii"), charset, source.options.encoding)):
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
    if not message.get_filename():
        return "", ""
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


def _parameters(message: Message) -> dict[str, str]:
    name, known = _PARAMETERS.get(message.get_content_type(), ("", ()))
    stated = str(message.get_param(name)).lower() if name else ""
    value = next((value for value in known if value.lower() == stated), None)
    return {name: value} if value else {}


def _body(source: Source, message: Message, part: _Part) -> str:
    """With the lines joined that were only broken for transport."""
    text = _decoded(source, part.content, part.charset).replace("\r\n", "\n")
    if part.content_type in _FOLDED_KINDS:
        return re.sub(r"\n[ \t]", "", text)
    if str(message.get_param("format")).lower() != "flowed":
        return text
    space = "" if str(message.get_param("delsp")).lower() == "yes" else " "

    def joined(lines: re.Match[str]) -> str:
        return f"{lines[1]} ".lstrip() + re.sub(rf" \n{lines[1]} ?", space, lines[2])

    return _SOFT_BREAK.sub(joined, text)


def _part_of(source: Source, message: Message, nesting: int, depth: int) -> _Part:
    if nesting > MAX_NESTED_PARTS or depth > MAX_DEPTH:
        limits = f"{MAX_DEPTH} levels of attachments or {MAX_NESTED_PARTS} of parts"
        raise TooDeep(f"the mail has more than {limits}. Save the inner ones as files.", source.name)
    kind = message.get_content_type()
    part = _Part(Headers(message, partial(_header_text, source)), kind, charset=message.get_content_charset())
    part.stem, part.suffix = _file_name(source, message)
    part.parameters = _parameters(message)
    part.is_inline = message.get_content_disposition() != "attachment"
    if kind == "message/delivery-status":
        part.content_type, part.text = "text/plain", _report_text(source, message)
    elif message.is_multipart():
        inner = _children(message)
        part.children = [_part_of(source, child, nesting + 1, depth + kind.startswith("message/")) for child in inner]
        has_plain_text = any(child.content_type == "text/plain" and child.text for child in part.children)
        for child in part.children if kind == "multipart/alternative" and has_plain_text else ():
            child.is_twin = child.content_type == "text/html"
    else:
        if stated := message.get("Content-Transfer-Encoding"):  # The library takes "base64 " for an unknown one.
            message.replace_header("Content-Transfer-Encoding", "".join(re.findall(r"[\w-]+", str(stated))[:1]))
        content = message.get_payload(decode=True)
        part.content = content if isinstance(content, bytes) else b""
        if kind in _FOLDED_KINDS or (kind in _BODY_KINDS and not (part.stem or part.suffix)):
            part.text = _body(source, message, part)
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
    if part.content_type.startswith("multipart/"):
        raise source.error("its boundary never comes, so its parts cannot be told apart.")
    suffix = part.suffix or mimetypes.guess_extension(part.content_type) or ""
    charset = python_charset(part.charset) if part.charset and part.charset != "us-ascii" else None
    options = ReadOptions(encoding=charset or source.options.encoding, text_unit="file")
    inner = Source("", options, name=f"{source.name}, attachment{suffix}", content=part.content)
    inner.keeps_inner_marks = True
    container = open_input(inner)
    if container.keeps_bytes:
        inner.require_text()
    return inner, container


def _fields_of(part: _Part, writing: Writing) -> Iterator[Field]:
    writing.left_out["headers"] += part.headers.left_out
    yield from part.headers.fields()
    if part.stem:
        yield whole_field(Cell(part.stem, role=Role.NAME), partial(setattr, part, "stem"))
    if part.text is None:
        return
    if not writing.keeps_pictures:
        part.text, count = _EMBEDDED_DATA.subn("", part.text)
        writing.left_out["pictures"] += count
    part.text = _PICTURE_ID.sub(lambda match: f"cid:{hidden_id(match[0][4:])}", part.text)
    # An id that is hidden already, or a picture that is kept, must not be taken for an address or a secret.
    pieces = _COPIED_IN_A_BODY.split(part.text)
    for index in range(0, len(pieces), 2):
        shown = Shown({"part": "body"}, goes_on=index > 0, is_markup=part.content_type == "text/html")
        cell = Cell(pieces[index], shown=None if part.is_twin else shown)
        yield whole_field(cell, partial(_put_piece, part, pieces, index))


def _put_piece(part: _Part, pieces: list[str], index: int, text: str) -> None:
    pieces[index] = text
    part.text = "".join(pieces)


def _with_shown_row(record: Sequence[Field], container: Container) -> Iterator[Field]:
    """The values of a record of an attached table or text stand in one line."""
    goes_on = False
    for cell, put in record:
        is_value = cell.role is Role.TEXT and bool(container.keeps_bytes or cell.spot or cell.column)
        yield Field(cell._replace(shown=Shown({}, goes_on, "\t" * goes_on) if is_value else None), put)
        goes_on |= is_value


def _attachment_batches(source: Source, part: _Part, writing: Writing) -> Iterator[Batch]:
    """One that cannot be read gives way to a note."""
    is_picture = part.content_type.startswith("image/")
    if (is_picture and writing.keeps_pictures) or not part.content:
        return
    name = part.stem + part.suffix or part.content_type
    written = io.BytesIO()
    try:
        if is_picture:
            raise source.error("a picture cannot be read.")
        inner, container = _attached(source, part)
        inner_writing = replace(
            writing,
            output=writing.output and written,
            suffix=None if writing.suffix is None else inner.suffix,
            depth=writing.depth + 1,
            note_patch=None,
        )
        for batch in container.batches(inner, inner_writing):
            records = (row if container.is_document else _with_shown_row(row, container) for row in batch.records)
            yield Batch([placed(record, {"attachment": name}) for record in records], whole=0)
        part.content = written.getvalue()
    except TooDeep:
        raise
    except NercrfError:
        if writing.is_restoring:
            return
        source.report("attachments that cannot be read", 0, f"the attachment {excerpt(name)} cannot be read.")
        writing.left_out["pictures" if is_picture else "attachments that cannot be read"] += 1
        part.content_type = "text/plain"
        part.charset = None
        part.content = b"(left out)\r\n"
        part.suffix += ".txt" if part.stem or part.suffix else ""


def placed(record: Iterable[Field], place: Mapping[str, object]) -> list[Field]:
    """With more to say where their texts stand."""
    fields = []
    for cell, put in record:
        shown = cell.shown and cell.shown._replace(place={**cell.shown.place, **place})
        fields.append(Field(cell._replace(shown=shown), put))
    return fields


def _built(part: _Part) -> EmailMessage:
    message = EmailMessage(_POLICY)
    main, _, sub = part.content_type.partition("/")
    if part.children and main == "message":
        message.set_content(_built(part.children[0]))
    elif part.children:
        message.add_header(
            "Content-Type", f"multipart/{sub if sub in _MULTIPART_KINDS else 'mixed'}", **part.parameters
        )
        message.set_payload(list(map(_built, part.children)))
    elif part.text is not None:
        text = part.text.encode(errors="replace").decode()
        is_plain = text.isascii() and max(map(len, text.split("\n"))) < 900 and "\0" not in text
        message.set_content(text, subtype=sub, cte="7bit" if is_plain else "quoted-printable", params=part.parameters)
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
        return bool(name and codecs.lookup(python_charset(name)))
    except (LookupError, ValueError):
        return False


def batches(source: Source, writing: Writing) -> Iterator[Batch]:
    mail = _parsed(source, writing.depth)
    yield Batch([[field for part in mail.walk() for field in _fields_of(part, writing)]], whole=0)
    for part in mail.walk():
        if part.is_attachment:
            yield from _attachment_batches(source, part, writing)
    if not writing.output:
        return
    try:
        built = _built(mail)
        if "MIME-Version" not in built:
            built["MIME-Version"] = "1.0"
        needs_utf8 = any(part.headers.needs_utf8 for part in mail.walk())
        writing.output.write(built.as_bytes(policy=_POLICY.clone(utf8=needs_utf8)))
    except (MessageError, ValueError, IndexError) as error:
        raise source.error(f"the mail cannot be written again ({type(error).__name__}).") from None
