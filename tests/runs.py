"""Looking into training runs."""

import signal
from pathlib import Path

from nercrf import Callback
from nercrf.training.labels.splits import load_splits
from nercrf.training.labels.training_data import TrainingData
from nercrf.training.recipe_file import load_recipe
from nercrf.training.setup import build_accelerator, set_up
from nercrf.training.stages import Stage


class Interrupt(Callback):
    """Presses Ctrl-C after the given steps, which it counts through all stages and resumed runs."""

    def __init__(self, *steps):
        self.steps, self.taken = steps, 0

    def after_steps(self, run):
        for _ in run.reports:
            self.taken += 1
            if self.taken in self.steps:
                signal.raise_signal(signal.SIGINT)


def trainer_for(keys, loss=None, **given):
    recipe = load_recipe("demo", keys)
    data = TrainingData(Stage.of(load_splits(recipe, given), Path()), "cpu")
    return set_up(data, *build_accelerator(recipe, "."), loss).trainer
