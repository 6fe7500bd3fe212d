"""Stores what release 58d11a7 writes. Run in this folder, with that release's src on PYTHONPATH and one thread."""

import contextlib
import signal
from pathlib import Path
from unittest.mock import patch

from nercrf.training.loop import Loop

import nercrf

KEYS = {
    "model.backbone": "../release-1/backbone",
    "model.dropout": 0,
    "model.freeze_embeddings": False,
    "windows.size": 24,
    "training.epochs": 3,
    "training.min_steps": 0,
    "training.batch_pieces": 48,
    "training.backward_variance": 0,
    "training.precision": "fp32",
    "training.device": "cpu",
}
DATA = {"train": "../release-1/train.conll", "validation": "../release-1/dev.conll"}
take_step = Loop.take_step


def stop_in_the_second_epoch(loop, step, signals):
    return take_step(loop, step, [signal.SIGTERM] if loop.progress.step == loop.plan.epoch_ends[0] + 1 else [])


nercrf.train("default", **DATA, output="finished", overrides=KEYS)
Path("finished/report.html").unlink()
with patch.object(Loop, "take_step", stop_in_the_second_epoch):
    with contextlib.suppress(KeyboardInterrupt):
        nercrf.train("default", **DATA, output="stopped", overrides=KEYS)
    with contextlib.suppress(KeyboardInterrupt):
        nercrf.train("distil", **DATA, teacher="../release-1/export", output="stopped-student", overrides=KEYS)
