"""What 100,000 names add to tagging: python benchmarks/pattern_speed.py MODEL eng.testb

The names are the corpus's own, and random pairs of its words, so that many words start one.
"""

import json
import random
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from nercrf import Tagger, read_corpus
from nercrf.corpus.patterns import read_patterns

NAMES = 100_000


def timed(task, *arguments):
    began = time.perf_counter()
    return task(*arguments), time.perf_counter() - began


def decoding(lattices):
    return timed(tagger.decoder.decode_all, lattices)[1]


tagger, documents, generator = Tagger.load(sys.argv[1]), read_corpus(sys.argv[2]).documents, random.Random(0)
words = sorted({word for document in documents for word in document.word_texts})
names = sorted({span.text for document in documents for span in document.entities})
names += [" ".join(generator.sample(words, 2)) for _ in range(NAMES - len(names))]
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "names.jsonl")
    path.write_text("".join(json.dumps({"label": "ORG", "pattern": name}) + "\n" for name in names))
    patterns, loading = timed(read_patterns, path)
tagger.predict("Ada left.")
lattices, backbone = timed(list, tagger.lattices(document.text for document in documents))
tagging = backbone + (free := decoding(lattices))
held, matching = timed(list, (replace(lattice, matches=patterns.matched(lattice.document)[1]) for lattice in lattices))
matching += decoding(held) - free
print(f"tagging {tagging:.2f} s; matching {matching:.2f} s ({matching / tagging:.1%}); loading {loading:.2f} s")
