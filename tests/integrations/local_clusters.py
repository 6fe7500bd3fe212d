"""Ray and Spark on this machine's loopback address, with a core for each worker."""

import importlib
import os
import sys
from contextlib import contextmanager


@contextmanager
def ray_cluster(workers):
    os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    example = importlib.import_module("on_ray")
    # Ray takes the GPU on trust, which is enough to show how it treats a worker that has one.
    example.ray.init("local", num_cpus=workers, num_gpus=1, include_dashboard=False, object_store_memory=500_000_000)
    try:
        yield example.tag_folder
    finally:
        example.ray.shutdown()


@contextmanager
def spark_cluster(workers):
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    example = importlib.import_module("on_spark")
    # A task may fail up to four times, as on a real cluster.
    builder = example.SparkSession.builder.master(f"local[{workers},4]")
    with builder.config(map={"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}).getOrCreate():
        yield example.tag_folder


CLUSTERS = {"ray": ray_cluster, "spark": spark_cluster}
