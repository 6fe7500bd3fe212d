"""The Ray and Spark examples as they ship, on one Parquet file: python benchmarks/engines.py MODEL CORPUS [COPIES]

The peer is `Tagger.predict` on one core. Each example runs as a program, on all cores of this machine. A job of a few
rows shows what starting the engine and loading the model take.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"

import pyarrow
import pyarrow.parquet

from nercrf import Tagger, read_corpus

EXAMPLES = Path(__file__).parents[1] / "examples"
ON_THIS_MACHINE = {"SPARK_LOCAL_IP": "127.0.0.1", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_ADDRESS": "local"}
FEW_ROWS = 32


def seconds_for(engine, model, texts):
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "texts.parquet"), Path(folder, "tagged")
        pyarrow.parquet.write_table(pyarrow.table({"text": texts}), source)
        command = [sys.executable, EXAMPLES / f"on_{engine}.py", model, source, output]
        began = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True, env=os.environ | ON_THIS_MACHINE)
        seconds = time.perf_counter() - began
        if pyarrow.parquet.read_table(output)["entities"].drop_null().length() != len(texts):
            raise SystemExit(f"{engine} did not tag every row")
    return seconds


def main(model, corpus, copies="1"):
    texts = [line for document in read_corpus(corpus).documents for line in document.text.splitlines()]
    tagger, cores = Tagger.load(model), os.cpu_count()
    tagger.predict(texts[:100])
    began = time.perf_counter()
    words = sum(len(document.words) for document in tagger.stream(texts))
    alone = words / (time.perf_counter() - began)
    print(f"predict: {alone:,.0f} words a second on one core", flush=True)
    words *= int(copies)
    for engine in ("ray", "spark"):
        start, whole = (seconds_for(engine, model, rows) for rows in (texts[:FEW_ROWS], texts * int(copies)))
        in_all, once_started = (words / seconds / cores / alone for seconds in (whole, whole - start))
        print(f"{engine}: {words:,} words on {cores} cores in {whole:.0f} s, of which {start:.0f} s to start")
        print(f"  each core does {in_all:.2f} of predict, and {once_started:.2f} once started", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
