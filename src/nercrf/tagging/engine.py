"""What the tagger needs of a model, and finding the engine that provides it."""

from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from nercrf.core.settings import TaggingSettings
from nercrf.text.batches import Batch


class Engine(Protocol):
    labels: list[str]
    settings: TaggingSettings
    tokenizer_json: str
    longest_row: int
    batch_pieces: int

    @property
    def transitions(self) -> list[NDArray[np.float32]] | None:
        """Start, transition and end scores; `None` for a model that has no CRF."""

    def emissions(self, batch: Batch) -> NDArray[np.float32]:
        """Shape: (rows, length, tags)."""


def load_engine(model: str | Path, device: str, precision: str) -> Engine:
    from nercrf.model.engine import TorchEngine

    return TorchEngine.load(model, device, precision)
