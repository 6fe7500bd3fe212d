"""Which windows each step trains on.

The plan follows from the seed alone, so every process, and a resumed run, has the same.
"""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from nercrf.text.batches import by_length
from nercrf.text.windows import Window, whole_window
from nercrf.training.labels.examples import TrainingSet
from nercrf.training.labels.training_data import Part
from nercrf.training.recipe import Recipe


class Step(NamedTuple):
    """The batches of all processes and accumulation rounds that make one update."""

    examples: TrainingSet
    batches: list[list[Window]]

    @property
    def words(self) -> int:
        return sum(window.stop - window.first for batch in self.batches for window in batch)


@dataclass(frozen=True)
class Plan:
    parts: Sequence[Part]
    recipe: Recipe
    processes: int = 1
    device_type: str = "cpu"
    reads_all: bool = False
    """As in `Stage`."""

    def _windows(self, examples: TrainingSet, generator: random.Random) -> Iterator[Window]:
        """Consecutive sentences fill a row, so context costs no extra compute."""
        capacity, settings = examples.encoder.capacity, self.recipe.windows
        for index, (pieces, edges) in enumerate(zip(examples.pieces, examples.chain_edges, strict=True)):
            is_alone = settings.context == "sentence" or generator.random() < settings.single_sentence_share
            # The first cut moves each epoch, so that sentences meet other neighbours.
            room, first = 0 if is_alone else generator.randint(1, capacity), 0
            for begin, stop in zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True):
                if begin > first and pieces.starts[stop] - pieces.starts[first] > room:
                    yield whole_window(index, pieces, first, begin)
                    room, first = 0 if is_alone else capacity, begin
            yield whole_window(index, pieces, first, int(edges[-1]))

    def _steps(self, examples: TrainingSet, part: int, number: int) -> list[Step]:
        """For pass `number` over one part."""
        generator = random.Random(f"{self.recipe.seed} {number * len(self.parts) + part}")
        windows = list(self._windows(examples, generator))
        generator.shuffle(windows)
        batches = by_length(windows, examples.encoder, self.recipe.training.pieces_on(self.device_type))
        generator.shuffle(batches)
        size = self.processes * self.recipe.training.accumulation
        return [Step(examples, batches[start : start + size]) for start in range(0, len(batches), size)]

    @cached_property
    def passes_per_epoch(self) -> int:
        """A small corpus is repeated within an epoch until the run has its least number of steps."""
        training, steps = self.recipe.training, len(self.parts) * len(self._steps(self.parts[0](), 0, 0))
        return max(1, math.ceil(training.min_steps / (training.epochs * steps)))

    def _passes(self, epoch: int) -> range:
        return range(epoch * self.passes_per_epoch, (epoch + 1) * self.passes_per_epoch)

    def epoch(self, number: int) -> Iterator[Step]:
        for pass_number in self._passes(number):
            for index, part in enumerate(self.parts):
                yield from self._steps(part(), index, pass_number)

    @cached_property
    def epoch_ends(self) -> list[int]:
        """The number of steps taken at the end of each epoch."""
        limit, sizes = self.recipe.training.max_steps or math.inf, [0] * self.recipe.training.epochs
        first_pass = 0
        for index, part in enumerate(self.parts):
            examples, total = part(), 0
            for epoch in range(len(sizes)):
                if total < limit:
                    counts = {number: len(self._steps(examples, index, number)) for number in self._passes(epoch)}
                    first_pass += counts.get(0, 0)
                    sizes[epoch] += sum(counts.values())
                    total += sizes[epoch]
        if self.reads_all:
            limit = max(limit, first_pass)
        return list(dict.fromkeys(int(min(limit, end)) for end in accumulate(sizes)))
