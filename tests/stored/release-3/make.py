"""How release 97cf0fe made this folder, from its own directory. It is never made again.

The run has no validation data and labels its own raw text. It is stopped in its second round.
"""

import signal
from contextlib import suppress

from nercrf.training.loop.stepping import Loop

from nercrf import train

take_step = Loop.take_step


def interrupted(loop, step, signals):
    take_step(loop, step, [signal.SIGINT] if loop.plan.reads_all else [])


Loop.take_step = interrupted
keys = {"model.backbone": "../release-1/backbone", "training.min_steps": 6, "windows.size": 64}
with suppress(KeyboardInterrupt):
    train(train="../release-1/train.conll", unlabelled="../release-1/texts.jsonl", output="stopped", overrides=keys)
