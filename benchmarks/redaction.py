"""A threshold set on validation data, tried on test data: python benchmarks/redaction.py MODEL DIR TYPES RECALL"""

import sys

from nercrf import Tagger, read_corpus
from nercrf.redaction.leaks import Trial
from nercrf.redaction.redactor import DEFAULT_MIN_SCORE

model, folder, types, recall = sys.argv[1:]
tagger = Tagger.load(model)
trials = {split: Trial(tagger, read_corpus(folder, split=split).documents, types) for split in ("validation", "test")}
for min_score in (trials["validation"].assuring(float(recall)).min_score, DEFAULT_MIN_SCORE):
    for split, trial in trials.items():
        found = trial.at(min_score)
        print(f"At {min_score}, {split}: {found.recall:.2%} of the names' words, {found.other_text:.2%} of other words")
