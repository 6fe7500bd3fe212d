"""What a model keeps and gains when it is trained on with 200 sentences of another corpus.

python benchmarks/retraining.py MODEL CONLL_FOLDER NEW_DEV NEW_TEST OUTPUT [KEY=VALUE ...]
"""

import random
import sys
from pathlib import Path

import yaml

from nercrf import evaluate, read_corpus, train
from nercrf.text.segment import sentence_documents

model, conll, new_dev, new_test, output, *settings = sys.argv[1:]
keys = {key: yaml.safe_load(value) for key, value in (setting.split("=", 1) for setting in settings)}
sentences = [sentence for document in read_corpus(new_dev).documents for sentence in sentence_documents(document)]
labelled = random.Random(0).sample(sentences, min(200, len(sentences)))
run = train(train=labelled, output=Path(output, "retrained"), overrides={"model.backbone": model} | keys)


def figures(tagger):
    old = evaluate(tagger, conll)
    by_type = {f"old corpus, {label}": row.f1 for label, row in old.per_type.items()}
    return by_type | {"old corpus": old.f1, "new corpus": evaluate(tagger, new_test).f1}


before = figures(model)
after = figures(run.output)
for name in before:
    print(f"{name}: F1 {100 * before[name]:.2f}, then {100 * after[name]:.2f}")
