"""An mbox: many mails in one file. They are read one at a time, and each stands alone."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO

from nercrf.files.containers.base import Container, Rewriter
from nercrf.files.containers.mail import Mail
from nercrf.files.json_values import Records
from nercrf.files.source import Source

_SEPARATOR = re.compile(rb"From \S* +.*\d\d:\d\d.*\d{4}|From \S+\s*$")
_OPENING = re.compile(rb"From \S* +.*\d\d:\d\d.*\n[!-9;-~]+:")
_ESCAPED_LINE, _LINE_TO_ESCAPE = re.compile(rb"(?m)^>(>*From )"), re.compile(rb"(?m)^(>*From )")
_OUR_SEPARATOR = b"From MAILER-DAEMON Thu Jan  1 00:00:00 1970\n"


def _contents(source: Source) -> Iterator[tuple[int, bytes]]:
    """Each mail with its first line. The library's reader cannot take a stream."""
    lines, first = list[bytes](), 1
    for number, line in enumerate(source.byte_lines(), 1):
        if line.startswith(b"From ") and _SEPARATOR.match(line):
            if any(map(bytes.strip, lines)):
                yield first, b"".join(lines)
            lines, first = [], number
        else:
            lines.append(line)
    if any(map(bytes.strip, lines)):
        yield first, b"".join(lines)


def _mails(source: Source) -> Iterator[Source]:
    options = replace(source.options, format="eml")
    for line, written in _contents(source):
        content = _ESCAPED_LINE.sub(rb"\1", written).removesuffix(b"\n")
        yield Source("", options, source.findings, f"{source.name}, line {line}", content)


class Mailbox(Container):
    formats = ("mbox",)
    suffixes = (".mbox", ".mbx")
    is_document = has_members = True

    def looks_like(self, source: Source) -> bool:
        return _OPENING.match(source.opening) is not None

    def records(self, source: Source) -> Records:
        for number, mail in enumerate(_mails(source), 1):
            yield from ((0, {"mail": number, **record}) for _, record in Mail().records(mail))

    def write_back(self, source: Source, output: BinaryIO, rewriter: Rewriter) -> None:
        for mail in _mails(source):
            written = io.BytesIO()
            if rewriter.rewrite_apart:
                rewriter.rewrite_apart(mail, written)
            else:
                Mail().write_back(mail, written, rewriter)
            content = _LINE_TO_ESCAPE.sub(rb">\1", written.getvalue().replace(b"\r\n", b"\n"))
            output.write(_OUR_SEPARATOR + content.removesuffix(b"\n") + b"\n\n")
