"""What the tagger needs of a model, and finding the engine that provides it."""

import hashlib
import json
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from nercrf.core.errors import NercrfError
from nercrf.core.settings import TaggingSettings
from nercrf.tagging.onnx_engine import MODEL_TYPE, OnnxEngine
from nercrf.text.batches import Batch

_SAMPLES, _SAMPLE_BYTES = 64, 16_384


class Engine(Protocol):
    """One whose output depends on padding says so with `sees_padding`, and is given rows of one length."""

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


def _exported_folder(model: str | Path) -> Path | None:
    """The model's folder if it is an export.

    A model that cannot be found or read is for the torch engine to explain.
    """
    folder = Path(model)
    with suppress(OSError, ValueError, AttributeError):
        if folder.exists():
            config = folder / "config.json"
        else:
            from huggingface_hub import hf_hub_download, snapshot_download

            config = Path(hf_hub_download(str(model), "config.json"))
        if json.loads(config.read_bytes()).get("model_type") == MODEL_TYPE:
            return folder if folder.exists() else Path(snapshot_download(str(model)))
    return None


def fingerprint(model: str | Path) -> str:
    """Tells a loaded model from another of the same name. It samples the weights, since reading them all is slow."""
    folder, digest = Path(model), hashlib.sha256()
    if not folder.exists():
        from huggingface_hub import try_to_load_from_cache

        config = try_to_load_from_cache(str(model), "config.json")
        return f"{model}@{Path(config).parent.name if isinstance(config, str) else ''}"  # The folder is the revision.
    for path in sorted([folder / "config.json", *folder.glob("*model*")]):
        if path.is_file():
            size = path.stat().st_size
            with path.open("rb") as file:
                for start in range(0, size, max(_SAMPLE_BYTES, size // _SAMPLES)):
                    file.seek(start)
                    digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:16]


def load_engine(model: str | Path, device: str, precision: str) -> Engine:
    if folder := _exported_folder(model):
        return OnnxEngine(folder, device, precision)
    if find_spec("torch") is None or find_spec("transformers") is None:
        raise NercrfError(
            "not an exported model, and any other needs torch and transformers. See `nercrf export`.",
            str(model),
        )
    from nercrf.model.engine import TorchEngine

    return TorchEngine.load(model, device, precision)
