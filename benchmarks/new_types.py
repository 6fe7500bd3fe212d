"""Adding a type to a CoNLL-2003 model from data that labels only that type.

python benchmarks/new_types.py MODEL CONLL_FOLDER WNUT17_FOLDER OUTPUT

The new data is WNUT-17 with only `product` kept: tweets, whose people and places are therefore unmarked.
"""

import logging
import sys
from dataclasses import replace

from nercrf import evaluate, read_corpus, train
from nercrf.core.memory import keep_freed_memory

NEW_TYPE = "product"

logging.getLogger("nercrf").addHandler(logging.StreamHandler())
logging.getLogger("nercrf").setLevel(logging.INFO)
keep_freed_memory()
model, conll, wnut, output = sys.argv[1:]
splits = {
    name: [
        replace(document, entities=[span for span in document.entities if span.label == NEW_TYPE])
        for document in read_corpus(wnut, split=name).documents
    ]
    for name in ("train", "validation", "test")
}
result = train("add-types", **splits, output=output, overrides={"model.backbone": model}, overwrite=True)
print(f"{NEW_TYPE}: validation F1 {100 * result.validation.f1:.2f}, test F1 {100 * result.test.f1:.2f}")
for split in ("validation", "test"):
    before, after = (
        100 * evaluate(folder, conll, split=split, type_map={NEW_TYPE: "O"}).f1 for folder in (model, output)
    )
    print(f"old types, CoNLL-2003 {split}: F1 {before:.2f} before, {after:.2f} after", flush=True)
