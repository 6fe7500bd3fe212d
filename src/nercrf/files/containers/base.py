"""What every container offers, and what it is given to write a file back."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import BinaryIO, ClassVar, NamedTuple, TypeVar

from nercrf.files.cells import Cell, Edit, Edits, edited
from nercrf.files.json_values import Records
from nercrf.files.source import Source

Item = TypeVar("Item")
# A column is judged by the records so far, so many are read before the first is written.
RECORDS_AT_ONCE = 1000
_CHARACTERS_AT_ONCE = 500_000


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


def held_fields(cells: Sequence[Cell]) -> tuple[list[Field], list[list[Edit]]]:
    """For a writer that takes its edits later. Each cell's are put into its list."""
    edits: list[list[Edit]] = [[] for _ in cells]
    return [Field(cell, held.extend) for cell, held in zip(cells, edits, strict=True)], edits


class Batch(NamedTuple):
    """Records, each of fields. Batches with the same number for `whole` are parts of one text, as a mail's are."""

    records: Sequence[Sequence[Field]]
    whole: int | None = None

    @property
    def cells(self) -> list[list[Cell]]:
        return [[one.cell for one in record] for record in self.records]


def groups_of(items: Iterable[Item], size_of: Callable[[Item], int]) -> Iterator[list[Item]]:
    """As many as make a batch. Sizes are in characters."""
    group: list[Item] = []
    size = 0
    for item in items:
        group.append(item)
        size += size_of(item)
        if len(group) == RECORDS_AT_ONCE or size >= _CHARACTERS_AT_ONCE:
            yield group
            group = []
            size = 0
    if group:
        yield group


@dataclass
class Writing:
    """
    Attributes:
        output: With none, the file is only read.
        suffix: That of the output's name. There is none if the output is only made to be read again.
        is_restoring: The file is one of ours, so nothing more need be left out of it.
        left_out: What could not be read, counted by its kind.
        note_patch: Is told of each change to a file that otherwise keeps its bytes.
        note_unread: Is shown what is copied unread, since it should hold no user text.
        depth: How many files this one lies in.
    """

    output: BinaryIO | None = None
    suffix: str | None = None
    keeps_pictures: bool = False
    is_restoring: bool = False
    left_out: Counter[str] = field(default_factory=Counter)
    note_patch: Callable[[Patch], None] | None = None
    note_unread: Callable[[str], None] | None = None
    depth: int = 0


class Container(ABC):
    """
    Attributes:
        formats: Its names for --input-format.
        is_binary: It is not made of lines of text.
        is_document: Its records are the parts of one text, each with its `text` and its place.
    """

    formats: ClassVar[tuple[str, ...]]
    suffixes: ClassVar[tuple[str, ...]]
    is_binary = False
    is_document = False

    @property
    def name(self) -> str:
        return self.formats[0]

    @property
    def keeps_bytes(self) -> bool:
        """All that is not edited is written back byte for byte."""
        return not (self.is_binary or self.is_document)

    @abstractmethod
    def looks_like(self, source: Source) -> bool:
        """By its content, whatever its name."""

    @abstractmethod
    def records(self, source: Source) -> Records:
        """Each is a value of JSON's kinds."""

    @abstractmethod
    def batches(self, source: Source, writing: Writing) -> Iterator[Batch]:
        """All of its text is in these, or is counted as left out.

        A batch is written when the next is asked for, with the edits that have been put into its fields by then.
        """

    def cells(self, source: Source, writing: Writing | None = None) -> Iterator[Cell]:
        batches = self.batches(source, writing or Writing())
        return (one.cell for batch in batches for record in batch.records for one in record)

    def written_cells(self, output: Source, writing: Writing) -> Iterator[Cell]:
        """Those of a file that `batches` wrote."""
        return self.cells(output, writing)
