"""Files of characters, which are written back with new texts and every other byte as it was."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple

from nercrf.files.cells import Cell, Edit, Edits, edited, with_edits
from nercrf.files.containers.base import Container, Patch, Rewriter
from nercrf.files.source import Source


class Slot(NamedTuple):
    """A cell, where it stands in its record's characters, and how a new text is written there."""

    cell: Cell
    start: int
    end: int
    written: Callable[[str], str] = str


Stretch = tuple[str, list[Slot]]
"""The characters of one record, with all that lies between it and the next."""


def _in_characters(characters: str, slot: Slot, edits: Edits) -> list[Edit]:
    """Where nothing is escaped, each edit stands alone. Otherwise the cell is written anew."""
    if characters[slot.start : slot.end] == slot.cell.text and all(
        slot.written(edit.text) == edit.text for edit in edits
    ):
        return [Edit(slot.start + edit.start, slot.start + edit.end, edit.text) for edit in edits]
    return [Edit(slot.start, slot.end, slot.written(edited(slot.cell.text, edits)))]


class CharacterContainer(Container):
    keeps_bytes = True

    @abstractmethod
    def stretches(self, source: Source) -> Iterator[Stretch]:
        """Together they are the whole file."""

    def write_back(self, source: Source, output: BinaryIO, rewriter: Rewriter) -> None:
        source.require_text()
        encoding, size = source.written_encoding, 0

        def write(text: str) -> int:
            return output.write(text.encode(encoding, "backslashreplace"))

        size += write("\ufeff" if source.has_byte_order_mark else "")
        stretches = with_edits(
            self.stretches(source), lambda stretch: [slot.cell for slot in stretch[1]], rewriter.rewrite
        )
        for (characters, slots), edits in stretches:
            copied = 0
            for slot, changes in zip(slots, edits, strict=True):
                for start, end, text, _ in _in_characters(characters, slot, changes) if changes else ():
                    offset = size + write(characters[copied:start])
                    size, copied = offset + write(text), end
                    rewriter.note_patch(Patch(offset, size - offset, characters[start:end]))
            size += write(characters[copied:])
