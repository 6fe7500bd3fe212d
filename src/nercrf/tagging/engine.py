"""What the tagger needs of a model, and finding the engine that provides it."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from nercrf.core.errors import NercrfError
from nercrf.core.nesting import NESTED, stored_tag_set
from nercrf.core.settings import TaggingSettings
from nercrf.core.tags import TagSet
from nercrf.tagging.language_model.description import is_description
from nercrf.tagging.onnx_engine import MODEL_TYPE, OnnxEngine
from nercrf.text.batches import Batch
from nercrf.text.cutters import Cutter

_SAMPLES, _SAMPLE_BYTES = 64, 16_384
_MODEL_FILES = (
    "README.md", "config.json", "model.safetensors", "model-*-of-*.safetensors", "model.safetensors.index.json",
    "model.onnx", "model.onnx.data", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json",
    "added_tokens.json", "vocab.txt", "vocab.json", "merges.txt", "spm.model", "spiece.model",
    "sentencepiece.bpe.model", "tokenizer.model", "bpe.codes",
)  # fmt: skip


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


def stored_config(model: str | Path) -> dict[str, Any]:
    """A model that cannot be found or read is for the torch engine to explain."""
    with suppress(OSError, ValueError, TypeError):
        if Path(model).exists() or is_description(model):
            return dict(json.loads(Path(model, "config.json").read_bytes()))
        from huggingface_hub import hf_hub_download

        return dict(json.loads(Path(hf_hub_download(str(model), "config.json")).read_bytes()))
    return {}


def is_export(model: str | Path) -> bool:
    return stored_config(model).get("model_type") == MODEL_TYPE


def stored_tags(model: str | Path) -> TagSet:
    """A model's tags, known without loading it. There are none if it cannot be read."""
    config = stored_config(model)
    by_id = dict(config.get("id2label") or {})
    names = config.get("labels") or [by_id.get(str(index), "O") for index in range(len(by_id))]
    return stored_tag_set(
        map(str, names), NESTED if dict(config.get("tagging") or {}).get("scheme") == NESTED else None
    )


def model_files(model: str | Path) -> list[Path]:
    """Those that make the model, and its card. Nothing else in the folder is among them."""

    def matching(*patterns: str) -> list[Path]:
        if not (folder := Path(model)).exists():
            from huggingface_hub import snapshot_download

            folder = Path(snapshot_download(str(model), allow_patterns=list(patterns)))
        return sorted({path for pattern in patterns for path in folder.glob(pattern) if path.is_file()})

    files = matching(*_MODEL_FILES)
    has_weights = any(path.suffix in (".safetensors", ".onnx") for path in files)
    return files if has_weights else [*files, *matching("pytorch_model*.bin", "pytorch_model.bin.index.json")]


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
    if is_export(model):
        return OnnxEngine(model_files(model)[0].parent, device, precision)
    if find_spec("torch") is None or find_spec("transformers") is None:
        raise NercrfError(
            "not an exported model, and any other needs torch and transformers. See `nercrf export`.",
            str(model),
        )
    from nercrf.model.engine import TorchEngine

    return TorchEngine.load(model, device, precision)
