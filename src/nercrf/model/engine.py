"""Running a torch model for the tagger."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from transformers import AutoModelForTokenClassification, PreTrainedModel

from nercrf.core.errors import NercrfError
from nercrf.core.settings import TaggingSettings
from nercrf.model import cpu_linear, huggingface, masks
from nercrf.model.attention import without_cudnn_attention
from nercrf.model.config import CrfConfig, label_names
from nercrf.model.network import CrfForTokenClassification
from nercrf.model.precision import DTYPES, choose_device, choose_precision, is_out_of_memory
from nercrf.model.tokenizer import cutter_of
from nercrf.model.transfer import fetching, sent
from nercrf.text.batches import Batch

_NO_ROOM = "the device has too little memory for one row. Lower --window (in training, windows.size), or use the CPU."


def input_names(model: PreTrainedModel) -> list[str]:
    return ["input_ids", "attention_mask", *(["shape_ids"] if isinstance(model, CrfForTokenClassification) else [])]


def model_inputs(model: PreTrainedModel, batch: Batch) -> dict[str, Tensor | None]:
    arrays = {name: getattr(batch, name) for name in input_names(model)}
    if masks.takes_ready_mask(model.base_model):
        arrays["attention_mask"] = (
            None if batch.attention_mask.all() else batch.attention_mask.astype(bool)[:, None, None]
        )
    return {name: None if array is None else sent(array, model.device) for name, array in arrays.items()}


def _cast_products(model: PreTrainedModel, precision: str) -> None:
    """Autocast would make the same copy of each of the backbone's matrices for every batch."""
    for module in model.base_model.modules():
        if isinstance(module, nn.Linear):
            module.to(DTYPES[precision])


class TorchEngine:
    """One of our models, or any Hugging Face token classifier, which is a CRF whose transitions are zero."""

    def __init__(self, model: PreTrainedModel, tokenizer: huggingface.AnyTokenizer, precision: str = "fp32") -> None:
        self.model, self.tokenizer, self.precision = model, tokenizer, precision
        self.cutter = cutter_of(tokenizer)
        self.labels = label_names(model.config)
        # On a CPU, small batches stay in the cache; a GPU needs large ones to be busy.
        self.batch_pieces = 1024 if model.device.type == "cpu" else 32768
        self.works_ahead, self.least_batches_ahead = model.device.type == "cuda", 1
        settings = model.config.settings if isinstance(model.config, CrfConfig) else TaggingSettings()
        self.longest_row = huggingface.longest_row(model)
        self.settings = replace(settings, window=min(settings.window, self.longest_row))

    @classmethod
    def load(cls, name: str | Path, device: str = "auto", precision: str = "auto") -> "TorchEngine":
        target = choose_device(device)
        config = huggingface.load_config(name)
        if isinstance(config, CrfConfig):
            model = CrfForTokenClassification.from_pretrained(name)
        elif config.architectures and not huggingface.is_token_classifier(config):
            raise NercrfError(
                f"this {config.architectures[0]} is not a token-classification model. "
                f"To train one on it: nercrf train default --data DIR --set model.backbone={name}",
                str(name),
            )
        else:
            model, _ = huggingface.load_weights(AutoModelForTokenClassification.from_pretrained, name)
        # bf16 on a CPU would make an entity's score depend on what shares its batch, so there it must be asked for.
        precision = "fp32" if precision == "auto" and target.type == "cpu" else choose_precision(precision, target)
        _cast_products(model, precision)
        try:
            engine = cls(model.to(target).eval(), huggingface.load_tokenizer(name), precision)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            raise NercrfError("the model does not fit the device's memory. Pass --device cpu.", str(name)) from error
        huggingface.require_own_tokenizer(model, engine.tokenizer, engine.cutter, name)
        return engine

    @cached_property
    def sees_padding(self) -> bool:
        """Convolutions, as in ConvBERT, read past the mask."""
        mask = np.array([[1] * 4 + [0] * 4])
        one, other = (self.emissions(Batch(np.where(mask, 5, pad), mask, mask, [], mask > 0))[0, :4] for pad in (0, 6))
        return not np.allclose(one, other, rtol=0, atol=1e-6)

    @property
    def transitions(self) -> list[NDArray[np.float32]] | None:
        if not isinstance(self.model, CrfForTokenClassification):
            return None
        crf = self.model.crf
        return [part.numpy(force=True).copy() for part in (crf.start_transitions, crf.transitions, crf.end_transitions)]

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.model.device.type, DTYPES[self.precision], enabled=self.precision != "fp32")

    @contextmanager
    def _inference(self) -> Iterator[None]:
        with torch.inference_mode(), self._autocast(), without_cudnn_attention:
            yield

    def _logits(self, batch: Batch) -> Tensor:
        on_onednn = self.model.device.type == "cpu" and self.precision == "fp32" and cpu_linear.is_faster()
        try:
            with self._inference(), cpu_linear.OneDnnLinear() if on_onednn else nullcontext():
                logits: Tensor = self.model(**model_inputs(self.model, batch)).logits
                return logits.float()
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
        # Outside the handler, whose traceback would hold the failed attempt's memory.
        if len(batch.input_ids) == 1:
            raise NercrfError(_NO_ROOM)
        self.batch_pieces = min(self.batch_pieces, batch.input_ids.size // 2)
        return torch.cat([self._logits(half) for half in batch.halves()])

    def middle_states(self, batch: Batch) -> NDArray[np.float32]:
        """What the backbone's middle layer makes of each scored word. Shape: (words, width)."""
        inputs = {name: array for name, array in model_inputs(self.model, batch).items() if name != "shape_ids"}
        with self._inference():
            states = self.model.base_model(**inputs, output_hidden_states=True).hidden_states
            return fetching(states[len(states) // 2].float())()[batch.is_scored]

    def start(self, batch: Batch) -> Callable[[], NDArray[np.float32]]:
        """The first pieces are picked on the device, so that only their scores are copied."""
        first_pieces = sent(np.flatnonzero(batch.is_scored), self.model.device)
        return fetching(self._logits(batch).flatten(0, 1).index_select(0, first_pieces))

    def emissions(self, batch: Batch) -> NDArray[np.float32]:
        return fetching(self._logits(batch))()
