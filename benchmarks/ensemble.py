"""Three seeds as one model, and one model that they teach.

python benchmarks/ensemble.py TRAIN DEV TEST OUTPUT [KEY=VALUE ...]

The teacher's raw text is that of DEV, whose labels are not read.
"""

import sys
from pathlib import Path

import yaml

from nercrf import read_corpus, train, train_seeds

labelled, dev, test, output, *settings = sys.argv[1:]
keys = {key: yaml.safe_load(value) for key, value in (setting.split("=", 1) for setting in settings)}
seeds = train_seeds("default", [1, 2, 3], train=labelled, test=test, output=Path(output, "three"), overrides=keys)
print(f"mean of the seeds: test F1 {100 * seeds.test.mean:.2f}")
print(f"together: test F1 {100 * seeds.ensemble.test.f1:.2f}", flush=True)

raw = Path(output, "raw.txt")
raw.write_text("".join(f"{document.text}\n" for document in read_corpus(dev).documents), encoding="utf-8")
taught = train(
    train=labelled, test=test, teacher=seeds.output, unlabelled=raw, output=Path(output, "taught"), overrides=keys
)
print(f"taught: test F1 {100 * taught.test.f1:.2f}")
