"""What was changed in one output, place by place, so that an unchanged output gives back exactly its original."""

import hashlib
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple

from nercrf.files.cells import Cell, Edit, Edits, Role, edited
from nercrf.files.containers.base import Patch
from nercrf.redaction.placeholders import unbracketed

_BYTES_AT_ONCE = 1 << 20
_NAMES = "names"
"""A format may shorten or number the name of a sheet or a file, so those go by their order alone."""


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def text_digest(text: str) -> str:
    """It passes over what writing a text into a file may change."""
    return hashlib.sha256(unbracketed(text).rstrip().encode(errors="surrogatepass")).hexdigest()[:24]


class Change(NamedTuple):
    """`shown` stands at `start` of the redacted cell."""

    start: int
    shown: str
    original: str
    stored: str


def changes_of(cell: Cell, edits: Edits) -> list[Change]:
    changes, shift = [], 0
    for start, end, shown, _ in edits:
        changes.append(Change(start + shift, shown, cell.text[start:end], cell.stored))
        shift += len(shown) - (end - start)
    return changes


def undoing(text: str, changes: Iterable[Change]) -> list[Edit]:
    edits, shift = [], 0
    for start, shown, original, stored in changes:
        has_lost_brackets = shown.startswith("[") and not text.startswith(("[", "("), start + shift)
        size = len(shown) - 2 * has_lost_brackets
        edits.append(Edit(start + shift, start + shift + size, original, stored))
        shift += size - len(shown)
    return edits


@dataclass
class Journal:
    """A file that keeps its bytes has `passes`, and any other `cells`.

    Attributes:
        output: The digest of the redacted file or text.
        name: The file's name, which tells apart two originals that became the same output.
        passes: The patches of each pass over the file.
        cells: The digest of each redacted cell with its changes, in the order of the file.
    """

    output: str = ""
    name: str = ""
    encoding: str = ""
    passes: list[list[Patch]] = field(default_factory=list)
    cells: list[tuple[str, list[Change]]] = field(default_factory=list)

    def note(self, cell: Cell, edits: Edits) -> None:
        if cell.role is Role.NAME:
            self.cells.append((_NAMES, [Change(0, "", cell.text, "")] if edits else []))
        else:
            self.cells.append((text_digest(edited(cell.text, edits)), changes_of(cell, edits)))

    def undoer(self) -> Callable[[Cell], Edits | None]:
        """It is given the cells of the output in their order. It has no answer for one that it does not know."""
        waiting = defaultdict[str, deque[list[Change]]](deque)
        for digest, changes in self.cells:
            waiting[digest].append(changes)

        def undo(cell: Cell) -> Edits | None:
            if not (queue := waiting.get(_NAMES if cell.role is Role.NAME else text_digest(cell.text))):
                return None
            if cell.role is Role.NAME:
                return [Edit(0, len(cell.text), original) for _, _, original, _ in queue.popleft()]
            return undoing(cell.text, queue.popleft())

        return undo

    def _unpatched(self, chunks: Iterator[bytes], patches: Sequence[Patch]) -> Iterator[bytes]:
        held, position = memoryview(b""), 0

        def until(stop: int) -> Iterator[bytes]:
            nonlocal held, position
            while position < stop:
                held = held or memoryview(next(chunks))
                part, held = held[: stop - position], held[stop - position :]
                position += len(part)
                yield bytes(part)

        for offset, size, original in patches:
            yield from until(offset)
            deque(until(offset + size), 0)
            yield original.encode(self.encoding, "surrogatepass")
        yield bytes(held)
        yield from chunks

    def write_original(self, redacted: BinaryIO, output: BinaryIO) -> None:
        chunks: Iterator[bytes] = iter(lambda: redacted.read(_BYTES_AT_ONCE), b"")
        for patches in reversed(self.passes):
            chunks = self._unpatched(chunks, patches)
        output.writelines(chunks)
