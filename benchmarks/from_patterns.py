"""A list of names, alone and with self-training: python benchmarks/from_patterns.py TRAIN TEST NAMES OUTPUT [SEED]...

The list has the NAMES most frequent names of each type in TRAIN, whose labels are not used otherwise.
"""

import json
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

from nercrf import read_corpus, score, train
from nercrf.core.memory import keep_freed_memory
from nercrf.corpus.patterns import read_patterns

keep_freed_memory()
text, test, size, output, *seeds = sys.argv[1:]
spans = [span for document in read_corpus(text).documents for span in document.entities]
patterns = Path(output, "names.jsonl")
patterns.parent.mkdir(parents=True, exist_ok=True)
with patterns.open("w") as file:
    for label in sorted({span.label for span in spans}):
        for name, _ in Counter(span.text for span in spans if span.label == label).most_common(int(size)):
            print(json.dumps({"label": label, "pattern": name}), file=file)
gold, matcher = read_corpus(test).documents, read_patterns(patterns)
listed = score(gold, [replace(document, entities=matcher.matched(document)[1]) for document in gold])
print(f"the list alone: F1 {100 * listed.f1:.2f}", flush=True)
for seed in map(int, seeds or "123"):
    options = {"output": Path(output, str(seed)), "overrides": {"seed": seed}, "resume": True}
    run = train("from-patterns", unlabelled=text, patterns=patterns, test=test, **options)
    print(f"seed {seed}: F1 {100 * run.test.f1:.2f}", flush=True)
