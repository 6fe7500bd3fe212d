"""A recipe's trainer, for the benchmarks that time its steps."""

import time
from pathlib import Path

from nercrf.training.labels.splits import load_splits
from nercrf.training.labels.training_data import TrainingData
from nercrf.training.recipe_file import load_recipe
from nercrf.training.setup import build_accelerator, set_up
from nercrf.training.stages import Stage


def trainer_for(recipe, overrides, **given):
    recipe = load_recipe(recipe, overrides)
    data = TrainingData(Stage.of(load_splits(recipe, given), Path()), "cpu")
    return set_up(data, *build_accelerator(recipe, ".")).trainer


def seconds_for(trainer, steps):
    began = time.perf_counter()
    for step in steps:
        trainer.take_step(step)
    trainer.read_results()
    return time.perf_counter() - began
