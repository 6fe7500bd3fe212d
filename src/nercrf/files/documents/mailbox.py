"""An mbox: many mails in one file. They are read one at a time."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace

from nercrf.files.containers.base import Batch, Writing
from nercrf.files.documents import mail
from nercrf.files.source import Source

_SEPARATOR = re.compile(rb"From \S* +.*\d\d:\d\d.*\d{4}|From \S*\s*$")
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


def batches(source: Source, writing: Writing) -> Iterator[Batch]:
    for number, member in enumerate(_mails(source), 1):
        written = io.BytesIO()
        for batch in mail.batches(member, replace(writing, output=writing.output and written)):
            yield Batch([mail.placed(record, {"mail": number}) for record in batch.records], whole=number)
        if writing.output:
            content = _LINE_TO_ESCAPE.sub(rb">\1", written.getvalue().replace(b"\r\n", b"\n"))
            writing.output.write(_OUR_SEPARATOR + content.removesuffix(b"\n") + b"\n\n")
