"""A class-weighted loss and a callback: python examples/own_loss.py OUTPUT [BACKBONE]"""

import sys

import torch

from nercrf import Callback, train

RARE_TYPE, WEIGHT = "MISC", 3.0


def class_weighted(batch):
    """The CRF's loss, and beside it a cross-entropy in which the rare type's words count more."""
    word_losses = torch.nn.functional.cross_entropy(batch.emissions.transpose(1, 2), batch.labels, reduction="none")
    weights = torch.ones_like(word_losses)
    for number, tag in enumerate(batch.tags):
        if tag.endswith(f"-{RARE_TYPE}"):
            weights = weights.masked_fill(batch.labels == number, WEIGHT)
    return batch.losses + (weights * word_losses).sum(1)


class StopWhenGood(Callback):
    def after_steps(self, run):
        run.log({"largest transition": run.model.crf.transitions.detach().abs().max()})

    def after_epoch(self, run):
        recall = run.validation.per_type[RARE_TYPE].recall
        print(f"epoch {run.epoch}: recall of {RARE_TYPE} {recall:.2f}")
        if recall > 0.9:
            run.stop()


overrides = {"training.schedule": "cosine", "training.layer_decay": 0.9, "training.keep_by": f"{RARE_TYPE}.recall"}
if len(sys.argv) > 2:
    overrides["model.backbone"] = sys.argv[2]
result = train("demo", output=sys.argv[1], overrides=overrides, loss=class_weighted, callbacks=[StopWhenGood()])
print(result)
