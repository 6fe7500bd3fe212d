"""What every container offers, and what it is given to write a file back."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import BinaryIO, ClassVar, NamedTuple

from nercrf.core.errors import NercrfError
from nercrf.files.cells import Cell, Edits, Rewrite, edited, with_edits
from nercrf.files.json_values import Records
from nercrf.files.source import Source


class RefusedText(NercrfError):
    """A rewriter's refusal of the text itself. It is not the file's fault, and ends the whole run."""


class Patch(NamedTuple):
    """So many bytes of an output, from `offset`, stand for `original`."""

    offset: int
    size: int
    original: str


class Field(NamedTuple):
    """A cell, and the function that changes it in its file."""

    cell: Cell
    put: Callable[[Edits], None]


def whole_field(cell: Cell, put: Callable[[str], object]) -> Field:
    def put_edited(edits: Edits) -> None:
        put(edited(cell.text, edits))

    return Field(cell, put_edited)


def _ignore(_: object) -> None:
    pass


@dataclass
class Rewriter:
    """
    Attributes:
        rewrite: Gives the edits of each cell.
        is_restoring: The file is one of ours, so nothing more need be left out of it.
        is_looking: Only the cells are wanted, and the output is thrown away.
        left_out: What could not be read, counted by its kind.
        note_patch: Is told of each change to a file that otherwise keeps its bytes.
        note_unread: Is shown what is copied unread, since it should hold no user text.
        rewrite_apart: Rewrites a file inside this one that has nothing to do with the others, as a mailbox's mails are.
        depth: How many files this one lies in.
    """

    rewrite: Rewrite
    keeps_pictures: bool = False
    is_restoring: bool = False
    is_looking: bool = False
    left_out: Counter[str] = field(default_factory=Counter)
    note_patch: Callable[[Patch], None] = _ignore
    note_unread: Callable[[str], None] = _ignore
    rewrite_apart: Callable[[Source, BinaryIO], None] | None = None
    depth: int = 0

    def change(self, records: Iterable[Sequence[Field]]) -> None:
        for fields, edits in with_edits(records, lambda fields: [one.cell for one in fields], self.rewrite):
            for one, changes in zip(fields, edits, strict=True):
                if changes:
                    one.put(changes)


class Container(ABC):
    """
    Attributes:
        formats: Its names for --input-format.
        is_binary: It is not made of lines of text.
        is_document: Its records are the parts of one text, each with its `text` and its place.
        is_one_whole: A name in any of its records may recur in any other, so all are read before one is written.
        keeps_bytes: All that is not edited is written back byte for byte.
        has_members: It is a row of files, which it hands to `Rewriter.rewrite_apart`.
        has_text_once_written: What it writes can be read again.
    """

    formats: ClassVar[tuple[str, ...]]
    suffixes: ClassVar[tuple[str, ...]]
    is_binary = is_document = is_one_whole = keeps_bytes = has_members = False
    has_text_once_written = True

    @property
    def name(self) -> str:
        return self.formats[0]

    @abstractmethod
    def looks_like(self, source: Source) -> bool:
        """By its content, whatever its name."""

    @abstractmethod
    def records(self, source: Source) -> Records:
        """For those who read it. Each is a value of JSON's kinds."""

    @abstractmethod
    def write_back(self, source: Source, output: BinaryIO, rewriter: Rewriter) -> None:
        """All of its text passes through `rewriter`, or is counted there as left out."""


def in_units(source: Source, paragraphs: Iterable[tuple[dict[str, object], str]]) -> Records:
    """A document's paragraphs, each after its place, as records. With --text-unit file, each place is one."""
    texts: Iterator[tuple[dict[str, object], str]] = (entry for entry in paragraphs if entry[1].strip())
    if source.options.text_unit == "file":
        texts = ((place, "\n\n".join(text for _, text in group)) for place, group in groupby(texts, itemgetter(0)))
    return ((0, {**place, "text": text}) for place, text in texts)
