"""Tag a folder of Parquet files into another with Ray Data: python examples/on_ray.py MODEL INPUT OUTPUT"""

import sys

import ray

from nercrf import BatchTagger


def tag_folder(tagger, source, output):
    # Ray sizes blocks by their bytes, and a few megabytes of text keep a core busy for minutes.
    rows = ray.data.read_parquet(str(source)).repartition(target_num_rows_per_block=250)
    # Each task gets one core. For a GPU, add num_gpus=1.
    tagged = rows.map_batches(lambda batch: tagger(batch), batch_format="pyarrow", batch_size=None, num_cpus=1)
    tagged.write_parquet(str(output), min_rows_per_file=100_000, mode=ray.data.SaveMode.ERROR)


if __name__ == "__main__":
    model, source, output = sys.argv[1:]
    tag_folder(BatchTagger(model, "text", errors="error"), source, output)
