"""What can be known of a model from its files, without loading it."""

import hashlib
import json
import shutil
import statistics
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from nercrf.core.errors import NercrfError
from nercrf.core.nesting import NESTED, stored_tag_set
from nercrf.core.settings import TaggingSettings
from nercrf.core.stored import require_version
from nercrf.core.tags import TagSet
from nercrf.tagging.language_model.description import is_description, read_description

CONFIG_FILE, SEEDS_FILE = "config.json", "seeds.json"
CHECKPOINT, EXPORT, ENSEMBLE = "nercrf", "nercrf-onnx", "nercrf-ensemble"
ENSEMBLE_VERSION = 1
_SAMPLES, _SAMPLE_BYTES = 64, 16_384
_MODEL_FILES = (
    "README.md", CONFIG_FILE, "model.safetensors", "model-*-of-*.safetensors", "model.safetensors.index.json",
    "model.onnx", "model.onnx.data", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json",
    "added_tokens.json", "vocab.txt", "vocab.json", "merges.txt", "spm.model", "spiece.model",
    "sentencepiece.bpe.model", "tokenizer.model", "bpe.codes",
)  # fmt: skip
_PICKLED_FILES = ("pytorch_model*.bin", "pytorch_model.bin.index.json")


def _label_names(config: dict[str, Any]) -> list[str]:
    by_id = dict(config.get("id2label") or {})
    return list(map(str, config.get("labels") or [by_id.get(str(index), "O") for index in range(len(by_id))]))


def ensemble_config(folder: Path, members: Sequence[str]) -> dict[str, Any]:
    """For the models in those subfolders. Its temperature is the mean of theirs."""
    configs = [stored_config(folder / member) for member in members]
    settings = [TaggingSettings(**config.get("tagging") or {}) for config in configs]
    temperature = round(statistics.fmean(one.temperature for one in settings), 3)
    return {
        "model_type": ENSEMBLE,
        "format_version": ENSEMBLE_VERSION,
        "members": list(members),
        "labels": _label_names(configs[0]),
        "languages": configs[0].get("languages"),
        "reads_any_case": configs[0].get("reads_any_case", False),
        "tagging": replace(settings[0], temperature=temperature).to_dict(),
    }


def stored_config(model: str | Path) -> dict[str, Any]:
    """A model that cannot be found or read is for the torch engine to explain."""
    folder = Path(model)
    with suppress(OSError, ValueError, TypeError, LookupError):
        if (folder / SEEDS_FILE).is_file() and not (folder / CONFIG_FILE).exists():  # From an earlier release.
            seeds = json.loads((folder / SEEDS_FILE).read_bytes())["seeds"]
            return ensemble_config(folder, [f"seed-{seed}" for seed in seeds])
        if folder.exists() or is_description(model):
            return dict(json.loads((folder / CONFIG_FILE).read_bytes()))
        from huggingface_hub import hf_hub_download

        return dict(json.loads(Path(hf_hub_download(str(model), CONFIG_FILE)).read_bytes()))
    return {}


def members_of(model: str | Path) -> list[str]:
    """An ensemble's subfolders. Any other model has none."""
    config = stored_config(model)
    if config.get("model_type") != ENSEMBLE:
        return []
    require_version(config.get("format_version"), ENSEMBLE_VERSION, "the ensemble", model)
    members = config.get("members")
    if not (members and all(isinstance(name, str) and name == Path(name).name != ".." for name in members)):
        raise NercrfError("`members` in config.json must name folders beside it. Restore the file.", str(model))
    return list(members)


def _downloaded(model: str | Path, patterns: Sequence[str]) -> Path:
    if Path(model).exists():
        return Path(model)
    from huggingface_hub import snapshot_download

    folders = ["", *(f"{member}/" for member in members_of(model))]
    wanted = [folder + pattern for folder in folders for pattern in patterns]
    return Path(snapshot_download(str(model), allow_patterns=wanted))


def local_folder(model: str | Path) -> Path:
    return _downloaded(model, _MODEL_FILES)


def model_files(model: str | Path) -> dict[str, Path]:
    """Those that make the model, and its card, by their names in its folder. Nothing else there is among them."""

    def matching(patterns: Sequence[str]) -> dict[str, Path]:
        folder = _downloaded(model, patterns)
        return {path.name: path for pattern in patterns for path in sorted(folder.glob(pattern)) if path.is_file()}

    files = matching(_MODEL_FILES)
    for member in members_of(model):
        files |= {f"{member}/{name}": path for name, path in model_files(local_folder(model) / member).items()}
    has_weights = any(name.endswith((".safetensors", ".onnx")) for name in files)
    return files if has_weights else files | matching(_PICKLED_FILES)


def write_config(config: dict[str, Any], folder: Path) -> None:
    (folder / CONFIG_FILE).write_text(json.dumps(config, indent=1), encoding="utf-8")


def copy_model(model: str | Path, folder: Path) -> None:
    files = model_files(model)
    for name, path in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(path, folder / name)
    if CONFIG_FILE not in files:
        write_config(stored_config(model), folder)


def megabytes(model: str | Path) -> float:
    return sum(path.stat().st_size for path in model_files(model).values()) / 1e6


def is_export(model: str | Path) -> bool:
    if members := members_of(model):
        return is_export(local_folder(model) / members[0])
    return stored_config(model).get("model_type") == EXPORT


def stored_tags(model: str | Path) -> TagSet:
    """There are none if the model cannot be read."""
    config = stored_config(model)
    is_nested = dict(config.get("tagging") or {}).get("scheme") == NESTED
    return stored_tag_set(_label_names(config), NESTED if is_nested else None)


def fingerprint(model: str | Path) -> str:
    """Tells a loaded model from another of the same name. It samples the weights, since reading them all is slow."""
    folder = Path(model)
    if is_description(model):
        return read_description(folder).fingerprint
    if not folder.exists():
        from huggingface_hub import try_to_load_from_cache

        config = try_to_load_from_cache(str(model), CONFIG_FILE)
        return f"{model}@{Path(config).parent.name if isinstance(config, str) else ''}"  # The folder is the revision.
    digest = hashlib.sha256()
    for member in members_of(folder):
        digest.update(fingerprint(folder / member).encode())
    for path in sorted([folder / CONFIG_FILE, *folder.glob("*model*")]):
        if path.is_file():
            size = path.stat().st_size
            with path.open("rb") as file:
                for start in range(0, size, max(_SAMPLE_BYTES, size // _SAMPLES)):
                    file.seek(start)
                    digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:16]
