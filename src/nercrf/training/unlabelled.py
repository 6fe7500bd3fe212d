"""Text with no labels. It is read again whenever it is needed, so memory does not grow with it."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError, notices, without_notices
from nercrf.corpus.load import stream_documents
from nercrf.corpus.options import ReadOptions
from nercrf.corpus.source import STDIN

_MOST_CHARACTERS_HELD_OUT = 150_000
_SHORTEST_TELLING_TEXT = 30


def _texts(path: str, reading: ReadOptions) -> Iterator[Document]:
    is_plain = Path(path).is_dir() or Path(path).suffix.lower() in (".txt", ".md")
    options = replace(reading, ignore_labels=True, text_column=None if is_plain else reading.text_column)
    for document in stream_documents(path, options):
        if document.text.strip():
            yield replace(document, entities=[], annotated_types=frozenset(), fields={})


@dataclass(frozen=True)
class Unlabelled:
    paths: Sequence[str] = ()
    reading: ReadOptions = field(default_factory=ReadOptions)
    characters: int = 0
    count: int = 0
    fingerprint: str = ""
    held_out: frozenset[int] = frozenset()

    @classmethod
    def checked(cls, paths: Sequence[str], reading: ReadOptions, scored: Sequence[Document]) -> "Unlabelled":
        """Read it all once, so that a mistake shows before any training. `scored` is the validation and test data."""
        digest, characters, count, shared = hashlib.sha256(), 0, 0, 0
        known = {
            line for document in scored for line in document.text.splitlines() if len(line) >= _SHORTEST_TELLING_TEXT
        }
        for path in paths:
            if path == STDIN or Path(path).is_fifo():
                raise NercrfError("unlabelled text is read several times, so it cannot come from a pipe.", path)
            before = count
            for document in _texts(path, reading):
                digest.update(ascii(document.text).encode())
                characters, count = characters + len(document.text), count + 1
                shared += sum(line in known for line in document.text.splitlines())
            if count == before:
                raise NercrfError("the unlabelled text is empty.", path)
        if shared:
            notices.warning(
                "%d unlabelled lines are also validation or test data, whose scores may then be too high.", shared
            )
        return cls(paths, reading, characters, count, digest.hexdigest())

    def _numbered(self) -> Iterator[tuple[int, Document]]:
        documents, number = (document for path in self.paths for document in _texts(path, self.reading)), 0
        while True:
            with without_notices():  # `checked` has given them.
                document = next(documents, None)
            if document is None:
                return
            yield number, document
            number += 1

    def __iter__(self) -> Iterator[Document]:
        return (document for number, document in self._numbered() if number not in self.held_out)

    def split(self, share: float) -> tuple["Unlabelled", list[Document]]:
        """The rest, and evenly spaced texts to validate on."""
        if self.count < 2:
            raise NercrfError("one text is too little to train and validate on. Add text, or pass --validation FILE.")
        stride = max(2, round(1 / share), self.characters // _MOST_CHARACTERS_HELD_OUT)
        held = {number: document for number, document in self._numbered() if number % stride == 1}
        return replace(self, held_out=frozenset(held)), list(held.values())
