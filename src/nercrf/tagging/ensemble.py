"""Several models as one. The mean of CRFs' scores is again a CRF, so its probabilities are exact too."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nercrf.core.errors import NercrfError
from nercrf.core.settings import TaggingSettings
from nercrf.tagging.engine import Engine
from nercrf.text.batches import Batch


def _mean(arrays: Sequence[NDArray[np.float32]]) -> NDArray[np.float32]:
    mean: NDArray[np.float32] = np.mean(arrays, axis=0, dtype=np.float32)
    return mean


class EnsembleEngine:
    def __init__(self, members: Sequence[Engine], settings: TaggingSettings, folder: Path) -> None:
        first = members[0]
        if any(member.labels != first.labels or member.cutter.digest != first.cutter.digest for member in members):
            message = "its models differ in their tags or their tokenizers, so they cannot be joined. Name one of them."
            raise NercrfError(message, str(folder))
        self.members = members
        self.settings = settings
        self.labels = first.labels
        self.cutter = first.cutter
        self.longest_row = min(member.longest_row for member in members)
        self.batch_pieces = min(member.batch_pieces for member in members)
        self.works_ahead = all(member.works_ahead for member in members)
        self.least_batches_ahead = first.least_batches_ahead

    @property
    def sees_padding(self) -> bool:
        return any(member.sees_padding for member in self.members)

    @property
    def transitions(self) -> list[NDArray[np.float32]]:
        return list(map(_mean, zip(*(member.transitions or () for member in self.members), strict=True)))

    def start(self, batch: Batch) -> Callable[[], NDArray[np.float32]]:
        waits = [member.start(batch) for member in self.members]
        return lambda: _mean([wait() for wait in waits])

    def emissions(self, batch: Batch) -> NDArray[np.float32]:
        return _mean([member.emissions(batch) for member in self.members])
