"""Running a torch model for the tagger."""

from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers import AutoModelForTokenClassification, PreTrainedModel

from nercrf.core.errors import NercrfError
from nercrf.core.settings import TaggingSettings
from nercrf.model import cpu_linear, huggingface
from nercrf.model.config import CrfConfig, label_names
from nercrf.model.network import CrfForTokenClassification
from nercrf.model.precision import DTYPES, choose_device, choose_precision
from nercrf.text.batches import Batch


def model_inputs(model: PreTrainedModel, batch: Batch) -> dict[str, Tensor]:
    names = ["input_ids", "attention_mask", *(["shape_ids"] if isinstance(model, CrfForTokenClassification) else [])]
    return {name: torch.from_numpy(getattr(batch, name)).to(model.device) for name in names}


class TorchEngine:
    """One of our models, or any Hugging Face token classifier, which is a CRF whose transitions are zero."""

    def __init__(self, model: PreTrainedModel, tokenizer: huggingface.FastTokenizer, precision: str = "fp32") -> None:
        self.model, self.tokenizer, self.precision = model, tokenizer, precision
        self.tokenizer_json: str = tokenizer.backend_tokenizer.to_str()
        self.labels = label_names(model.config)
        # On a CPU, small batches stay in the cache; a GPU needs large ones to be busy.
        self.batch_pieces = 1024 if model.device.type == "cpu" else 32768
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
        huggingface.require_own_tokenizer(model, tokenizer := huggingface.load_tokenizer(name), name)
        return cls(model.to(target).eval(), tokenizer, precision)

    @cached_property
    def sees_padding(self) -> bool:
        """Convolutions, as in ConvBERT, read past the mask."""
        mask = np.array([[1] * 4 + [0] * 4])
        one, other = (self.emissions(Batch(np.where(mask, 5, pad), mask, mask, [], []))[0, :4] for pad in (0, 6))
        return not np.allclose(one, other, rtol=0, atol=1e-6)

    @property
    def transitions(self) -> list[NDArray[np.float32]] | None:
        if not isinstance(self.model, CrfForTokenClassification):
            return None
        crf = self.model.crf
        return [part.numpy(force=True).copy() for part in (crf.start_transitions, crf.transitions, crf.end_transitions)]

    def emissions(self, batch: Batch) -> NDArray[np.float32]:
        autocast = torch.autocast(self.model.device.type, DTYPES[self.precision], enabled=self.precision != "fp32")
        on_onednn = self.model.device.type == "cpu" and self.precision == "fp32" and cpu_linear.is_faster()
        with torch.inference_mode(), autocast, cpu_linear.OneDnnLinear() if on_onednn else nullcontext():
            logits: Tensor = self.model(**model_inputs(self.model, batch)).logits
        return logits.float().numpy(force=True)
