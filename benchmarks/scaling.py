"""Time and peak memory of whole commands as their input grows: python benchmarks/scaling.py MODEL CONLL_FOLDER"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from nercrf import read_corpus


def report(name, *arguments):
    began = time.perf_counter()
    command = [sys.executable, "-m", "nercrf", *map(str, arguments)]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    print(f"{name}: {time.perf_counter() - began:.1f} s, {usage.ru_maxrss / 1024:.0f} MB", flush=True)


def main():
    model, conll = sys.argv[1], Path(sys.argv[2])
    text = "\n\n".join(document.text for document in read_corpus(conll, split="train").documents)
    with tempfile.TemporaryDirectory() as scratch:
        path, small = Path(scratch, "input.txt"), Path(scratch, "validation.txt")
        for megabytes in (0.5, 5):
            path.write_text((text * 5)[: int(megabytes * 1e6)])
            report(
                f"one text of {megabytes} MB", "predict", model, "--input", path, "--text-unit=file", "--format=jsonl"
            )
        small.write_text("Ada B-PER\nleft O\n")
        for copies in (1, 10):
            path.write_text(((conll / "eng.train").read_text() + "\n") * copies)
            report(
                f"training up to the first step on {copies} times CoNLL-2003",
                *("train", "conll2003-small", "--train", path, "--validation", small),
                *("--output", Path(scratch, "run"), "--overwrite", "--set", "training.max_steps=1"),
            )


if __name__ == "__main__":
    main()
