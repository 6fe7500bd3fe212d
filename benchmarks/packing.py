"""Packed steps against batches by length: python benchmarks/packing.py CONLL_FOLDER [RECIPE] [STEPS]

Shapes and padding are counted over the whole run. The first steps of each kind are timed in turn.
"""

import sys

from own_trainer import seconds_for, trainer_for

from nercrf.core.memory import keep_freed_memory
from nercrf.trainer.inputs import Shape
from nercrf.trainer.packing import windows_in

KINDS = {
    "by length": {"training.pack": False},
    "packed": {"training.pack": True},
    "packed, with exact gradients": {"training.pack": True, "training.backward_variance": 0},
}


def shapes_and_fill(plan):
    shapes, pieces, room = set(), 0, 0
    for epoch in range(len(plan.epoch_ends)):
        for examples, (batch,) in plan.epoch(epoch):
            shape = plan.shape.holding(Shape.of(examples, batch))
            shapes.add(shape)
            pieces += sum(window.size + examples.encoder.specials for window in windows_in(batch))
            room += shape.rows * shape.length
    return len(shapes), pieces / room


keep_freed_memory()
recipe = sys.argv[2] if len(sys.argv) > 2 else "conll2003-cpu"
count = int(sys.argv[3]) if len(sys.argv) > 3 else 40
trainers = {name: trainer_for(recipe, {"data.source": sys.argv[1]} | keys) for name, keys in KINDS.items()}
steps = {name: list(trainer.plan.epoch(0))[: count + 1] for name, trainer in trainers.items()}
seconds = {name: [] for name in KINDS}
for turn in zip(*steps.values(), strict=False):
    for name, step in zip(KINDS, turn, strict=True):
        seconds[name].append(seconds_for(trainers[name], [step]))
print("| Batches | Shapes | Real pieces | Words a second |\n|---|---|---|---|")
for name, trainer in trainers.items():
    shapes, fill = shapes_and_fill(trainer.plan)
    timed = slice(1, len(seconds[name]))  # The first step compiles the CRF's kernels.
    words = sum(step.words for step in steps[name][timed])
    print(f"| {name} | {shapes} | {fill:.1%} | {words / sum(seconds[name][timed]):.0f} |")
