"""Reading at one and at ten times CoNLL-2003: python benchmarks/reading.py eng.train"""

import resource
import sys
import tempfile
import time
from pathlib import Path

from nercrf import read_corpus

text, baseline = Path(sys.argv[1]).read_text(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
with tempfile.TemporaryDirectory() as folder:
    for copies in (1, 10):
        with (path := Path(folder, "corpus.conll")).open("w") as file:
            file.writelines([text + "\n"] * copies)
        began = time.perf_counter()
        words = sum(len(document.words) for document in read_corpus(path).documents)
        megabytes = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - baseline) / 1024
        print(f"{copies}x: {words} words, {time.perf_counter() - began:.1f} s, {megabytes:.0f} MB")
