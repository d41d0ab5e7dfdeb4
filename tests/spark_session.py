"""One local Spark session per test run, because a JVM starts slowly. conftest.py registers it."""

import os
import shutil
import sys
import tempfile
from functools import cache

import pytest

JAVA_OPTIONS = [
    "-XX:TieredStopAtLevel=1",  # The optimizing JIT tier costs more than it saves in a short run.
    "-XX:+UseSerialGC",
    "-Xms1g",  # These two avoid the full garbage collections that precede each resize.
    "-XX:MetaspaceSize=256m",
]


@pytest.fixture(scope="session")
def spark():
    pytest.importorskip("pyspark")
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        pytest.skip("Spark needs Java 17 or later")
    return _create_session()[0]


@cache  # pytest defines a separate fixture for each module that imports `spark`.
def _create_session():
    """Return the session and its temporary directory; both live until this process exits."""
    from pyspark.sql import SparkSession

    directory = tempfile.TemporaryDirectory(prefix="spark-", ignore_cleanup_errors=True)
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraJavaOptions": " ".join(JAVA_OPTIONS),
        "spark.local.dir": directory.name,
        "spark.log.level": "ERROR",
        # Isolation loads each generated class through an RPC to the driver.
        "spark.sql.artifact.isolation.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": directory.name,
        "spark.sql.ui.explainMode": "simple",  # Each query's plan is formatted for the UI.
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    return SparkSession.builder.master("local[2]").config(map=settings).getOrCreate(), directory
