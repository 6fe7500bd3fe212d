"""A file or standard input as numbered lines, whatever its compression, encoding and line ends."""

import codecs
import copy
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path

from charset_normalizer import from_bytes

from nercrf.core.errors import NercrfError, excerpt, first_line
from nercrf.core.files import STDIN, suffix_of, unpacked
from nercrf.files.findings import Findings, LiveFindings
from nercrf.files.options import ReadOptions

TITLES = "lines above the header"
BINARY = {".parquet": "parquet", ".arrow": "parquet", ".spacy": "spacy", ".xlsx": "xlsx"}
UNREADABLE = {
    ".xls": "a spreadsheet in the old format. Save it as .xlsx or CSV",
    ".zip": "an archive. Unpack it and pass the folder",
    ".pkl": "a pickle, which could run code. Save it as JSON Lines",
    ".pdf": "a PDF. Extract its text first",
    ".docx": "a Word file. Save it as plain text",
}
MAX_RECORD_CHARACTERS = 256 * 1024 * 1024
"""The longest line, and the largest file that must be read whole."""
_HEAD_LINES, _HEAD_CHARACTERS, _STREAM_HEAD_LINES = 20_000, 4_000_000, 200
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_NOT_LETTERS = re.compile(rb"[^A-Za-z\x80-\xff]+")
_UNDECODED = re.compile("[\udc80-\udcff]")
_UTF8_LETTER = re.compile(rb"[\xc2-\xc5\xd0\xd1][\x80-\xbf]|\xe2\x80[\x80-\xbf]")


class Source:
    def __init__(self, path: str | Path, options: ReadOptions | None = None, findings: Findings | None = None) -> None:
        self.path, self.options, self.findings = Path(path), options or ReadOptions(), findings or Findings()
        self.name = "standard input" if str(path) == STDIN else str(path)
        self.is_stream = str(path) == STDIN or not self.path.is_file()
        self.suffix, self.encoding, self.has_byte_order_mark = suffix_of(path), "", False
        self.opening = b""

    def error(self, message: str, line: int = 0) -> NercrfError:
        return NercrfError(message, self.name, line)

    def report(self, kind: str, line: int, message: str) -> None:
        self.findings.report(kind, self.name, line, message)

    def silenced(self) -> "Source":
        """The same file, for a look ahead that must not report what reading will."""
        return Source(self.path, self.options)

    def with_options(self, options: ReadOptions) -> "Source":
        other = copy.copy(self)
        other.options = options
        return other

    def report_title(self, line: int, title: str) -> None:
        self.report(TITLES, line, f"{excerpt(title.strip())} stands above the header and is not read.")

    @contextmanager
    def _bytes(self) -> Iterator[io.BufferedReader]:
        try:
            with unpacked(self.path) as file:
                yield file
        except (OSError, EOFError, zlib.error) as error:
            raise self.error(f"cannot read the file ({first_line(error)}).") from error

    def _encoding_of(self, start: bytes) -> str:
        if start.count(0) > max(len(start) / 16, 1) or start.startswith((codecs.BOM_LE, codecs.BOM_BE)):
            sample, choices, tolerance = start, _WIDE, 100.0
        elif self.is_stream:
            return "utf-8"
        else:
            with self._bytes() as file:
                lines = iter(partial(file.readline, 1 << 14), b"")
                # Only the words, since the library takes much punctuation for a sign of a wrong encoding.
                sample = _NOT_LETTERS.sub(b" ", b" ".join(islice((line for line in lines if not line.isascii()), 1000)))

            # The library would take a little UTF-8 with one damaged byte for Windows-1252, and shift every letter.
            if _UTF8_LETTER.search(sample) or not _UNDECODED.search(sample.decode("utf-8", "surrogateescape")):
                return "utf-8"
            sample, choices, tolerance = sample.replace(b"\xa0", b" "), ["cp1252"], 0.2
        best = from_bytes(sample, cp_isolation=choices, threshold=tolerance).best()
        return best.encoding if best else "utf-8"

    def _read(self) -> Iterator[tuple[int, str]]:
        with self._bytes() as file:
            number, given, self.opening = 0, self.options.encoding, file.peek(4096)
            try:
                self.encoding = self.encoding or codecs.lookup(given or self._encoding_of(self.opening)).name
                text = io.TextIOWrapper(file, self.encoding, errors="surrogateescape", newline="")
                for number, line in enumerate(iter(partial(text.readline, MAX_RECORD_CHARACTERS + 1), ""), 1):
                    if len(line) > MAX_RECORD_CHARACTERS:
                        message = f"the line has more than {MAX_RECORD_CHARACTERS:,} characters. Split it."
                        raise self.error(message, number)
                    if line[0] == "\ufeff":  # Files joined with `cat` have them in the middle too.
                        self.has_byte_order_mark |= number == 1
                        yield number, line[1:]
                    else:
                        yield number, line
            except LookupError:
                raise self.error(f"there is no encoding {given!r}. Try utf-8 or cp1252.") from None
            except UnicodeError as error:
                raise self._undecodable(number + 1) from error

    def _undecodable(self, line: int) -> NercrfError:
        return self.error(
            f"these bytes are not {self.encoding}. Mend them, or name the encoding with --encoding.", line
        )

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
        if self.encoding == "cp1252" and not self.options.encoding:
            self.report("a guessed encoding", 0, "not UTF-8, so read as Windows-1252. To change that: --encoding.")
        return lines

    @property
    def has_blocks(self) -> bool:
        """Whether blank lines divide the head."""
        return not all(map(str.strip, "".join(line for _, line in self.head).strip().splitlines()))

    @property
    def first_lines(self) -> str:
        return "".join(line[:10_000] for _, line in self.head[:50])

    @property
    def stated_format(self) -> str | None:
        """The one that a flag or the file's name gives."""
        if not self.options.format and self.suffix in UNREADABLE:
            raise self.error(f"this is {UNREADABLE[self.suffix]}.")
        return self.options.format or BINARY.get(self.suffix)

    def preview(self) -> Iterator[tuple[int, str]]:
        """All the lines that can be looked at before they are read."""
        return iter(self.head) if self.is_stream else self._read()

    def decoded(self, line: str, number: int) -> str:
        if not line.isascii() and _UNDECODED.search(line):
            raise self._undecodable(number)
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


def is_utf8(path: Path) -> bool:
    """Whether a file, or every file of a folder, needs no --encoding."""
    sources = [Source(file) for file in (path, *path.rglob("*")) if file.is_file() and suffix_of(file) not in BINARY]
    try:
        return all(all(source.lines()) and source.encoding == "utf-8" for source in sources)
    except NercrfError:
        return False
