"""Training on a random fifth of CoNLL-2003's entities.

python benchmarks/partial_labels.py CONLL_FOLDER OUTPUT [RUN]...
"""

import logging
import random
import sys
from dataclasses import replace
from pathlib import Path

from nercrf import read_corpus, train
from nercrf.core.memory import keep_freed_memory

KEPT = 0.2

logging.getLogger("nercrf").addHandler(logging.StreamHandler())
logging.getLogger("nercrf").setLevel(logging.INFO)
keep_freed_memory()
folder, output, *chosen = sys.argv[1:]
full, generator = read_corpus(folder, split="train").documents, random.Random(0)
thinned = [
    replace(document, entities=[span for span in document.entities if generator.random() < KEPT]) for document in full
]
runs = {"marginal": (thinned, {"partial.mentions": "some"}), "full": (full, {}), "rest-as-O": (thinned, {})}
for name in chosen or runs:
    documents, overrides = runs[name]
    result = train(
        "conll2003-small",
        train=documents,
        validation=folder,
        test=folder,
        output=Path(output, name),
        overrides=overrides,
        overwrite=True,
    )
    print(
        f"{name}: validation F1 {100 * result.validation.f1:.2f}, test F1 {100 * result.test.f1:.2f}",
        flush=True,
    )
