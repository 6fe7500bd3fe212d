"""Running a model inside other libraries: Ray, Spark, pandas, datasets, spaCy and transformers."""
