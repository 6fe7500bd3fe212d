"""How a source is laid out. `detect` makes this value once, `inspect` prints it, and the readers only follow it."""

import csv
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

_BLANKS = re.compile(r"[ \t]+")
_QUOTED = re.compile(r'"(?:[^"]|"")+"')


@dataclass(frozen=True, kw_only=True)
class Table:
    """How lines divide into cells. A separator of one space stands for any run of spaces and tabs."""

    separator: str
    quoted: bool = False
    row_per_line: bool = True
    width: int = 1
    header_line: int = 0
    header: Sequence[str] = ()
    padded: bool = False
    """A space follows each separator."""
    literals: Sequence[str] = ()
    """The columns whose cells are lists or objects."""

    def cells(self, line: str) -> list[str]:
        line = line.rstrip("\r\n")
        if self.separator == " ":
            return _BLANKS.split(line.strip(" \t"))
        if not self.quoted or '"' not in line:
            return line.split(self.separator)
        if self.separator == "\t":
            return [cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell for cell in line.split("\t")]
        try:
            return next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
        except csv.Error:
            return [line]

    def split(self, line: str) -> list[str]:
        """Without padding, and without empty cells past the width."""
        cells = [cell.strip(" ") for cell in self.cells(line)]
        while len(cells) > self.width and not cells[-1]:
            cells.pop()
        return cells


@dataclass(frozen=True, kw_only=True)
class Columns:
    """The jobs of the columns, from 0, in a file with a word on each line."""

    word: int = 0
    tag: int | None = None
    layers: Sequence[int] = ()
    """Further columns of tags."""
    index: int | None = None
    sentence: int | None = None
    document: int | None = None
    misc: int | None = None
    """The column of notes, such as SpaceAfter=No."""
    misc_key: str | None = None
    """The note that holds the tag."""
    first_index: str = "1"
    word_prefix: str = ""
    document_mark: re.Pattern[str] | None = None
    """What a line that starts a document looks like. With none, each sentence is a document."""
    marked_from_start: bool = False


@dataclass(frozen=True, kw_only=True)
class Fields:
    """The names under which records hold each thing. The first that a record has counts."""

    text: Sequence[str] = ()
    words: Sequence[str] = ()
    tags: Sequence[str] = ()
    spans: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Layout:
    """
    Attributes:
        spelling: How tags are spelt: `prefixed`, `suffixed`, `lower-case` or `bare`.
        names: The name of each integer tag or label.
        offsets: What the offsets of spans count.
        other_offsets: The records, by index, whose offsets fit only another unit.
        evidence: Why, for each thing that was decided.
    """

    format: str
    table: Table = field(default_factory=lambda: Table(separator="\t"))
    columns: Columns | None = None
    fields: Fields = field(default_factory=Fields)
    spelling: str = "prefixed"
    names: Mapping[str, str] = field(default_factory=dict)
    offsets: str = "code-points"
    other_offsets: Mapping[int, str] = field(default_factory=dict)
    evidence: Mapping[str, str] = field(default_factory=dict)

    def describe(self) -> str | None:
        if not (columns := self.columns):
            return ", ".join(f"{job} {'/'.join(keys)}" for job, keys in vars(self.fields).items() if keys) or None
        tag = f"{columns.misc_key}= in MISC" if columns.misc_key else "none" if columns.tag is None else columns.tag + 1
        tag = " and ".join(map(str, [tag, *(number + 1 for number in columns.layers)]))
        sentence = "" if columns.sentence is None else f", sentence {columns.sentence + 1}"
        return f"word {columns.word + 1}, tag {tag}{sentence} (of {self.table.width})"
