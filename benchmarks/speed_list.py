"""The default compile against C5.0's rules on large tables, and against boosting on a suite.

    python benchmarks/speed_list.py SUITE_DIRECTORY [RSCRIPT]

RSCRIPT is an `Rscript` that has the C50 package. One thread each.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import generate_table, print_comparison, time_pair
from sklearn.ensemble import HistGradientBoostingClassifier
from suite import read_suite
from threadpoolctl import threadpool_limits

import rulewright

C50_SCRIPT = """
library(C50)
train <- read.csv("train.csv"); test <- read.csv("test.csv")
seconds <- system.time(model <- C5.0(train[-21], factor(train$y), rules = TRUE))[["elapsed"]]
cat(seconds, mean(predict(model, test) == test$y), model$size)
"""


def run_c50(rscript, train, test):
    with tempfile.TemporaryDirectory() as directory:
        train.to_csv(Path(directory, "train.csv"), index=False)
        test.to_csv(Path(directory, "test.csv"), index=False)
        process = subprocess.run(
            [rscript, "-e", C50_SCRIPT], cwd=directory, check=True, capture_output=True
        )
    return map(float, process.stdout.split())


def benchmark_large_tables(rscript):
    test = generate_table(100_000, seed=1)
    peer_seconds, peer_accuracy, peer_rules = run_c50(rscript, generate_table(100_000), test)
    print(f"C5.0 on 100,000 rows: accuracy {peer_accuracy:.4f}, {peer_rules:g} rules")
    rulewright.compile(generate_table(500), "y")
    for row_count, target in ((100_000, 10), (1_000_000, 1)):
        train, start = generate_table(row_count), time.perf_counter()
        engine = rulewright.compile(train, "y")
        seconds = time.perf_counter() - start
        print_comparison(
            f"list, {row_count:,} x 20", "C5.0, 100,000", (seconds, peer_seconds), target
        )
        accuracy = (engine.predict_batch(test) == test["y"]).mean()
        print(f"  accuracy {accuracy:.4f}, {engine.ruleset.size.rules} rules")


def time_dataset(dataset):
    train, _ = next(dataset.splits())
    inputs = train.drop(columns=dataset.target).dropna(
        axis=1, how="all"
    )  # Boosting fails on those.
    inputs = inputs.astype({name: "category" for name in dataset.categorical if name in inputs})
    return time_pair(
        lambda: rulewright.compile(train, dataset.target, categorical=dataset.categorical),
        lambda: HistGradientBoostingClassifier().fit(inputs, train[dataset.target]),
        rounds=1,
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        times = [
            time_dataset(dataset)
            for dataset in read_suite(sys.argv[1])
            if not dataset.is_regression
        ]
        medians = [statistics.median(seconds) for seconds in zip(*times, strict=True)]
        print_comparison("list, median over the suite", "boosting", medians, 1 / 5)
        benchmark_large_tables(sys.argv[2] if len(sys.argv) > 2 else "Rscript")
