"""`train default --train FILE` against Hugging Face's plain recipe with distilroberta-base and as many steps.

python benchmarks/default_recipe.py TRAIN_FILE TEST_FILE OUTPUT [SEED]
"""

import sys
import time
from pathlib import Path

from hugging_face_peer import build_trainer

from nercrf import evaluate, read_corpus, train
from nercrf.core.memory import keep_freed_memory
from nercrf.model.precision import choose_device, choose_precision


def plain_f1(labels, test, output, steps, seed):
    device = choose_device("auto")
    trainer = build_trainer(
        "distilbert/distilroberta-base", read_corpus(labels).documents, max_steps=steps, data_seed=seed,
        use_cpu=device.type == "cpu", bf16=choose_precision("auto", device) == "bf16",
    )  # fmt: skip
    trainer.train()
    trainer.save_model(output)
    # The example script decodes by argmax.
    return evaluate(output, test, constrained=False).f1


def main(labels, test, output, seed="1"):
    keep_freed_memory()
    began = time.perf_counter()
    run = train(train=labels, test=test, output=Path(output, "default"), overrides={"seed": int(seed)}, resume=True)
    minutes, steps = (time.perf_counter() - began) / 60, run.loss_curve[-1][0]
    low, high = run.estimated_f1.interval
    print(
        f"default: test F1 {100 * run.test.f1:.2f}, calibration error {run.test.calibration.ece:.3f}, {steps} steps, "
        f"{minutes:.1f} min; estimated {100 * run.estimated_f1.f1:.1f} ({100 * low:.1f} to {100 * high:.1f}), "
        f"which {'holds' if low <= run.test.f1 <= high else 'misses'} it",
        flush=True,
    )
    print(f"plain: test F1 {100 * plain_f1(labels, test, Path(output, 'plain'), steps, int(seed)):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
