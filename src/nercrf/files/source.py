"""A file or standard input, as bytes or as numbered lines, whatever its compression, encoding and line ends."""

import codecs
import copy
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from nercrf.core.errors import NercrfError, excerpt, first_line
from nercrf.core.files import STDIN, suffix_of, unpacked
from nercrf.files.findings import Findings, LiveFindings
from nercrf.files.options import ReadOptions

TITLES = "lines above the header"
MAX_RECORD_CHARACTERS = 256 * 1024 * 1024
"""The longest line, and the largest file that must be read whole."""
_HEAD_LINES, _HEAD_CHARACTERS, _STREAM_HEAD_LINES, _OPENING_BYTES = 20_000, 4_000_000, 200, 4096
_UNDECODED = re.compile("[\udc80-\udcff]")
_BINARY_CHARACTER = re.compile("[\0-\6]")
_XML_ENCODING = re.compile(rb"""<\?xml[^>]*?encoding=["']((?!(?i:utf-?16))[\w.-]+)""")


class Undecodable(NercrfError):
    """The bytes are not in the encoding that was assumed or given."""


class Source:
    def __init__(
        self,
        path: str | Path,
        options: ReadOptions | None = None,
        findings: Findings | None = None,
        name: str = "",
        content: bytes | None = None,
    ) -> None:
        """`name` is for a file that stands in for another. With `content`, it is in memory, as an attachment is."""
        self.content = content
        self.path, self.options, self.findings = Path(path), options or ReadOptions(), findings or Findings()
        self.name = name or ("standard input" if str(path) == STDIN else str(path))
        self.is_stream = content is None and (str(path) == STDIN or not self.path.is_file())
        self.suffix, self.encoding, self.has_byte_order_mark = suffix_of(name or path), "", False
        self.keeps_inner_marks = False
        """Files that were joined with `cat` have byte-order marks in the middle, which only a copy needs."""
        self._opening = b""

    def error(self, message: str, line: int = 0) -> NercrfError:
        return NercrfError(message, self.name, line)

    def report(self, kind: str, line: int, message: str) -> None:
        self.findings.report(kind, self.name, line, message)

    def silenced(self) -> "Source":
        """The same file, for a look ahead that must not report what reading will."""
        other = Source(self.path, self.options, name=self.name, content=self.content)
        other.suffix, other.keeps_inner_marks = self.suffix, self.keeps_inner_marks
        return other

    def held(self) -> "Source":
        """The same file, in a form that can be read several times."""
        if not self.is_stream:
            return self
        content = io.BytesIO()
        for line in self.byte_lines():
            if content.write(line) and content.tell() > MAX_RECORD_CHARACTERS:
                raise self.error(f"this is read twice, up to {MAX_RECORD_CHARACTERS >> 20} MB. Pass it as a file.")
        other = self.silenced()
        other.content, other.is_stream = content.getvalue(), False
        return other

    def with_options(self, options: ReadOptions) -> "Source":
        other = copy.copy(self)
        other.options = options
        return other

    def report_title(self, line: int, title: str) -> None:
        self.report(TITLES, line, f"{excerpt(title.strip())} stands above the header and is not read.")

    @contextmanager
    def unpacked(self) -> Iterator[io.BufferedReader]:
        if self.content is not None:
            yield io.BufferedReader(io.BytesIO(self.content))
            return
        try:
            with unpacked(self.path) as file:
                yield file
        except (OSError, EOFError, zlib.error) as error:
            raise self.error(f"cannot read the file ({first_line(error)}).") from error

    @cached_property
    def opening(self) -> bytes:
        """The first bytes."""
        if self.is_stream:
            return self._opening if self.head else b""
        with self.unpacked() as file:
            return file.peek(_OPENING_BYTES)

    @contextmanager
    def binary(self) -> Iterator[BinaryIO]:
        """The unpacked bytes, for a format that is read whole."""
        if self._opening and self.is_stream:
            raise self.error("this format is read whole. Pass it as a file, or name it with --input-format.")
        with self.unpacked() as file:
            content = file.read(MAX_RECORD_CHARACTERS + 1)
        if len(content) > MAX_RECORD_CHARACTERS:
            raise self.error(f"this format is read whole, up to {MAX_RECORD_CHARACTERS >> 20} MB. Split the file.")
        yield io.BytesIO(content)

    def byte_lines(self) -> Iterator[bytes]:
        if self._opening and self.is_stream:
            yield "\ufeff".encode(self.written_encoding) if self.has_byte_order_mark else b""
            yield from (line.encode(self.written_encoding, "surrogateescape") for _, line in self.unchecked_lines())
            return
        with self.unpacked() as file:
            yield from file

    def _encoding_of(self, opening: bytes) -> str:
        declared = _XML_ENCODING.match(opening)
        return self.options.encoding or (declared[1].decode() if declared else json.detect_encoding(opening))

    @property
    def written_encoding(self) -> str:
        """The file's own, in a form that adds no byte-order mark. The head must have been read."""
        if self.encoding in ("utf-16", "utf-32"):
            is_big_endian = self._opening.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE))
            return f"{self.encoding}-{'be' if is_big_endian else 'le'}"
        return self.encoding.removesuffix("-sig")

    def _read(self) -> Iterator[tuple[int, str]]:
        with self.unpacked() as file:
            number, self._opening = 0, file.peek(_OPENING_BYTES)
            try:
                self.encoding = self.encoding or codecs.lookup(self._encoding_of(self._opening)).name
                self.encoding = self.encoding.removesuffix("-sig")
                text = io.TextIOWrapper(file, self.written_encoding, errors="surrogateescape", newline="")
                for number, line in enumerate(iter(partial(text.readline, MAX_RECORD_CHARACTERS + 1), ""), 1):
                    if len(line) > MAX_RECORD_CHARACTERS:
                        message = f"the line has more than {MAX_RECORD_CHARACTERS:,} characters. Split it."
                        raise self.error(message, number)
                    if line[0] == "\ufeff" and (number == 1 or not self.keeps_inner_marks):
                        self.has_byte_order_mark |= number == 1
                        yield number, line[1:]
                    else:
                        yield number, line
            except LookupError:
                message = f"there is no encoding {self._encoding_of(self._opening)!r}. Try --encoding cp1252."
                raise self.error(message) from None
            except UnicodeError as error:
                raise self._undecodable(number + 1) from error

    def _undecodable(self, number: int, line: str = "") -> Undecodable:
        remedy = "Mend them, or name the encoding with --encoding."
        if line and self.encoding == "utf-8":
            start = max(0, next(_UNDECODED.finditer(line)).start() - 30)
            shown = line[start:].strip().encode(errors="surrogateescape").decode("cp1252", "replace")
            remedy = (
                f"As Windows-1252 they read {excerpt(shown, 80)}. If that is right, pass --encoding cp1252. "
                "Otherwise name another, such as cp1250, or save the file as UTF-8."
            )
        return Undecodable(f"these bytes are not {self.encoding}. {remedy}", self.name, number)

    @cached_property
    def _remaining(self) -> Iterator[tuple[int, str]]:
        return self._read()

    @cached_property
    def head(self) -> list[tuple[int, str]]:
        """The first lines, from which the layout is detected. Tagging a stream must not wait for many."""
        lines, size, is_live = [], 0, self.is_stream and isinstance(self.findings, LiveFindings)
        for line in islice(self._remaining, _STREAM_HEAD_LINES if is_live else _HEAD_LINES):
            lines.append(line)
            if (size := size + len(line[1])) > _HEAD_CHARACTERS:
                break
        self.findings.detect("encoding", self.encoding)
        return lines

    @property
    def has_blocks(self) -> bool:
        """Whether blank lines divide the head."""
        return not all(map(str.strip, "".join(line for _, line in self.head).strip().splitlines()))

    @property
    def first_lines(self) -> str:
        return "".join(line[:10_000] for _, line in self.head[:50])

    def require_text(self) -> None:
        for number, line in self.head[:20]:
            if found := _BINARY_CHARACTER.search(line):
                what = "a NUL" if found[0] == "\0" else "a control character"
                raise self.error(
                    f"the line holds {what}, so the file cannot be read as text. Remove that, or the file.", number
                )

    def preview(self) -> Iterator[tuple[int, str]]:
        """All the lines that can be looked at before they are read."""
        return iter(self.head) if self.is_stream else self._read()

    def decoded(self, line: str, number: int) -> str:
        if not line.isascii() and _UNDECODED.search(line):
            raise self._undecodable(number, line)
        return line

    def unchecked_lines(self) -> Iterator[tuple[int, str]]:
        """For readers that call `decoded` themselves, so that a bad line need not end the file."""
        return chain(self.head, self._remaining)

    def lines(self) -> Iterator[tuple[int, str]]:
        """Every line with its number and its line end. A source is read once."""
        return (row for row in self.unchecked_lines() if row[1].isascii() or self.decoded(row[1], row[0]))

    def text(self) -> str:
        whole = io.StringIO(newline="")
        for number, line in self.lines():
            if whole.write(line) and whole.tell() > MAX_RECORD_CHARACTERS:
                raise self.error(
                    f"this format is read whole, and the file has more than {MAX_RECORD_CHARACTERS:,} characters. "
                    "Split it, or use JSON Lines.",
                    number,
                )
        return whole.getvalue()


def suited(options: ReadOptions, path: str | Path) -> ReadOptions:
    """Where one --encoding serves several files, it is for those that are not UTF-8 or UTF-16."""
    if not (options.encoding and Path(path).is_file()):
        return options
    plain = replace(options, encoding=None)
    try:
        is_unicode = sum(not line.isascii() for _, line in Source(path, plain).lines()) > 0
    except NercrfError:
        return options
    return plain if is_unicode else options
