"""A file or standard input as numbered lines, whatever its compression, encoding and line ends."""

import codecs
import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError, first_line, notices
from nercrf.corpus.findings import Findings
from nercrf.corpus.options import ReadOptions

STDIN = "-"
MAX_RECORD_CHARACTERS = 256 * 1024 * 1024
"""The longest line, and the largest file that must be read whole."""
_HEAD_LINES, _HEAD_CHARACTERS, _STDIN_HEAD_LINES = 20_000, 4_000_000, 200
_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_UNDECODED = re.compile("[\udc80-\udcff]")
_UTF8_TEXT = re.compile(rb"[\xc3-\xc5\xd0\xd1][\x80-\xbf]|[\xe2-\xef][\x80-\xbf]{2}")
_NON_WESTERN = re.compile(rb"[\xa1-\xff]{4}|[\x81\x8d\x8f\x90\x9d].|(?:[\x82\x83][\x40-\xff]){2}")


class Source:
    def __init__(self, path: str | Path, options: ReadOptions, findings: Findings) -> None:
        self.path, self.options, self.findings = Path(path), options, findings
        self.name = "standard input" if str(path) == STDIN else str(path)
        self.is_stream = str(path) == STDIN or not self.path.is_file()
        self._encoding = "utf-8"
        self.suffix = Path(self.path.name.lower().removesuffix(".gz")).suffix

    def error(self, message: str, line: int = 0) -> NercrfError:
        return NercrfError(message, self.name, line)

    def report(self, kind: str, line: int, message: str) -> None:
        self.findings.report(kind, self.name, line, message)

    @contextmanager
    def _bytes(self) -> Iterator[Any]:
        try:
            is_stdin = str(self.path) == STDIN
            with open(sys.stdin.fileno() if is_stdin else self.path, "rb", closefd=not is_stdin) as file:
                yield (io.BufferedReader(gzip.GzipFile(fileobj=file)) if file.peek(2)[:2] == b"\x1f\x8b" else file)
        except (OSError, EOFError, zlib.error) as error:
            raise self.error(f"cannot read the file ({first_line(error)}).") from error

    def _encoding_of(self, file: Any) -> str:
        if self.options.encoding:
            try:
                return codecs.lookup(self.options.encoding).name
            except LookupError:
                raise self.error(f"there is no encoding {self.options.encoding!r}. Try utf-8 or cp1252.") from None
        start = file.peek(2048)[:2048]
        for mark, encoding in _MARKS:
            if start.startswith(mark):
                return encoding
        even, odd = start[0::2].count(0), start[1::2].count(0)
        if max(even, odd) > max(len(start) / 16, 2 * min(even, odd), 1):
            return "utf-16-be" if even > odd else "utf-16-le"
        return "utf-8" if self.is_stream else self._eight_bit_encoding()

    def _eight_bit_encoding(self) -> str:
        """UTF-8, unless the file is not that and looks like Western text throughout."""
        decoder, is_utf8, is_western = codecs.getincrementaldecoder("utf-8")(), True, True
        with self._bytes() as file:
            for block in iter(lambda: file.read(1 << 20), b""):
                if not block.isascii():
                    is_western = is_western and not (_UTF8_TEXT.search(block) or _NON_WESTERN.search(block))
                try:
                    decoder.decode(block)
                except UnicodeDecodeError:
                    is_utf8 = False
        if (is_utf8 and not decoder.getstate()[0]) or not is_western:
            return "utf-8"
        self.report(
            "a guessed encoding",
            0,
            "not UTF-8, so read as Windows-1252 (Latin-1). To change that: --encoding.",
        )
        return "cp1252"

    def _numbered(self, text: IO[str], encoding: str) -> Iterator[tuple[int, str]]:
        number = 0
        try:
            for number, line in enumerate(iter(lambda: text.readline(MAX_RECORD_CHARACTERS + 1), ""), 1):
                if len(line) > MAX_RECORD_CHARACTERS:
                    raise self.error(f"the line has more than {MAX_RECORD_CHARACTERS:,} characters. Split it.", number)
                # Files joined with `cat` have byte-order marks in the middle too.
                yield number, line.removeprefix("\ufeff")
        except UnicodeError as error:
            raise self.error(
                f"the file is not valid {encoding}. Name the encoding with --encoding.", number + 1
            ) from error

    @cached_property
    def _remaining(self) -> Iterator[tuple[int, str]]:
        def read() -> Iterator[tuple[int, str]]:
            with self._bytes() as file:
                self._encoding = encoding = self._encoding_of(file)
                self.findings.detect("encoding", encoding)
                with io.TextIOWrapper(file, encoding, errors="surrogateescape", newline="") as text:
                    yield from self._numbered(text, encoding)

        return read()

    @cached_property
    def head(self) -> list[tuple[int, str]]:
        """The first lines, from which format and columns are detected."""
        lines, size = [], 0
        for line in islice(self._remaining, _STDIN_HEAD_LINES if self.is_stream else _HEAD_LINES):
            lines.append(line)
            size += len(line[1])
            if size > _HEAD_CHARACTERS:
                break
        return lines

    def decoded(self, line: str, number: int) -> str:
        if not line.isascii() and _UNDECODED.search(line):
            raise self.error(f"these bytes are not {self._encoding}. Name the encoding with --encoding.", number)
        return line

    def unchecked_lines(self) -> Iterator[tuple[int, str]]:
        """For readers that call `decoded` themselves, so that a bad line need not end the file."""
        return chain(self.head, self._remaining)

    def lines(self) -> Iterator[tuple[int, str]]:
        """Every line with its number and its line end. A source is read once."""
        return ((number, self.decoded(line, number)) for number, line in self.unchecked_lines())

    def error_row(self, error: NercrfError, line: int) -> Document:
        if not self.options.error_rows:
            raise error
        notices.warning("%s", error)
        return Document("", source=self.name, line=line, fields={"error": str(error), "line": line})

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
