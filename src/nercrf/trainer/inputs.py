"""The loader: from a batch of windows to the tensors of a step, in one block of memory that is sent in one copy."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from nercrf.core.tags import IGNORE
from nercrf.text.batches import collate
from nercrf.trainer.examples import TrainingSet
from nercrf.trainer.packing import Rows, windows_in

_Arrays = dict[str, NDArray[Any]]
_ALIGNMENT = 64


class StepInputs(NamedTuple):
    """The backbone reads rows of pieces, and the CRF sentences of words.

    Attributes:
        input_ids, shape_ids: Shape: (rows, length).
        position_ids: They count from 0 in each window. Shape: (rows, length).
        windows: The number of each piece's window, from 1, and 0 for padding. Shape: (rows, length).
        first_pieces: Where each word's first piece is in the flattened rows. Shape: (sentences, words).
        mask: False for padding. Shape: (sentences, words).
        labels: Each word's tag; -100 for padding, and for a word that may take several. Shape: (sentences, words).
        weights: How much each sentence counts. Shape: (sentences,).
        step_words: The words of all batches in the step, by which the loss is divided.
        is_partial: Whether a word of this batch may take several tags.
        allowed: The tags that each word may take. Shape: (sentences, words, tags).
        openings: How many entities each tag starts, of the types of which only some mentions are marked.
            Shape: (sentences, tags).
        rejected_in: The sentence of each rejected span. Shape: (rejections,).
        rejected_mask, rejected_tags: That sentence's mask, and its allowed tags if the span were marked.

    If no example is partly labelled, the last five are empty.
    """

    input_ids: Tensor
    shape_ids: Tensor
    position_ids: Tensor
    windows: Tensor
    first_pieces: Tensor
    mask: Tensor
    labels: Tensor
    weights: Tensor
    step_words: Tensor
    is_partial: Tensor
    allowed: Tensor
    openings: Tensor
    rejected_in: Tensor
    rejected_mask: Tensor
    rejected_tags: Tensor


class Shape(NamedTuple):
    rows: int = 0
    length: int = 0
    sentences: int = 0
    words: int = 0
    rejections: int = 0

    @classmethod
    def of(cls, examples: TrainingSet, batch: Rows) -> "Shape":
        """The least that holds the batch."""
        sentences = examples.sentences(windows_in(batch))
        return cls(
            rows=len(batch),
            length=max(sum(window.size + examples.encoder.specials for window in row) for row in batch),
            sentences=len(sentences),
            words=max(sentence.words for sentence in sentences),
            rejections=sum(len(sentence.rejections) for sentence in sentences),
        )

    def holding(self, other: "Shape") -> "Shape":
        return Shape(*map(max, self, other))


class Block(NamedTuple):
    """Bytes, and where in them each of the `StepInputs` lies."""

    memory: Tensor
    layout: dict[str, tuple[slice, torch.dtype, torch.Size]]

    @classmethod
    def of(cls, arrays: _Arrays, *, pinned: bool) -> "Block":
        tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
        layout = {}
        size = 0
        for name, tensor in tensors.items():
            layout[name] = (slice(size, size + tensor.nbytes), tensor.dtype, tensor.shape)
            size += tensor.nbytes + -tensor.nbytes % _ALIGNMENT
        block = cls(torch.empty(size, dtype=torch.uint8, pin_memory=pinned), layout)
        for name, view in block.inputs()._asdict().items():
            view.copy_(tensors[name])
        return block

    def to(self, device: torch.device) -> "Block":
        return self._replace(memory=self.memory.to(device, non_blocking=device.type == "cuda"))

    def inputs(self) -> StepInputs:
        """They are views of the memory."""
        views = {
            name: self.memory[place].view(dtype).view(shape) for name, (place, dtype, shape) in self.layout.items()
        }
        return StepInputs(**views)


def _pieces(examples: TrainingSet, batch: Rows, shape: Shape) -> tuple[_Arrays, NDArray[np.int64]]:
    """Also where each word's first piece is."""
    apart = collate(windows_in(batch), examples.pieces, examples.encoder)
    starts = []
    for number, row in enumerate(batch):
        start = number * shape.length
        for window in row:
            starts.append(start)
            start += window.size + examples.encoder.specials
    is_piece = apart.attention_mask.astype(bool)
    windows, positions = is_piece.nonzero()
    places = np.array(starts)[windows] + positions

    def in_rows(values: NDArray[Any]) -> NDArray[np.int64]:
        rows = np.zeros((shape.rows, shape.length), np.int64)
        rows.flat[places] = values
        return rows

    arrays = {
        "input_ids": in_rows(apart.input_ids[is_piece]),
        "shape_ids": in_rows(apart.shape_ids[is_piece]),
        "position_ids": in_rows(positions),
        "windows": in_rows(windows + 1),
    }
    return arrays, places[apart.is_scored[is_piece]]


@dataclass(frozen=True)
class Loader:
    """`shape` is the least that a batch is padded to, and `is_partial` whether any example is partly labelled."""

    shape: Shape
    is_partial: bool
    pinned: bool = False

    def load(self, examples: TrainingSet, batch: Rows, step_words: int, weight: float = 1.0) -> Block:
        shape = self.shape.holding(Shape.of(examples, batch))
        arrays, first_pieces = _pieces(examples, batch, shape)
        sentences = examples.sentences(windows_in(batch))
        allowed = examples.allowed(windows_in(batch))
        lengths = np.zeros(shape.sentences, np.int64)
        lengths[: len(sentences)] = [sentence.words for sentence in sentences]
        mask = np.arange(shape.words) < lengths[:, None]

        # Padding reads pieces all over the rows, or its gradients would all be added at one address.
        arrays["first_pieces"] = np.arange(mask.size).reshape(mask.shape) % (shape.rows * shape.length)
        arrays["first_pieces"][mask] = first_pieces
        is_known = allowed.sum(1) == 1
        arrays["mask"] = mask
        arrays["labels"] = np.full(mask.shape, IGNORE, np.int64)
        arrays["labels"][mask] = np.where(is_known, allowed.argmax(1), IGNORE)
        arrays["weights"] = np.zeros(shape.sentences, np.float32)
        arrays["weights"][: len(sentences)] = [weight * sentence.weight for sentence in sentences]
        arrays["step_words"] = np.array(step_words, np.float32)
        arrays["is_partial"] = np.array(not is_known.all())

        tags = allowed.shape[1] if self.is_partial else 0
        arrays["allowed"] = np.ones((*mask.shape, tags), bool)
        arrays["allowed"][mask] = allowed[:, :tags]
        arrays["openings"] = np.zeros((shape.sentences, tags), np.float32)
        arrays["openings"][: len(sentences)] = [sentence.openings[:tags] for sentence in sentences]
        arrays["rejected_in"] = np.zeros(shape.rejections, np.int64)
        arrays["rejected_mask"] = np.zeros((shape.rejections, shape.words), bool)
        arrays["rejected_tags"] = np.ones((shape.rejections, shape.words, tags), bool)
        rejections = ((row, holding) for row, sentence in enumerate(sentences) for holding in sentence.rejections)
        for index, (row, holding) in enumerate(rejections):
            arrays["rejected_in"][index] = row
            arrays["rejected_mask"][index] = mask[row]
            arrays["rejected_tags"][index, : len(holding)] = holding[:, :tags]
        return Block.of(arrays, pinned=self.pinned)
