"""Train from Python, evaluate, and tag: python examples/train_and_tag.py OUTPUT [BACKBONE]"""

import sys

from nercrf import Tagger, evaluate, train

overrides = {"model.backbone": sys.argv[2]} if len(sys.argv) > 2 else {}
result = train("demo", output=sys.argv[1], overrides=overrides)
print(f"F1: {100 * evaluate(result.output, 'demo').f1:.1f}")

tagger = Tagger.load(result.output)
for entity in tagger.predict("Ada Lovelace flew from London to Oslo.").entities:
    print(entity.start, entity.end, entity.text, entity.label, f"{entity.score:.2f}")
