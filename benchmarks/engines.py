"""Ray and Spark against `Tagger.predict` on one core: OMP_NUM_THREADS=1 python benchmarks/engines.py MODEL CORPUS

Each engine first does a job with a tenth of the rows, which loads the model and gives the memory to compare with.
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import pyarrow
import pyarrow.parquet
from local_clusters import CLUSTERS

from nercrf import BatchTagger, Tagger, read_corpus

FILES = 2


def noting_memory(tagger):
    def tag(batch):
        tagged = tagger(batch)
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        return tagged.set_column(1, "megabytes", pyarrow.array([megabytes] * len(tagged), pyarrow.int64()))

    tag.schema = tagger.schema
    return tag


def main(model, corpus):
    documents, tagger = read_corpus(corpus).documents, Tagger.load(model)
    texts = [line for document in documents for line in document.text.splitlines()]
    tagger.predict(texts[:100])
    began = time.perf_counter()
    words = sum(len(document.words) for document in tagger.stream(texts))
    alone = words / (time.perf_counter() - began)
    print(f"predict: {alone:,.0f} words a second on {words:,} words", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        for name, rows in (("tenth", texts[::10]), ("all", texts)):
            Path(folder, name).mkdir()
            for part in range(FILES):
                table = pyarrow.table({"text": rows[part::FILES], "megabytes": [0] * len(rows[part::FILES])})
                pyarrow.parquet.write_table(table, Path(folder, name, f"{part}.parquet"))
        for engine, workers in ((engine, workers) for engine in CLUSTERS for workers in (1, 2)):
            with CLUSTERS[engine](workers) as tag_folder:
                peaks = []
                for name in ("tenth", "all"):
                    output, began = Path(folder, f"{engine}-{workers}-{name}"), time.perf_counter()
                    tag_folder(noting_memory(BatchTagger(model)), Path(folder, name), output)
                    speed = words / (time.perf_counter() - began) / workers
                    peaks.append(max(pyarrow.parquet.read_table(output)["megabytes"].to_pylist()))
            print(
                f"{engine}, {workers} workers: {speed:,.0f} words a second each, {speed / alone:.0%} of predict; "
                f"a worker's peak {peaks[0]} MB, and {peaks[1]} MB at ten times the rows",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
