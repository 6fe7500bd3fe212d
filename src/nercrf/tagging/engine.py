"""What the tagger needs of a model."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from nercrf.core.settings import TaggingSettings
from nercrf.text.batches import Batch
from nercrf.text.cutters import Cutter


class Engine(Protocol):
    """One that `works_ahead` is given `least_batches_ahead` batches or more through `start`."""

    labels: list[str]
    settings: TaggingSettings
    cutter: Cutter
    longest_row: int
    batch_pieces: int
    works_ahead: bool
    least_batches_ahead: int

    @property
    def sees_padding(self) -> bool:
        """If so, it is given rows of one length."""

    def start(self, batch: Batch) -> Callable[[], NDArray[np.float32]]:
        """Returns at once, with a function that waits for the emissions of the scored words: (words, tags)."""

    @property
    def transitions(self) -> list[NDArray[np.float32]] | None:
        """Start, transition and end scores; `None` for a model that has no CRF."""

    def emissions(self, batch: Batch) -> NDArray[np.float32]:
        """Shape: (rows, length, tags)."""
