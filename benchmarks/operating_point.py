"""Whether thresholds hold on other documents, and how often the gate alarms for nothing.

python benchmarks/operating_point.py MODEL OTHER_MODEL TEST_FILE OUTPUT [SWAPS]
"""

import random
import sys
from pathlib import Path

from nercrf import Tagger, calibrate, evaluate, read_corpus
from nercrf.evaluation.compare import worse_in
from nercrf.evaluation.evaluate import predicted_pairs

model, other, test, output = sys.argv[1:5]
swaps = int(sys.argv[5]) if len(sys.argv) > 5 else 400
generator = random.Random(0)
documents = read_corpus(test).documents

shuffled = generator.sample(documents, len(documents))
calibrated = calibrate(model, shuffled[::2], Path(output, "calibrated"), want_precision=0.95)
for label, row in evaluate(calibrated.output, shuffled[1::2]).per_type.items():
    print(f"{label}: precision {row.precision:.3f} and recall {row.recall:.3f} on the other half")
print(*calibrated.point.caveats(calibrated.wish), sep="\n")

taggers = [Tagger.load(model), Tagger.load(other)]
answers = list(zip(*(predicted_pairs(tagger, documents, None) for tagger in taggers), strict=True))
types = sorted({*taggers[0].types, *(span.label for document in documents for span in document.entities)})
alarms = 0
for _ in range(swaps):
    old, new = zip(*(generator.sample(both, 2) for both in answers), strict=True)
    alarms += bool(worse_in(old, new, types))
print(f"false alarms: {alarms} of {swaps}")
