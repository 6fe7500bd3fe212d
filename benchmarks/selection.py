"""Labelling what `select` chooses, against random choice: python benchmarks/selection.py CONLL OUTPUT [SEED]...

The pool is CoNLL-2003's training sentences. After a random start, each round adds the model's choice, with true labels.
"""

import random
import sys
from itertools import accumulate
from pathlib import Path

from nercrf import Tagger, read_corpus, select, train
from nercrf.core.memory import keep_freed_memory
from nercrf.text.segment import sentence_documents

RANDOM_WORDS, SHARES = 16_000, (0.2, 0.4, 0.6)
SETTINGS = {"distil.weight": 0, "training.epochs": 1, "training.min_steps": 300, "training.batch_pieces": 256}


def sentences(split):
    return [part for document in read_corpus(folder, split=split).documents for part in sentence_documents(document)]


def first_words(documents, words):
    return [
        document
        for document, total in zip(documents, accumulate(len(document.words) for document in documents), strict=True)
        if total <= words
    ]


def trained(name, documents, seed):
    """With one epoch there is nothing to choose, so a little validation data will do."""
    options = {"output": Path(output, f"{name}-{seed}"), "overrides": SETTINGS | {"seed": seed}, "overwrite": True}
    run = train("distil", train=documents, validation=validation[::20], test=test, **options)
    print(f"seed {seed}, {name}: F1 {100 * run.test.f1:.2f}", flush=True)
    return run


keep_freed_memory()
folder, output, *seeds = sys.argv[1:]
pool, validation, test = map(sentences, ("train", "validation", "test"))
budget = min(RANDOM_WORDS, sum(len(document.words) for document in pool))
start, *rounds = (round(share * budget) for share in SHARES)
for seed in map(int, seeds or "123"):
    shuffled = random.Random(seed).sample(pool, len(pool))
    trained(f"random-{budget}", first_words(shuffled, budget), seed)
    labelled = first_words(shuffled, start)
    run = trained(f"random-{start}", labelled, seed)
    for words in rounds:
        chosen = select(Tagger.load(run.output), shuffled, words // 3, exclude=labelled)
        labelled = first_words([*labelled, *(shuffled[document.fields["id"] - 1] for document in chosen)], words)
        run = trained(f"selected-{words}", labelled, seed)
