"""Which windows each step trains on.

The plan follows from the seed alone, so every process, and a resumed run, has the same.
"""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from nercrf.text.batches import by_length
from nercrf.text.windows import Window, whole_window
from nercrf.training.examples import TrainingSet
from nercrf.training.recipe import Recipe

Step = list[list[Window]]
"""The batches of all processes and accumulation rounds that make one update."""


@dataclass(frozen=True)
class Plan:
    examples: TrainingSet
    recipe: Recipe
    processes: int = 1

    def _windows(self, generator: random.Random) -> Iterator[Window]:
        """Consecutive sentences fill a row, so context costs no extra compute."""
        capacity, settings = self.examples.encoder.capacity, self.recipe.windows
        for index, (pieces, edges) in enumerate(zip(self.examples.pieces, self.examples.chain_edges, strict=True)):
            is_alone = settings.context == "sentence" or generator.random() < settings.single_sentence_share
            # The first cut moves each epoch, so that sentences meet other neighbours.
            room, first = 0 if is_alone else generator.randint(1, capacity), 0
            for begin, stop in zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True):
                if begin > first and pieces.starts[stop] - pieces.starts[first] > room:
                    yield whole_window(index, pieces, first, begin)
                    room, first = 0 if is_alone else capacity, begin
            yield whole_window(index, pieces, first, int(edges[-1]))

    def _one_pass(self, number: int) -> list[Step]:
        generator = random.Random(f"{self.recipe.seed} {number}")
        windows = list(self._windows(generator))
        generator.shuffle(windows)
        batches = by_length(windows, self.examples.encoder, self.recipe.training.batch_pieces)
        generator.shuffle(batches)
        size = self.processes * self.recipe.training.accumulation
        return [batches[start : start + size] for start in range(0, len(batches), size)]

    @cached_property
    def passes_per_epoch(self) -> int:
        """A small corpus is repeated within an epoch until the run has its least number of steps."""
        training = self.recipe.training
        return max(1, math.ceil(training.min_steps / (training.epochs * len(self._one_pass(0)))))

    def epoch(self, number: int) -> list[Step]:
        passes = range(number * self.passes_per_epoch, (number + 1) * self.passes_per_epoch)
        return [step for own in passes for step in self._one_pass(own)]

    @cached_property
    def epoch_ends(self) -> list[int]:
        """The number of steps taken at the end of each epoch."""
        limit, ends = self.recipe.training.max_steps or math.inf, [0]
        while len(ends) <= self.recipe.training.epochs and ends[-1] < limit:
            ends.append(int(min(limit, ends[-1] + len(self.epoch(len(ends) - 1)))))
        return ends[1:]


def word_count(batches: Step) -> int:
    return sum(window.stop - window.first for batch in batches for window in batch)
