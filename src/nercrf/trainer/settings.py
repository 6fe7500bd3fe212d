"""All that the trainer is told."""

from dataclasses import dataclass
from typing import Literal

from nercrf.core.settings import Context

Schedule = Literal["linear", "cosine", "constant"]


@dataclass(frozen=True, kw_only=True)
class Length:
    """
    Attributes:
        min_steps: Few examples are read several times in each epoch, until there are this many steps.
        reads_all: Whether the first pass is finished even if that takes more than `max_steps`.
    """

    epochs: int = 3
    min_steps: int = 0
    max_steps: int | None = None
    reads_all: bool = False


@dataclass(frozen=True, kw_only=True)
class TrainerSettings:
    """docs/training.md explains those that are keys of a recipe.

    Attributes:
        packs: Whether windows share rows, so that all steps have one shape. Otherwise they are grouped by length.
        replays: Whether to replay the step as a CUDA graph, where that is possible.
        read_every: The steps between two looks at the losses, each of which waits for the device.
    """

    seed: int = 1
    length: Length = Length()
    batch_pieces: int = 640
    accumulation: int = 1
    context: Context = "document"
    single_sentence_share: float = 0.1
    packs: bool = False
    backbone_rate: float = 5e-5
    head_rate: float = 1e-3
    crf_rate: float = 2e-2
    layer_decay: float = 1.0
    weight_decay: float = 0.0
    schedule: Schedule = "linear"
    warmup: float = 0.1
    clip: float | None = 1.0
    replays: bool = False
    read_every: int = 1
