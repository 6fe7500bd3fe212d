"""The CRF's share of a training step in `conll2003-distil`: python benchmarks/crf_share.py CONLL_FOLDER"""

import sys
import time
from itertools import islice
from pathlib import Path

import torch

from nercrf.core.memory import keep_freed_memory
from nercrf.core.tags import IGNORE
from nercrf.training.labels.splits import load_splits
from nercrf.training.labels.training_data import TrainingData
from nercrf.training.recipe_file import load_recipe
from nercrf.training.setup import build_accelerator, build_loop
from nercrf.training.stages import Stage

STEPS = 12

keep_freed_memory()
recipe = load_recipe("conll2003-distil", {"data.source": sys.argv[1]})
loop = build_loop(recipe, TrainingData(Stage(load_splits(recipe, {}), Path()), "cpu"), *build_accelerator(recipe, "."))
whole, crf_seconds = [], []
for step in islice(loop.plan.epoch(0), STEPS + 1):
    labels = torch.from_numpy(step.examples.batch(step.batches[0])[1].labels)
    emissions = torch.randn(*labels.shape, loop.model.crf.num_tags, requires_grad=True)
    began = time.perf_counter()
    loop.model.crf(emissions, labels, labels != IGNORE, reduction="sum").backward()
    crf_seconds.append(time.perf_counter() - began)
    loop.model.zero_grad()
    began = time.perf_counter()
    loop.take_step(step, [])
    loop.settle()
    whole.append(time.perf_counter() - began)
crf, total = (1000 * sum(times[1:]) / len(times[1:]) for times in (crf_seconds, whole))
print(f"CRF {crf:.2f} ms of a {total:.0f} ms step: {100 * crf / total:.3f}%")
