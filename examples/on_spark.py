"""Tag Parquet files into a folder with PySpark: python examples/on_spark.py MODEL INPUT OUTPUT"""

import os
import sys

from pyspark.sql import SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from nercrf import BatchTagger


def tag_folder(tagger, source, output):
    spark = SparkSession.builder.getOrCreate()
    rows = spark.read.parquet(str(source))
    schema = from_arrow_schema(tagger.schema(to_arrow_schema(rows.schema)))
    # Spark gives a row group to one task, and most Parquet files have only one.
    shares = rows.repartition(max(2 * spark.sparkContext.defaultParallelism, rows.rdd.getNumPartitions()))
    shares.mapInArrow(lambda batches: map(tagger, batches), schema).write.parquet(str(output))


if __name__ == "__main__":
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    model, source, output = sys.argv[1:]
    tag_folder(BatchTagger(model, "text", errors="error"), source, output)
