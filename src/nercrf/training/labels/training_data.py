"""All that a stage learns: its documents, completed by each of its sources of labels."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path

from accelerate import Accelerator

from nercrf.core.document import Document
from nercrf.core.files import write_text
from nercrf.core.nesting import has_nesting, nested_tag_set, word_stacks
from nercrf.core.progress import progress_bar
from nercrf.core.tags import TagSet
from nercrf.corpus.formats.jsonl import json_line, restore_our_fields
from nercrf.corpus.output import stored_records
from nercrf.text.alignment import aligned
from nercrf.text.language import language_shares
from nercrf.text.pieces import PieceEncoder
from nercrf.text.segment import segmented
from nercrf.trainer.examples import Part, TrainingSet
from nercrf.training.folder import CACHE_FOLDER
from nercrf.training.labels.complete import completed
from nercrf.training.labels.recasing import recased
from nercrf.training.labels.sampling import entity_ratio, marking_rate
from nercrf.training.labels.shared_text import without_test_text, without_trained_text
from nercrf.training.labels.sources import label_sources
from nercrf.training.labels.swapping import swapped
from nercrf.training.labels.teacher import chunks
from nercrf.training.stages import Stage

_Chunk = list[Document] | Path
"""Documents with their labels, or a file of raw text that waits on disk."""
_CHUNKS_IN_MEMORY = 16
_TEXTS_THAT_TELL_LANGUAGES, _LEAST_SHARE_OF_A_LANGUAGE = 1000, 0.1


def _stored(path: Path) -> list[Document]:
    records = list(stored_records(path))
    documents = [Document(record["text"]) for record in records]
    for document, record in zip(documents, records, strict=True):
        restore_our_fields(document, record)
    return documents


def _may_have_missed(document: Document) -> Document:
    """Weak labels miss entities, so an unmarked word is only likely to be none. An unknown one stays unknown."""
    return document if document.coverage.doubtful else replace(document, coverage=document.coverage.as_sample())


class TrainingData:
    def __init__(self, stage: Stage, device: str) -> None:
        self.stage, splits, recipe = stage, stage.splits, stage.splits.recipe
        self._scratch, self._nested = stage.folder / CACHE_FOLDER, bool(recipe.model.nested)
        self.sources = label_sources(stage, Path(recipe.distil.cache or self._scratch), device)
        train, self.tested_sentences = without_test_text(splits.train, splits.test, is_filled=bool(self.sources.models))
        documents = self._with_words(splits.old.leaving_open(train) if splits.old else train)
        self.validation = without_trained_text(splits.validation, documents, "validation")
        documents += self._swapped_copies(documents)
        # Where nobody has labelled it, the validation data gets its labels as the training data does.
        held = self._with_words(self.validation) if splits.agreement and not splits.weak else []
        both = completed([*documents, *held], self.sources.in_order, nested=self._nested)
        self.documents = both[: len(documents)]
        self.validation = both[len(documents) :] or self.validation
        self.tag_set = self._tag_set()
        types = self.tag_set.types
        measured = [*self.documents, *self._with_words(self.validation if splits.is_held_out else ())]
        self.entity_ratio = entity_ratio(recipe, measured, types, is_needed=not splits.weak)
        self.marking_rate = marking_rate(self.documents, types, self.entity_ratio)
        if splits.weak and recipe.weak.recall < 1:
            self.documents, self.marking_rate = list(map(_may_have_missed, self.documents)), recipe.weak.recall

    def _with_words(self, documents: Iterable[Document]) -> list[Document]:
        return [split for document in documents if (split := segmented(document, self.sources.word_rule)).words]

    def _swapped_copies(self, documents: Sequence[Document]) -> list[Document]:
        distil = self.stage.splits.recipe.distil
        if not self.stage.swapped_copies:
            return []
        flat = [aligned(document) for document in documents if not (self._nested and has_nesting(document))]
        return list(swapped(flat, self.stage.swapped_copies, invents_people=distil.invented_people))

    def _tag_set(self) -> TagSet:
        recipe, models = self.stage.splits.recipe, self.sources.models
        marked = {span.label for document in self.documents for span in document.entities}
        types = sorted(marked.union(self.stage.types, *(source.types for source in self.sources.in_order)))
        if self._nested:
            spans = (aligned(document, nested=True).spans for document in self.documents)
            stacks = (stack for found in spans for _, stack in word_stacks(found))
            return nested_tag_set(types, chain(stacks, *(model.stacks for model in models)))
        is_segmentation = recipe.data.task == "segmentation" or any(model.is_segmenter for model in models)
        return TagSet.for_types(types, recipe.model.scheme, outside=not is_segmentation)

    def _raw_text(self) -> Iterable[Document]:
        """Only a model labels text that is not in memory."""
        unlabelled = self.stage.splits.unlabelled if self.sources.models else ()
        return (segmented(document, self.sources.word_rule) for document in unlabelled)

    @property
    def has_context(self) -> bool:
        """Whether any document has several sentences."""
        return any(document.sentence_starts[1:] for document in chain(self.documents, self._raw_text()))

    @property
    def languages(self) -> list[str]:
        documents = chain(self.documents, islice(self._raw_text(), _TEXTS_THAT_TELL_LANGUAGES))
        shares = language_shares(" ".join(document.text for document in documents))
        return [language for language, share in shares.items() if share >= _LEAST_SHARE_OF_A_LANGUAGE]

    def _chunks(self, accelerator: Accelerator) -> tuple[list[_Chunk], int]:
        """Also their words."""
        found: list[_Chunk] = list(chunks(self.documents))
        words = sum(len(document.words) for document in self.documents)
        for chunk in chunks(self._raw_text()):
            path = self._scratch / f"{len(found)}.jsonl"
            words += sum(len(document.words) for document in chunk)
            if len(found) % accelerator.num_processes == accelerator.process_index:
                write_text(path, "".join(json_line(replace(document, tokenized=True)) for document in chunk))
            found.append(path)
        return found, words

    def _labelled(self, chunk: _Chunk) -> list[Document]:
        return completed(_stored(chunk), self.sources.models, nested=self._nested) if isinstance(chunk, Path) else chunk

    @property
    def _raw_weight(self) -> float:
        """A teacher counts less than a person, unless it alone knows some type."""
        splits, teacher = self.stage.splits, self.sources.teacher
        return splits.recipe.teacher_weight if teacher and teacher.types <= splits.types else 1.0

    def _part(self, part: Sequence[_Chunk], encoder: PieceEncoder) -> TrainingSet:
        documents, weights = list[Document](), list[float]()
        share = self.stage.splits.recipe.data.recased_share
        for chunk in part:
            labelled = self._labelled(chunk)
            documents += (recased(document, share) for document in labelled) if share else labelled
            weights += [self._raw_weight if isinstance(chunk, Path) else 1.0] * len(labelled)
        return TrainingSet(documents, self.tag_set, encoder, weights)

    def parts(self, encoder: PieceEncoder, accelerator: Accelerator) -> tuple[list[Part], int]:
        """Each has its share of every kind of text. Also their words."""
        found, words = self._chunks(accelerator)
        ours = [
            chunk for chunk in found[accelerator.process_index :: accelerator.num_processes] if isinstance(chunk, Path)
        ]
        with progress_bar("Teacher", len(ours), visible=accelerator.is_main_process and bool(ours)) as advance:
            for chunk in ours:
                self._labelled(chunk)  # Its scores stay on disk.
                advance()
        for model in self.sources.models:
            model.release()
        accelerator.wait_for_everyone()
        size = math.ceil(len(found) / _CHUNKS_IN_MEMORY)
        if size == 1 or not any(isinstance(chunk, Path) for chunk in found):
            return [cache(partial(self._part, found, encoder))], words
        return [partial(self._part, found[first::size], encoder) for first in range(size)], words
