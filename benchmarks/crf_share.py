"""The CRF's share of a training step in `conll2003-distil`: python benchmarks/crf_share.py CONLL_FOLDER"""

import sys
import time
from itertools import islice

import torch
from own_trainer import seconds_for, trainer_for

from nercrf.core.memory import keep_freed_memory
from nercrf.core.tags import IGNORE
from nercrf.trainer.inputs import Loader

STEPS = 12

keep_freed_memory()
trainer = trainer_for("conll2003-distil", {"data.source": sys.argv[1]})
model = trainer.run.model
whole, crf_seconds = [], []
for step in islice(trainer.plan.epoch(0), STEPS + 1):
    labels = Loader(trainer.plan.shape, is_partial=False).load(step.examples, step.batches[0], 1).inputs().labels
    emissions = torch.randn(*labels.shape, model.crf.num_tags, requires_grad=True)
    began = time.perf_counter()
    model.crf(emissions, labels, labels != IGNORE, reduction="sum").backward()
    crf_seconds.append(time.perf_counter() - began)
    model.zero_grad()
    whole.append(seconds_for(trainer, [step]))
crf, total = (1000 * sum(times[1:]) / len(times[1:]) for times in (crf_seconds, whole))
print(f"CRF {crf:.2f} ms of a {total:.0f} ms step: {100 * crf / total:.3f}%")
