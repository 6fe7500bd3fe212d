"""Tag a folder of Parquet files into another with Ray Data: python examples/on_ray.py MODEL INPUT OUTPUT"""

import sys

import ray

from nercrf import BatchTagger


def tag_folder(tagger, source, output):
    rows = ray.data.read_parquet(str(source))
    # Each task gets one core. For a GPU, add num_gpus=1.
    rows.map_batches(lambda batch: tagger(batch), batch_format="pyarrow", batch_size=1000, num_cpus=1).write_parquet(
        str(output), mode=ray.data.SaveMode.ERROR
    )


if __name__ == "__main__":
    model, source, output = sys.argv[1:]
    tag_folder(BatchTagger(model, "text", errors="error"), source, output)
