"""What a student learns from, and how it then compares with its teacher."""

import json
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from accelerate import Accelerator

from nercrf.core.document import Document
from nercrf.core.errors import notices
from nercrf.core.files import write_text
from nercrf.core.progress import progress_bar
from nercrf.core.span import Span
from nercrf.core.tags import TagSet
from nercrf.corpus.formats.json_files import json_line, restore_own_fields
from nercrf.decoding.translation import Translation
from nercrf.evaluation.evaluate import decoded_pairs
from nercrf.evaluation.result import Standing
from nercrf.evaluation.scores import span_scores
from nercrf.tagging.engine import model_files
from nercrf.tagging.tagger import Tagger
from nercrf.text.alignment import aligned
from nercrf.text.pieces import PieceEncoder
from nercrf.text.segment import segmented
from nercrf.training.data import Splits
from nercrf.training.examples import TrainingSet
from nercrf.training.plan import Part
from nercrf.training.recipe import Recipe
from nercrf.training.swapping import swapped
from nercrf.training.teacher import Teacher, chunks

_CHUNKS_IN_MEMORY = 16
_TIMED_WORDS = 2_000


def with_validation_labels(splits: Splits, teacher: Teacher) -> Splits:
    """Where no person has labelled any text, the teacher's entities stand in."""
    if not splits.agreement:
        return splits
    return replace(splits, validation=teacher.decoder.decode_all(teacher.lattices(splits.validation)))


def _lessons(recipe: Recipe, splits: Splits, teacher: Teacher) -> Iterator[list[Document]]:
    def fitted(document: Document) -> Document:
        return replace(segmented(document, teacher.settings.word_rule), tokenized=True, fields={})

    labelled = [aligned(fitted(document)) for document in splits.train]
    yield from chunks(alignment.document for alignment in labelled)
    yield from chunks(map(fitted, swapped(labelled, recipe.distil.swapped_copies)))
    yield from chunks(map(fitted, splits.unlabelled))


def _stored(path: Path) -> Iterator[Document]:
    for record in map(json.loads, path.read_bytes().splitlines()):
        document = Document(
            record["text"], [Span(span["start"], span["end"], span["label"]) for span in record["entities"]]
        )
        restore_own_fields(document, record)
        yield document


def taught_parts(
    recipe: Recipe, splits: Splits, teacher: Teacher, tag_set: TagSet, encoder: PieceEncoder, accelerator: Accelerator
) -> tuple[list[Part], int]:
    """The parts, each with its share of every kind of text, and their words."""
    paths, words = [], 0
    for index, chunk in enumerate(_lessons(recipe, splits, teacher)):
        paths.append(teacher.scratch / f"{index}.jsonl")
        words += sum(len(document.words) for document in chunk)
        if index % accelerator.num_processes == accelerator.process_index:
            write_text(paths[-1], "".join(map(json_line, chunk)))
    notices.info("%s reads %d words.", teacher.name, words)
    shared = paths[accelerator.process_index :: accelerator.num_processes]
    with progress_bar("Teacher", len(shared), visible=accelerator.is_main_process) as advance:
        for path in shared:
            teacher.scored(list(_stored(path)))
            advance()
    teacher.release()
    accelerator.wait_for_everyone()
    translation, size = Translation(teacher.decoder, tag_set), math.ceil(len(paths) / _CHUNKS_IN_MEMORY)

    def part(paths: Sequence[Path]) -> TrainingSet:
        lattices = list(chain.from_iterable(teacher.scored(list(_stored(path))) for path in paths))
        scores = (translation, [lattice.emissions for lattice in lattices])
        return TrainingSet(
            (document.document for document in lattices), tag_set, encoder, teacher.settings.word_rule, teacher=scores
        )

    return [partial(part, paths[first::size]) for first in range(size)], words


def _standing(model: str | Path, tagger: Tagger, f1: float, documents: Sequence[Document]) -> Standing:
    sample, words = [], 0
    for document in documents:
        if words < _TIMED_WORDS:
            sample.append(document)
            words += len(document.words)
    tagger.predict("Ada flew to Oslo.")
    began = time.perf_counter()
    words = sum(len(document.words) for document in tagger.stream(sample))
    seconds, size = time.perf_counter() - began, sum(path.stat().st_size for path in model_files(model))
    return Standing(f1=f1, megabytes=size / 1e6, words_a_second=words / seconds)


def standings(teacher: Teacher, student: Tagger, folder: Path, splits: Splits, f1: float) -> dict[str, Standing]:
    """On the test data, or else the validation data. `f1` is the student's there."""
    documents = splits.test or splits.validation
    scores = span_scores(decoded_pairs(teacher.decoder, teacher.lattices(documents)))
    return {
        "teacher": _standing(teacher.name, teacher.tagger, scores.f1, documents),
        "student": _standing(folder, student, f1, documents),
    }
