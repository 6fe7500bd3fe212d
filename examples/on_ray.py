"""Tag Parquet files into a folder with Ray Data: python examples/on_ray.py MODEL INPUT OUTPUT [GPUS_FOR_A_WORKER]"""

import os
import sys

import ray

from nercrf import BatchTagger

os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")  # Or Ray may report to its makers.


def tag_folder(tagger, source, output, gpus=0):
    rows = ray.data.read_parquet(str(source))
    # Ray sizes blocks by their bytes, and a few megabytes of text keep a core busy for minutes.
    block_rows = min(1000, 1 + rows.count() // int(8 * ray.cluster_resources()["CPU"]))
    tagged = rows.repartition(target_num_rows_per_block=block_rows).map_batches(
        lambda batch: tagger(batch),
        batch_format="pyarrow",
        batch_size=block_rows,
        num_cpus=1,
        num_gpus=gpus,
        max_calls=0,  # Or a worker with a GPU ends after each block, and the next loads the model again.
    )
    # If writing asked for a core too, Ray would fuse the two steps, and one worker would tag all of a file's rows.
    tagged.write_parquet(
        str(output), min_rows_per_file=100_000, mode=ray.data.SaveMode.ERROR, ray_remote_args={"num_cpus": 0}
    )


if __name__ == "__main__":
    model, source, output, *gpus = sys.argv[1:]
    tag_folder(BatchTagger(model, "text", errors="error"), source, output, *map(float, gpus))
