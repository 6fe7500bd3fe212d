"""`conll2003-cpu` against the recipe of Hugging Face's NER script: python benchmarks/ner_script.py CONLL OUT [STEPS]

The script's recipe has the same backbone, 3 epochs of single sentences grouped by length, and an argmax. With STEPS,
it is timed for only so many, its minutes are worked out from those, and nothing else is run.
"""

import sys
import time

from hugging_face_peer import build_trainer

from nercrf import evaluate, read_corpus, train
from nercrf.core.memory import keep_freed_memory
from nercrf.training.recipe_file import load_recipe

folder, output, *limit = sys.argv[1:]
documents = read_corpus(folder, split="train").documents
backbone = load_recipe("conll2003-cpu").model.backbone
steps = int(limit[0]) if limit else -1
trainer = build_trainer(backbone, documents, train_sampling_strategy="group_by_length", max_steps=steps)
began = time.perf_counter()
trainer.train()
minutes = (time.perf_counter() - began) / 60
if limit:
    all_steps = 3 * len(trainer.get_train_dataloader())
    print(f"{minutes:.1f} minutes for {steps} steps, so {minutes * all_steps / steps:.0f} for all {all_steps}")
    sys.exit()
trainer.save_model(f"{output}/script")
f1 = evaluate(f"{output}/script", folder, constrained=False).f1
print(f"| Recipe | Test F1 | Minutes |\n|---|---|---|\n| the NER script | {100 * f1:.2f} | {minutes:.1f} |")

keep_freed_memory()  # As `nercrf train` does. It cannot be undone, so the peer runs first.
began = time.perf_counter()
result = train("conll2003-cpu", data=folder, output=f"{output}/ours", overwrite=True)
print(f"| conll2003-cpu | {100 * result.test.f1:.2f} | {(time.perf_counter() - began) / 60:.1f} |")
