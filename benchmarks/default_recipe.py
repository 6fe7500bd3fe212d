"""`default` against Hugging Face's plain recipe, on the same backbone and in the same precision.

python benchmarks/default_recipe.py DATA_FOLDER OUTPUT
"""

import sys
from pathlib import Path

from hugging_face_peer import build_trainer

from nercrf import evaluate, read_corpus, train
from nercrf.core.memory import keep_freed_memory
from nercrf.model.precision import choose_device, choose_precision
from nercrf.training.recipe_file import load_recipe


def default_scores(folder, output):
    run = train("default", data=folder, output=output, resume=True)
    return run.validation.f1, run.test.f1


def plain_scores(folder, output):
    device = choose_device("auto")
    trainer = build_trainer(
        load_recipe("default").model.backbone, read_corpus(folder, split="train").documents,
        use_cpu=device.type == "cpu", bf16=choose_precision("auto", device) == "bf16",
    )  # fmt: skip
    trainer.train()
    trainer.save_model(output)
    # The example script decodes by argmax.
    return [evaluate(output, folder, split=split, constrained=False).f1 for split in ("validation", "test")]


if __name__ == "__main__":
    keep_freed_memory()
    for name, scores in (("default", default_scores), ("plain", plain_scores)):
        validation, test = scores(sys.argv[1], Path(sys.argv[2], name))
        print(f"{name}: validation F1 {100 * validation:.2f}, test F1 {100 * test:.2f}", flush=True)
