"""`default` against Hugging Face's plain recipe, on the same backbone.

python benchmarks/default_recipe.py DATA_FOLDER OUTPUT
"""

import sys
from pathlib import Path

from hugging_face_peer import build_trainer

from nercrf import evaluate, read_corpus, train
from nercrf.core.memory import keep_freed_memory
from nercrf.training.recipe_file import load_recipe

keep_freed_memory()
folder, output = sys.argv[1], Path(sys.argv[2])
ours = train("default", data=folder, output=output / "default", overwrite=True)
print(f"default: validation F1 {100 * ours.validation['f1']:.2f}, test F1 {100 * ours.test['f1']:.2f}", flush=True)
trainer = build_trainer(load_recipe("default").model.backbone, read_corpus(folder, split="train").documents)
trainer.train()
trainer.save_model(output / "plain")
# The example script decodes by argmax.
print(f"plain recipe: test F1 {100 * evaluate(output / 'plain', folder, constrained=False).f1:.2f}")
