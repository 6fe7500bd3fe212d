"""Raw text to entities with an engine that costs nothing, which is the limit that the host sets on a GPU.

python benchmarks/host_share.py MODEL CORPUS
"""

import sys
import time

import numpy as np

from nercrf import Tagger, read_corpus
from nercrf.text.pieces import SHAPES


class InstantEngine:
    """Calls each run of capitalised words an entity, so that there are about as many as in news."""

    batch_pieces, works_ahead, sees_padding, transitions = 16_384, False, False, None

    def __init__(self, real):
        self.labels, self.settings = ["O", "B-NAME", "I-NAME"], real.settings
        self.cutter, self.longest_row = real.cutter, real.longest_row
        self.scores = np.float32([[0, 4, 5] if shape == "capitalised" else [5, 0, 0] for shape in SHAPES])

    def emissions(self, batch):
        return self.scores.take(batch.shape_ids, 0)


def words_a_second(engine, texts):
    """Of processor time, and with no word in the cache at the start."""
    tagger = Tagger(engine, scheme="iob2")
    tagger.predict("Ada")
    began = time.process_time()
    words = sum(len(document.words) for document in tagger.stream(texts))
    return words / (time.process_time() - began)


if __name__ == "__main__":
    engine = InstantEngine(Tagger.load(sys.argv[1]).engine)
    sentences = [document.text.splitlines() for document in read_corpus(sys.argv[2]).documents]
    for name, texts in (
        ("articles", [" ".join(lines) for lines in sentences]),
        ("sentences", [line for lines in sentences for line in lines]),
    ):
        print(f"{name}: {words_a_second(engine, texts * 5):,.0f} words a second")
