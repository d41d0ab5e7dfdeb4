"""Score a Spark DataFrame: python examples/on_spark.py"""

from datetime import date
from pathlib import Path

from pyspark.sql import SparkSession

import rulewright

spark = SparkSession.builder.getOrCreate()
table = spark.createDataFrame(
    [
        (41, 72000, True, date(2021, 6, 1), "good", "car"),
        (17, 90000, False, date(2024, 5, 2), "fair", "boat"),
    ],
    ["age", "income", "owns_house", "opened", "Credit Rating", "purpose"],
)
engine = rulewright.load(Path(__file__).with_name("loans.rules"))
rulewright.decide_partitions(engine, table).select("age", "predicted_approved", "rule").show()
