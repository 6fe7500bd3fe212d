"""What the CRF, the constraints and document windows each give: python benchmarks/ablation.py CONLL_FOLDER OUTPUT

It trains `conll2003-small` twelve times. Run it again after an interruption, and it goes on where it stopped.
"""

import sys
from pathlib import Path

from nercrf import evaluate, train_seeds
from nercrf.core.memory import keep_freed_memory
from nercrf.training.seeds import Spread

SEEDS = [1, 2, 3]
CONTEXTS = ["sentence", "document"]


def cell(spread):
    return f"{100 * spread.mean:.2f} ± {100 * spread.deviation:.2f}"


def column(folder, output, context):
    softmax, crf = (
        train_seeds(
            "conll2003-small", SEEDS, data=folder, output=output / f"{head}-{context}", resume=True,
            overrides={"model.head": head, "windows.context": context},
        )
        for head in ("softmax", "crf")
    )  # fmt: skip
    # A softmax head's loss has no constraints, so one model serves both ways of decoding.
    argmax = Spread.of([evaluate(run.output, folder, constrained=False).f1 for run in softmax.runs.values()])
    return {"softmax": argmax, "softmax, constrained decoding": softmax.test, "CRF": crf.test}


keep_freed_memory()
sentences, documents = (column(sys.argv[1], Path(sys.argv[2]), context) for context in CONTEXTS)
print("| Head | Single sentences | Document windows |\n|---|---|---|")
for head in sentences:
    print(f"| {head} | {cell(sentences[head])} | {cell(documents[head])} |")
