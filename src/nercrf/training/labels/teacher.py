"""Another model's labels: a teacher's, or those of the model that gains new types. Its scores are kept on disk."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from nercrf.core.coverage import Coverage
from nercrf.core.document import Document
from nercrf.core.files import atomic_bytes
from nercrf.core.settings import Running, WordRule
from nercrf.core.tags import Tag
from nercrf.core.type_map import TypeMap, renamed, renamed_stack, renamed_types
from nercrf.decoding.decoder import DecodeOptions
from nercrf.decoding.lattices import Lattice
from nercrf.tagging.model_folder import is_export
from nercrf.tagging.tagger import Tagger
from nercrf.text.segment import segmented
from nercrf.training.labels.complete import blank

_CHUNK_WORDS = 5_000
SURE = 0.5
_DOUBTFUL = 0.2
"""From this probability, a span is not known to be no entity."""


def chunks(documents: Iterable[Document]) -> Iterator[list[Document]]:
    """The documents that have words, in the groups in which they are scored and stored."""
    chunk, words = list[Document](), 0
    for document in (document for document in documents if document.words):
        chunk.append(document)
        if (words := words + len(document.words)) >= _CHUNK_WORDS:
            yield chunk
            chunk, words = [], 0
    if chunk:
        yield chunk


class Teacher:
    def __init__(
        self, name: str, cache: Path, device: str, rule: WordRule | None, type_map: TypeMap, sure: float = SURE
    ) -> None:
        """It must split text as the student will. From the probability `sure`, a span is an entity."""
        self.name, self._cache, self._sure = name, cache, sure
        self._running = Running(device="auto" if is_export(name) else device)
        if rule:
            self._running["word_rule"] = rule
        self.decoder = self.tagger.decoder.unfiltered  # It has a measure of its own for what is sure.
        self.fingerprint = self.tagger.fingerprint
        self.settings = self.tagger.settings
        self.type_map = type_map
        self.types = renamed_types(self.tagger.types, type_map)
        self.is_segmenter = self.tagger.is_segmenter

    @cached_property
    def tagger(self) -> Tagger:
        return Tagger.load(self.name, **self._running)

    @property
    def stacks(self) -> list[tuple[Tag, ...]]:
        return [renamed_stack(stack, self.type_map) for stack in self.decoder.tag_set.stacks]

    def release(self) -> None:
        """Free its memory. It is loaded again if it is needed."""
        vars(self).pop("tagger", None)

    def _scored(self, chunk: Sequence[Document]) -> list[Lattice]:
        texts = [(document.text, document.words, document.sentence_starts) for document in chunk]
        name = hashlib.sha256(ascii((self.fingerprint, self.settings.to_dict(), texts)).encode()).hexdigest()[:24]
        if not (path := self._cache / f"{name}.npy").is_file():
            with atomic_bytes(path) as file:
                np.save(file, np.concatenate([lattice.emissions for lattice in self.tagger.lattices(chunk)]))
        return list(
            map(Lattice, chunk, np.split(np.load(path), np.cumsum([len(document.words) for document in chunk])))
        )

    def lattices(self, documents: Iterable[Document]) -> Iterator[Lattice]:
        """For those that have words."""
        split = (segmented(document, self.settings.word_rule) for document in documents)
        return (lattice for chunk in chunks(split) for lattice in self._scored(chunk))

    def is_needed_for(self, document: Document) -> bool:
        coverage = document.coverage
        return bool(document.words) and bool(coverage.open_ranges or not all(map(coverage.has_all, self.types)))

    def _guess(self, lattice: Lattice) -> Document:
        (tagged,) = self.decoder.decode_all([lattice], DecodeOptions(candidates=_DOUBTFUL))
        doubtful = (*(span for span in tagged.entities if span.score < self._sure), *(tagged.candidates or ()))
        tagged.entities = [span for span in tagged.entities if span.score >= self._sure]
        tagged.coverage = Coverage(
            frozenset(self.decoder.tag_set.types),
            doubtful=doubtful,
            outermost_only=len(self.decoder.tag_set.layers) == 1,
        )
        return renamed(tagged, self.type_map) if self.type_map else tagged

    def label(self, documents: Sequence[Document]) -> list[Document]:
        """It reads only the documents whose labels leave something open."""
        lattices = self.lattices(filter(self.is_needed_for, documents))
        return [
            self._guess(next(lattices)) if self.is_needed_for(document) else blank(document) for document in documents
        ]
