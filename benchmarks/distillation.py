"""What a teacher adds over labels alone: python benchmarks/distillation.py TEACHER FILE TEXT OUTPUT

Of every five documents in FILE, one is for validation, one for the test and three for training.
The teacher labels TEXT.
"""

import sys
from pathlib import Path

from nercrf import read_corpus, train
from nercrf.core.memory import keep_freed_memory

keep_freed_memory()
teacher, data, text, output = sys.argv[1:]
documents = read_corpus(data).documents
splits = {
    "train": [document for index, document in enumerate(documents) if index % 5 > 1],
    "validation": documents[0::5],
    "test": documents[1::5],
}
runs = {"labels": {"distil.weight": 0}, "distilled": {"distil.teacher": teacher, "data.unlabelled": text}}
for name, overrides in runs.items():
    run = train("distil", **splits, output=Path(output, name), overrides=overrides, resume=True)
    print(f"{name}: validation F1 {100 * run.validation.f1:.2f}, test F1 {100 * run.test.f1:.2f}", flush=True)
