"""Words a second in training, against Hugging Face's Trainer: python benchmarks/training_speed.py CONLL_FOLDER

Each trains the backbone of `conll2003-distil` for one pass over the same documents: on a GPU in bf16 if there is
one, and else in float32. Trainer's batches hold 32 sentences, which is about as many words as ours.
"""

import random
import sys
import time

import torch
from hugging_face_peer import build_trainer
from own_trainer import seconds_for, trainer_for

from nercrf import read_corpus
from nercrf.core.memory import keep_freed_memory
from nercrf.training.recipe_file import load_recipe

ON_GPU = torch.cuda.is_available()
DOCUMENTS = 900 if ON_GPU else 40
PEERS = {
    "Trainer": {},
    "Trainer, grouped by length": {"train_sampling_strategy": "group_by_length"},
    "Trainer, grouped by length, with pytorch-crf": {"train_sampling_strategy": "group_by_length", "with_crf": True},
}
OURS = {
    "nercrf": {},
    "nercrf, with exact gradients": {"training.backward_variance": 0},
    "nercrf, also training the embeddings and with attention dropout, as Trainer does": {
        "training.backward_variance": 0,
        "model.freeze_embeddings": False,
        "model.attention_dropout": None,
    },
}
if ON_GPU:
    OURS["nercrf, replayed as a CUDA graph"] = {"training.compile": "graph"}


def peer_seconds(documents, options):
    backbone = load_recipe("conll2003-distil").model.backbone
    trainer = build_trainer(
        backbone, documents, per_device_train_batch_size=32, num_train_epochs=1, bf16=ON_GPU, **options
    )
    began = time.perf_counter()
    trainer.train()
    return time.perf_counter() - began


def own_seconds(documents, overrides):
    keep_freed_memory()  # As `nercrf train` does. It cannot be undone, so the peers run first.
    keys = {"data.source": None, "training.precision": "bf16" if ON_GPU else "fp32", **overrides}
    trainer = trainer_for("conll2003-distil", keys, train=documents, validation=documents[:1])
    seconds_for(trainer, [next(trainer.plan.epoch(0))])  # It compiles the CRF's kernels, and captures a graph.
    return seconds_for(trainer, trainer.plan.epoch(0))


def main():
    documents = read_corpus(sys.argv[1], split="train").documents
    documents = random.Random(0).sample(documents, min(DOCUMENTS, len(documents)))
    words = sum(len(document.words) for document in documents)
    seconds = {name: peer_seconds(documents, options) for name, options in PEERS.items()}
    seconds |= {name: own_seconds(documents, overrides) for name, overrides in OURS.items()}
    print(f"{words} words\n\n| System | Words a second | Ratio |\n|---|---|---|")
    for name, timings in seconds.items():
        print(f"| {name} | {words / timings:.0f} | {seconds['Trainer, grouped by length'] / timings:.2f} |")


if __name__ == "__main__":
    main()
