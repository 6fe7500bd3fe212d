"""A teacher's scores, computed once for each text and kept on disk."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError
from nercrf.core.files import atomic_path
from nercrf.decoding.lattices import Lattice
from nercrf.tagging.engine import is_export
from nercrf.tagging.tagger import Tagger
from nercrf.text.segment import segmented
from nercrf.training.data import Splits
from nercrf.training.folder import CACHE_FOLDER
from nercrf.training.recipe import Recipe

_CHUNK_WORDS = 5_000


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
    def __init__(self, recipe: Recipe, folder: Path, device: str) -> None:
        """It splits text as the student will, since the two are compared word by word."""
        self.name, self.scratch = str(recipe.distil.teacher), folder / CACHE_FOLDER
        self._cache = Path(recipe.distil.cache or self.scratch)
        self._rule, self._device = recipe.data.word_rule, device
        self.decoder, self.fingerprint = self.tagger.decoder, self.tagger.fingerprint
        self.settings = self.tagger.settings

    @cached_property
    def tagger(self) -> Tagger:
        device = "auto" if is_export(self.name) else self._device
        return (
            Tagger.load(self.name, device=device)
            if self._rule == "auto"
            else Tagger.load(self.name, device=device, word_rule=self._rule)
        )

    def release(self) -> None:
        """Free its memory. It is loaded again if it is needed."""
        vars(self).pop("tagger", None)

    def require_types(self, splits: Splits) -> None:
        known = set(self.decoder.tag_set.types)
        types = splits.types or {
            span.label for document in (*splits.validation, *splits.test) for span in document.entities
        }
        if types - known or (splits.train and known - types):
            raise NercrfError(
                f"the teacher's types ({', '.join(sorted(known))}) differ from the data's "
                f"({', '.join(sorted(types))}). Train a teacher on this data, or pass only --unlabelled text.",
                self.name,
            )

    def _file_for(self, chunk: Sequence[Document]) -> Path:
        content = (
            self.fingerprint,
            self.settings,
            [(document.text, document.words, document.sentence_starts) for document in chunk],
        )
        return self._cache / f"{hashlib.sha256(ascii(content).encode()).hexdigest()[:24]}.npy"

    def scored(self, chunk: Sequence[Document]) -> list[Lattice]:
        path = self._file_for(chunk)
        if not path.is_file():
            with atomic_path(path) as staged, staged.open("wb") as file:
                np.save(file, np.concatenate([lattice.emissions for lattice in self.tagger.lattices(chunk)]))
        return list(
            map(Lattice, chunk, np.split(np.load(path), np.cumsum([len(document.words) for document in chunk])))
        )

    def lattices(self, documents: Iterable[Document]) -> list[Lattice]:
        split = (segmented(document, self.settings.word_rule) for document in documents)
        return [lattice for chunk in chunks(split) for lattice in self.scored(chunk)]
