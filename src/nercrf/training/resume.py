"""The state from which an interrupted run goes on: one safetensors file, replaced atomically."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import gather_object
from safetensors.torch import save_file

from nercrf.core.errors import NercrfError, notices, option
from nercrf.core.files import atomic_path
from nercrf.evaluation.history import Epoch
from nercrf.model.network import CrfForTokenClassification
from nercrf.trainer.callbacks import Callback, Progress, Run
from nercrf.trainer.loop import Trainer
from nercrf.training.folder import STATE_FILE, explaining_writes
from nercrf.training.identity import STATE_VERSION, opened_state
from nercrf.training.records import Record
from nercrf.training.signals import TrainingInterrupted


def _trained(trainer: Trainer) -> dict[str, torch.nn.Parameter]:
    """The optimizer's weights. A callback may have frozen some of them for now."""
    optimized = {parameter for group in trainer.optimizer.param_groups for parameter in group["params"]}
    return {name: parameter for name, parameter in trainer.run.model.named_parameters() if parameter in optimized}


@dataclass
class Saving(Callback):
    """It saves `every` so many steps, and when `signals` holds one, which then ends the run."""

    folder: Path
    trainer: Trainer
    record: Record
    identity: Mapping[str, str]
    every: int | None
    signals: list[int]

    def between_steps(self, run: Run) -> None:
        received = max(gather_object([max(self.signals, default=0)]))
        is_due = self.every is not None and run.step % self.every == 0
        if run.is_main_process and (received or is_due):
            with explaining_writes(self.folder):
                self._save(run)
        if received:
            self.trainer.accelerator.wait_for_everyone()
            notices.warning(
                "Stopped after step %d and saved. To go on, run it again with %s.", run.step, option("resume")
            )
            raise TrainingInterrupted(received)

    def _save(self, run: Run) -> None:
        tensors = {f"weight/{name}": weight.detach().contiguous() for name, weight in _trained(self.trainer).items()}
        for index, moments in self.trainer.optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{index}/{name}": value.contiguous() for name, value in moments.items()}
        scaler = self.trainer.accelerator.scaler
        progress = asdict(run.progress) | asdict(self.record)
        progress["scaler"] = scaler.state_dict() if scaler else {}
        header = {"version": STATE_VERSION, "progress": progress, "identity": self.identity}
        with atomic_path(self.folder / STATE_FILE) as staged:
            save_file(tensors, staged, {"nercrf": json.dumps(header)})


def train_as_saved(model: CrfForTokenClassification, folder: Path) -> None:
    """Train the weights that the run has trained so far. The release that began it may have chosen others."""
    with opened_state(folder, "pt") as (file, _):
        saved = set(file.keys())
    if not any(key.startswith("weight/transform.") for key in saved):
        model.drop_transform()
    for name, parameter in model.named_parameters():
        parameter.requires_grad_(f"weight/{name}" in saved)


def _fields_of(kind: type, stored: Mapping[str, Any]) -> dict[str, Any]:
    return {field.name: stored[field.name] for field in fields(kind) if field.name in stored}


def load_state(folder: Path, trainer: Trainer) -> Record:
    """Put the trainer where it was, and give what had been noted by then."""
    with opened_state(folder, "pt") as (file, header):
        with torch.no_grad():
            for name, parameter in _trained(trainer).items():
                if (saved := file.get_tensor(f"weight/{name}")).shape != parameter.shape:
                    message = f"the data now has other types. Start a new run from this one: --backbone {folder}"
                    raise NercrfError(message, str(folder))
                parameter.copy_(saved)
        state: dict[int, dict[str, torch.Tensor]] = {}
        for key in (key for key in file.keys() if key.startswith("optimizer/")):  # noqa: SIM118
            _, index, name = key.split("/")
            state.setdefault(int(index), {})[name] = file.get_tensor(key).clone()
    trainer.optimizer.load_state_dict({**trainer.optimizer.state_dict(), "state": state})
    stored = header["progress"]
    stored["epochs"] = list(map(Epoch.stored, stored["epochs"]))
    stored["epoch"] = len(stored["epochs"])
    trainer.resume(Progress(**_fields_of(Progress, stored)))
    if trainer.accelerator.scaler:
        trainer.accelerator.scaler.load_state_dict(stored["scaler"])
    notices.info("Resuming after step %d.", trainer.run.step)
    return Record(**_fields_of(Record, stored))
