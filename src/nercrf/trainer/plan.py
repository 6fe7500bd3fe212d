"""Which windows each step trains on.

The plan follows from the seed alone, so every process, and a resumed run, has the same.
"""

import math
import random
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from nercrf.text.windows import Window, whole_window
from nercrf.trainer.examples import Part, TrainingSet
from nercrf.trainer.inputs import Shape
from nercrf.trainer.packing import Rows, grouped, packed, packed_size, windows_in
from nercrf.trainer.settings import TrainerSettings


class PlannedStep(NamedTuple):
    """The batches of all processes and accumulation rounds that make one update."""

    examples: TrainingSet
    batches: list[Rows]

    @property
    def words(self) -> int:
        return sum(window.stop - window.first for batch in self.batches for window in windows_in(batch))


class Plan:
    """
    Attributes:
        epoch_ends: The number of steps taken at the end of each epoch.
        passes: How often the examples are read.
        shape: The least that every batch is padded to. Packed batches all have exactly this.
        is_partial: Whether any word may take several tags.
    """

    def __init__(self, parts: Sequence[Part], settings: TrainerSettings, processes: int = 1) -> None:
        self._parts = parts
        self._settings = settings
        self._batches_in_a_step = processes * settings.accumulation
        self.shape = Shape()
        self.is_partial = False
        length = settings.length
        steps_in_a_pass = len(parts) * len(self._steps(parts[0](), 0, 0))
        self._passes_in_an_epoch = max(1, math.ceil(length.min_steps / (length.epochs * steps_in_a_pass)))
        sizes = self._survey()
        limit = length.max_steps or math.inf
        if length.reads_all:
            limit = max(limit, sizes[0])
        ends = list(accumulate(sizes))
        epoch_ends = ends[self._passes_in_an_epoch - 1 :: self._passes_in_an_epoch]
        self.epoch_ends = list(dict.fromkeys(int(min(limit, end)) for end in epoch_ends))
        self.steps = self.epoch_ends[-1]
        left_out = (min(1, max(0, end - self.steps) / size) for end, size in zip(ends, sizes, strict=True) if size)
        self.passes = sum(1 - share for share in left_out)

    def _survey(self) -> list[int]:
        """The steps of each pass. Each part is made only once, so this also notes what else is needed of it."""
        length = self._settings.length
        sizes = [0] * (length.epochs * self._passes_in_an_epoch)
        for index, part in enumerate(self._parts):
            examples = part()
            self.is_partial |= examples.is_partial
            planned = 0
            for number in range(len(sizes)):
                if planned >= (length.max_steps or math.inf):
                    break
                steps = self._steps(examples, index, number)
                sizes[number] += len(steps)
                planned += len(steps)
                if self._settings.packs:
                    self._make_room_for(steps, examples)
        return sizes

    def _make_room_for(self, steps: list[PlannedStep], examples: TrainingSet) -> None:
        rows, length = packed_size(examples.encoder, self._settings.batch_pieces)
        self.shape = self.shape.holding(Shape(rows, length))
        for step in steps:
            for batch in step.batches:
                self.shape = self.shape.holding(Shape.of(examples, batch))

    def _windows(self, examples: TrainingSet, generator: random.Random) -> Iterator[Window]:
        """Consecutive sentences fill a window, so context costs no extra compute."""
        capacity = examples.encoder.capacity
        settings = self._settings
        for index, (pieces, edges) in enumerate(zip(examples.pieces, examples.chain_edges, strict=True)):
            is_alone = settings.context == "sentence" or generator.random() < settings.single_sentence_share
            # The first cut moves each epoch, so that sentences meet other neighbours.
            room = 0 if is_alone else generator.randint(1, capacity)
            first = 0
            for begin, stop in zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True):
                if begin > first and pieces.starts[stop] - pieces.starts[first] > room:
                    yield whole_window(index, pieces, first, begin)
                    room = 0 if is_alone else capacity
                    first = begin
            yield whole_window(index, pieces, first, int(edges[-1]))

    def _steps(self, examples: TrainingSet, part: int, number: int) -> list[PlannedStep]:
        """For pass `number` over one part."""
        generator = random.Random(f"{self._settings.seed} {number * len(self._parts) + part}")
        windows = list(self._windows(examples, generator))
        generator.shuffle(windows)
        into_batches = packed if self._settings.packs else grouped
        batches = into_batches(windows, examples.encoder, self._settings.batch_pieces, generator)
        size = self._batches_in_a_step
        return [PlannedStep(examples, batches[first : first + size]) for first in range(0, len(batches), size)]

    def epoch(self, number: int) -> Iterator[PlannedStep]:
        first = number * self._passes_in_an_epoch
        for pass_number in range(first, first + self._passes_in_an_epoch):
            for index, part in enumerate(self._parts):
                yield from self._steps(part(), index, pass_number)
