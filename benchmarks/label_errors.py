"""How many of the top 100 of `audit` CoNLL++ corrected.

python benchmarks/label_errors.py MODEL eng.testb conllpp_test.txt
"""

import sys

from nercrf import audit, read_corpus
from nercrf.text.alignment import aligned

TOP = 100


def labels(path):
    return [spans for document in read_corpus(path).documents for *_, spans in aligned(document).by_sentence()]


model, original, corrected = sys.argv[1:]
pairs = enumerate(zip(labels(original), labels(corrected), strict=True))
changed = {index for index, (before, after) in pairs if before != after}
suspects = audit(model, original, top=sys.maxsize)
for name, ranked in (("audit", suspects), ("by loss alone", sorted(suspects, key=lambda suspect: -suspect.loss))):
    print(
        f"{name}: {sum(suspect.sentence in changed for suspect in ranked[:TOP])} of {TOP} among the "
        f"{len(changed)} corrected"
    )
