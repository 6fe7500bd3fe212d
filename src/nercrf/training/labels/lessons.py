"""All that a run learns: its documents, completed by each source of labels in the order of trust.

A person's labels come first, then the patterns, a teacher, the model that gains new types, and self-training: by the
likeness of names, or by the model of a first round.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from pathlib import Path

import numpy as np
from accelerate import Accelerator
from numpy.typing import NDArray

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError, notices
from nercrf.core.files import write_text
from nercrf.core.nesting import has_nesting, nested_tag_set, word_stacks
from nercrf.core.progress import progress_bar
from nercrf.core.settings import WordRule
from nercrf.core.tags import UNTYPED, TagSet
from nercrf.corpus.formats.jsonl import json_line, restore_our_fields
from nercrf.corpus.output import stored_records
from nercrf.decoding.translation import Translation
from nercrf.model import huggingface
from nercrf.text.alignment import aligned
from nercrf.text.pieces import PieceEncoder
from nercrf.text.segment import segmented
from nercrf.training.folder import CACHE_FOLDER
from nercrf.training.labels.examples import TrainingSet
from nercrf.training.labels.sampling import entity_ratio, marking_rate
from nercrf.training.labels.self_training import self_trained
from nercrf.training.labels.shared_text import without_test_text, without_trained_text
from nercrf.training.labels.splits import Splits
from nercrf.training.labels.swapping import swapped
from nercrf.training.labels.teacher import Teacher, chunks
from nercrf.training.labels.word_rule import choose_word_rule

Part = Callable[[], TrainingSet]
"""Makes some of the examples. Only one part is in memory at a time."""
_Chunk = Callable[[], list[Document]]
_CHUNKS_IN_MEMORY = 16


def _teachers(splits: Splits, folder: Path, device: str) -> tuple[list[Teacher], WordRule]:
    """The most trusted first, and the rule by which all split text."""
    recipe, teachers = splits.recipe, []
    cache = Path(recipe.distil.cache or folder / CACHE_FOLDER)
    rule = None if recipe.data.word_rule == "auto" else recipe.data.word_rule
    if recipe.distil.teacher:
        teachers.append(Teacher(recipe.distil.teacher, cache, device, rule))
        rule = teachers[0].settings.word_rule
    rule = rule or ("characters" if recipe.data.task == "segmentation" else choose_word_rule(splits.train))
    if recipe.partial.types == "new":
        backbone = recipe.model.backbone
        if huggingface.is_token_classifier(huggingface.load_config(backbone)):
            teachers.append(Teacher(backbone, cache, device, rule))
        if not teachers or teachers[-1].types == {UNTYPED}:
            raise NercrfError("partial.types=new needs a model.backbone that knows entity types.", backbone)
    elif splits.earlier and splits.unlabelled.count and not teachers:
        teachers.append(Teacher(str(splits.earlier), cache, device, rule))
    return teachers, rule


def _require_types(teacher: Teacher, splits: Splits) -> None:
    """Names such as PER and PERSON would become two types, of which the labels deny one."""
    labelled = [document for document in splits.train if document.coverage.all_of is None]
    scored = {span.label for document in (*splits.validation, *splits.test) for span in document.entities}
    if (labelled and teacher.types - splits.types) or (not labelled and scored - teacher.types - splits.types):
        raise NercrfError(
            f"the teacher's types ({', '.join(sorted(teacher.types))}) differ from the data's "
            f"({', '.join(sorted(splits.types or scored))}). If the data labels only its own types, "
            "pass --set partial.types=per-file.",
            teacher.name,
        )


def _stored(path: Path) -> list[Document]:
    records = list(stored_records(path))
    documents = [Document(record["text"]) for record in records]
    for document, record in zip(documents, records, strict=True):
        restore_our_fields(document, record)
    return documents


class Lessons:
    def __init__(self, splits: Splits, folder: Path, device: str) -> None:
        recipe = splits.recipe
        self._unlabelled, self._scratch, self._nested = (
            splits.unlabelled,
            folder / CACHE_FOLDER,
            bool(recipe.model.nested),
        )
        self.teachers, self.word_rule = _teachers(splits, folder, device)
        if recipe.distil.teacher:
            _require_types(self.teachers[0], splits)
        train, self.tested_sentences = without_test_text(splits.train, splits.test, is_filled=bool(self.teachers))
        documents = self._with_words(train)
        validation = without_trained_text(splits.validation, documents, "validation")
        flat = [document for document in documents if not (self._nested and has_nesting(document))]
        if recipe.distil.swapped_copies:
            documents += swapped(list(map(aligned, flat)), recipe.distil.swapped_copies)
        types = sorted(
            {span.label for document in documents for span in document.entities}.union(
                *(teacher.types for teacher in self.teachers)
            )
        )
        is_segmentation = recipe.data.task == "segmentation" or any(
            teacher.tagger.is_segmenter for teacher in self.teachers
        )
        self.tag_set = TagSet.for_types(types, recipe.model.scheme, outside=not is_segmentation)
        self._translation = self._translation_for(documents) if recipe.distil.teacher else None
        documents = documents if self._translation else self._completed(documents)
        # Where no person has labelled it, the validation data gets the same labels as the training data.
        held = self._completed(self._with_words(validation), sure=0) if splits.agreement else []
        if recipe.likeness and not self._translation:
            both = self_trained([*documents, *held], recipe, self.word_rule, device)
            documents, held = both[: len(documents)], both[len(documents) :]
        self.earlier, self.reads_all = splits.earlier, splits.reads_all
        self.documents, self.validation = documents, held or validation
        if self._nested:
            stacks = (stack for document in documents for _, stack in word_stacks(aligned(document, nested=True).spans))
            self.tag_set = nested_tag_set(
                types, chain(stacks, *(teacher.decoder.tag_set.stacks for teacher in self.teachers))
            )
        measured = [*documents, *self._with_words(self.validation if splits.is_held_out else ())]
        self.entity_ratio = entity_ratio(recipe, measured, types, is_needed=not self._translation)
        self.marking_rate = marking_rate(documents, types, self.entity_ratio)
        if recipe.distil.teacher and not (
            splits.unlabelled.count or any(map(self.teachers[0].is_needed_for, splits.train))
        ):
            notices.warning("The labels cover all of the text, so the teacher adds nothing. Give it --unlabelled text.")

    def _with_words(self, documents: Iterable[Document]) -> list[Document]:
        return [split for document in documents if (split := segmented(document, self.word_rule)).words]

    def _translation_for(self, documents: Sequence[Document]) -> Translation | None:
        """A teacher's whole distribution is learnt if it can express all that the student and the labels can."""
        teacher = self.teachers[0]
        nests = self._nested and (teacher.tagger.is_nested or any(map(has_nesting, documents)))
        if (
            nests
            or teacher.types != set(self.tag_set.types)
            or any(document.coverage.rejected for document in documents)
        ):
            return None
        translation = Translation(teacher.decoder, self.tag_set)
        return translation if translation.is_whole else None

    def _completed(self, documents: list[Document], **options: float) -> list[Document]:
        for teacher in self.teachers:
            documents = teacher.completed(documents, nested=self._nested, **options)
        return documents

    @property
    def has_context(self) -> bool:
        """Whether any document has several sentences."""
        return any(document.sentence_starts[1:] for document in chain(self.documents, map(segmented, self._unlabelled)))

    def _chunks(self, accelerator: Accelerator) -> tuple[list[_Chunk], int]:
        """Also their words. The raw text waits on disk."""
        found: list[_Chunk] = [partial(list, chunk) for chunk in chunks(self.documents)]
        words = sum(len(document.words) for document in self.documents)
        for chunk in chunks(segmented(document, self.word_rule) for document in self._unlabelled):
            path, words = self._scratch / f"{len(found)}.jsonl", words + sum(len(document.words) for document in chunk)
            if len(found) % accelerator.num_processes == accelerator.process_index:
                write_text(path, "".join(json_line(replace(document, tokenized=True)) for document in chunk))
            found.append(partial(_stored, path) if self._translation else partial(self._completed_file, path))
        return found, words

    def _completed_file(self, path: Path) -> list[Document]:
        return self._completed(_stored(path))

    def _fitted(self, chunk: _Chunk) -> tuple[list[Document], list[NDArray[np.float32]]]:
        """Also the teacher's emissions, if its distribution is learnt."""
        if not self._translation:
            return chunk(), []
        documents = [replace(aligned(document).document, tokenized=True) for document in chunk()]
        return documents, self.teachers[0].emissions(documents)

    def _part(self, part: Sequence[_Chunk], encoder: PieceEncoder) -> TrainingSet:
        documents, emissions = (list(chain(*column)) for column in zip(*map(self._fitted, part), strict=True))
        teacher = (self._translation, emissions) if self._translation else None
        return TrainingSet(documents, self.tag_set, encoder, teacher=teacher)

    def parts(self, encoder: PieceEncoder, accelerator: Accelerator) -> tuple[list[Part], int]:
        """Each has its share of every kind of text. Also their words."""
        found, words = self._chunks(accelerator)
        ours = found[accelerator.process_index :: accelerator.num_processes] if self.teachers else []
        with progress_bar("Teacher", len(ours), visible=accelerator.is_main_process and bool(ours)) as advance:
            for chunk in ours:
                self._fitted(chunk)
                advance()
        for teacher in self.teachers:
            teacher.release()
        accelerator.wait_for_everyone()
        if (size := math.ceil(len(found) / _CHUNKS_IN_MEMORY)) == 1 or not self._unlabelled.count:
            return [cache(partial(self._part, found, encoder))], words
        return [partial(self._part, found[first::size], encoder) for first in range(size)], words
