"""The state from which an interrupted run goes on: one safetensors file, replaced atomically."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from nercrf.core.errors import NercrfError, first_line
from nercrf.core.files import atomic_path
from nercrf.core.stored import require_version
from nercrf.evaluation.history import Epoch
from nercrf.model.network import CrfForTokenClassification
from nercrf.training.folder import STATE_FILE

STATE_VERSION = 1
PRECISION_KEY = "the precision"


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0
    epoch_loss: float = 0.0
    epoch_words: int = 0
    epochs: list[Epoch] = field(default_factory=list)
    loss_curve: list[tuple[int, float]] = field(default_factory=list)
    entity_share: float | None = None
    """A running mean of the share of words that the model expects in entities."""
    scaler: dict[str, Any] = field(default_factory=dict)

    @property
    def epochs_without_gain(self) -> int:
        scores = [epoch.f1 for epoch in self.epochs]
        # A model that finds nothing yet is still warming up.
        return len(scores) - 1 - scores.index(max(scores)) if any(scores) else 0


def _trained(model: torch.nn.Module) -> dict[str, torch.nn.Parameter]:
    return {name: parameter for name, parameter in model.named_parameters() if parameter.requires_grad}


def save_state(
    folder: Path,
    model: torch.nn.Module,
    optimizer: torch.optim.Optimizer,
    progress: Progress,
    identity: Mapping[str, str],
) -> None:
    tensors = {f"weight/{name}": parameter.detach().contiguous() for name, parameter in _trained(model).items()}
    for index, moments in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": value.contiguous() for name, value in moments.items()}
    header = {"version": STATE_VERSION, "progress": asdict(progress), "identity": identity}
    with atomic_path(folder / STATE_FILE) as staged:
        save_file(tensors, staged, {"nercrf": json.dumps(header)})


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, dict[str, Any]]]:
    """The file and its header."""
    try:
        with safe_open(path, "pt") as file:
            header = json.loads(file.metadata()["nercrf"])
            require_version(header["version"], STATE_VERSION, "the state", path)
            yield file, header
    except (SafetensorError, KeyError, TypeError, json.JSONDecodeError) as error:
        raise NercrfError(
            f"the state is damaged ({first_line(error)}). Start again with --overwrite.", str(path)
        ) from error


def saved_identity(folder: Path) -> dict[str, str]:
    """Everything that must be as it was for the run to continue."""
    with _opened(folder / STATE_FILE) as (_, header):
        return dict(header["identity"])


def train_as_saved(model: CrfForTokenClassification, folder: Path) -> None:
    """Train the weights that the run has trained so far. The release that began it may have chosen others."""
    with _opened(folder / STATE_FILE) as (file, _):
        saved = set(file.keys())
    if not any(key.startswith("weight/transform.") for key in saved):
        model.drop_transform()
    for name, parameter in model.named_parameters():
        parameter.requires_grad_(f"weight/{name}" in saved)


def load_state(folder: Path, model: torch.nn.Module, optimizer: torch.optim.Optimizer) -> Progress:
    with _opened(folder / STATE_FILE) as (file, header):
        with torch.no_grad():
            for name, parameter in _trained(model).items():
                if (saved := file.get_tensor(f"weight/{name}")).shape != parameter.shape:
                    message = f"the data now has other types. Start a new run from this one: --backbone {folder}"
                    raise NercrfError(message, str(folder))
                parameter.copy_(saved)
        state: dict[int, dict[str, torch.Tensor]] = {}
        for key in (key for key in file.keys() if key.startswith("optimizer/")):  # noqa: SIM118
            _, index, name = key.split("/")
            state.setdefault(int(index), {})[name] = file.get_tensor(key).clone()
    optimizer.load_state_dict({**optimizer.state_dict(), "state": state})
    return Progress(**header["progress"] | {"epochs": [Epoch(**epoch) for epoch in header["progress"]["epochs"]]})
