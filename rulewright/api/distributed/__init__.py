"""Partitioned tables: Dask, Spark, and directories of Parquet files. See docs/clusters.md."""
