"""Files of characters, which are written back with new texts and every other byte as it was."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from nercrf.files.cells import Cell, Edit, Edits, edited
from nercrf.files.containers.base import Batch, Container, Patch, Writing, groups_of, held_fields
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


class _Writer:
    def __init__(self, source: Source, writing: Writing) -> None:
        self._encoding = source.written_encoding
        self._writing = writing
        self._size = 0

    def write(self, text: str) -> None:
        if self._writing.output:
            self._size += self._writing.output.write(text.encode(self._encoding, "backslashreplace"))

    def write_stretch(self, stretch: Stretch, edits: Sequence[Edits]) -> None:
        characters, slots = stretch
        copied = 0
        for slot, changes in zip(slots, edits, strict=True):
            for edit in _in_characters(characters, slot, changes) if changes else ():
                self.write(characters[copied : edit.start])
                offset = self._size
                self.write(edit.text)
                copied = edit.end
                if self._writing.note_patch:
                    self._writing.note_patch(Patch(offset, self._size - offset, characters[edit.start : edit.end]))
        self.write(characters[copied:])


class CharacterContainer(Container):
    @abstractmethod
    def stretches(self, source: Source) -> Iterator[Stretch]:
        """Together they are the whole file."""

    def whole_of(self, source: Source) -> int | None:
        return None

    def batches(self, source: Source, writing: Writing) -> Iterator[Batch]:
        source.require_text()
        writer = _Writer(source, writing)
        if source.has_byte_order_mark:
            writer.write("\ufeff")
        for stretches in groups_of(self.stretches(source), lambda stretch: len(stretch[0])):
            held = [held_fields([slot.cell for slot in slots]) for _, slots in stretches]
            yield Batch([fields for fields, _ in held if fields], self.whole_of(source))
            for stretch, (_, edits) in zip(stretches, held, strict=True):
                writer.write_stretch(stretch, edits)
