"""Text with no labels. It is read again whenever it is needed, so memory does not grow with it."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from nercrf.core.coverage import BLANK
from nercrf.core.document import Document
from nercrf.core.errors import NercrfError, notices, without_notices
from nercrf.core.files import STDIN, suffix_of
from nercrf.corpus.checks import SHORTEST_SHARED_SENTENCE, spelling_of, spellings_in
from nercrf.corpus.texts import read_texts
from nercrf.files.inputs import TEXT, named_container, walk
from nercrf.files.options import ReadOptions
from nercrf.training.labels.holdout import lot_of
from nercrf.training.recipe import DataSection

_MOST_CHARACTERS_HELD_OUT = 150_000


def holds_records(path: str) -> bool:
    """Whether --text-column could be meant for it."""
    files = walk(Path(path)).files if Path(path).is_dir() else [Path(path)] * Path(path).is_file()
    containers = (named_container(suffix_of(file)) or TEXT for file in files)
    return not any(container is TEXT or container.is_document for container in containers)


@dataclass(frozen=True)
class Unlabelled:
    """`left_out` has the spellings of the texts and lines that are passed over, and `held_out` the texts' numbers."""

    files: Sequence[tuple[str, ReadOptions]] = ()
    left_out: frozenset[str] = frozenset()
    held_out: frozenset[int] = frozenset()
    characters: int = 0
    count: int = 0
    fingerprint: str = ""

    @classmethod
    def checked(cls, files: Sequence[tuple[str, ReadOptions]], labelled: Sequence[Document]) -> "Unlabelled":
        """Read it all once, so that a mistake shows before any training. Copies of labelled text are left out."""
        digest, characters, count, copies = hashlib.sha256(), 0, 0, 0
        left_out = spellings_in(labelled if files else ())
        for path, reading in files:
            if path == STDIN or Path(path).is_fifo():
                raise NercrfError("unlabelled text is read several times, so it cannot come from a pipe.", path)
            before = count + copies
            for document in (document for document in read_texts(path, reading) if document.text.strip()):
                digest.update(ascii(document.text).encode())
                rest = _without_copies(document, left_out)
                characters, count, copies = (
                    characters + len(rest.text),
                    count + bool(rest.text),
                    copies + (rest is not document),
                )
            if count + copies == before:
                raise NercrfError("the unlabelled text is empty.", path)
        if copies:
            notices.warning("%d unlabelled texts repeat labelled text, which is left out of them.", copies)
        return cls(files, left_out, characters=characters, count=count, fingerprint=digest.hexdigest())

    def _all(self) -> Iterator[Document]:
        documents = (document for path, reading in self.files for document in read_texts(path, reading))
        while True:
            with without_notices():  # `checked` has given them.
                document = next(documents, None)
            if document is None:
                return
            if (rest := _without_copies(document, self.left_out)).text.strip():
                yield replace(rest, fields={})

    def __iter__(self) -> Iterator[Document]:
        numbered = enumerate(islice(self._all(), self.count))
        return (document for number, document in numbered if number not in self.held_out)

    def split(self, data: DataSection) -> tuple["Unlabelled", list[Document]]:
        """The rest, and the texts to validate on."""
        if self.count < 2:
            raise NercrfError("one text is too little to train and validate on. Add text, or pass --validation FILE.")
        held: dict[int, Document] = {}
        if data.holdout_by == "text":
            share = min(data.holdout, _MOST_CHARACTERS_HELD_OUT / self.characters)
            held = {number: document for number, document in enumerate(self._all()) if lot_of(document.text) < share}
        if len(held) in (0, self.count):  # Evenly spaced ones leave neither side empty.
            stride = max(2, round(1 / data.holdout), self.characters // _MOST_CHARACTERS_HELD_OUT)
            held = {number: document for number, document in enumerate(self._all()) if number % stride == 1}
        return replace(self, held_out=frozenset(held)), list(held.values())


def _without_copies(document: Document, spellings: frozenset[str]) -> Document:
    lines = document.text.splitlines(keepends=True) if spelling_of(document.text) not in spellings else []
    kept = [
        line for line in lines if len(line.split()) < SHORTEST_SHARED_SENTENCE or spelling_of(line) not in spellings
    ]
    if kept and len(kept) == len(lines):
        return document
    return Document("".join(kept).strip(), coverage=BLANK, source=document.source, line=document.line)
