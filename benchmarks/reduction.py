"""Measure the accuracy change and the drop rates of reduce="auto" on a benchmark suite.

python benchmarks/reduction.py DIRECTORY --method cart
"""

import argparse

import numpy as np
import pandas as pd
from accuracy import score_fold
from suite import read_suite

from rulewright.api.train.job import TrainingJob
from rulewright.induce.pipeline import reduce_dataset

MIN_WIDE_COLUMNS = 30
NOISE_LEVELS = {"numeric": [None] * 3, "few levels": [2, 3, 5], "many levels": [12, 25, 50]}


def find_dropped_columns(data, frame, categorical=()):
    """Return the names of the dropped columns, and of all input columns."""
    job = TrainingJob.from_options(
        frame, data.target, method="cart", categorical=[*data.categorical, *categorical]
    )
    table = job.config.encode_dataset(job.prepared_data.dataset)
    dropped = {dropped.column for dropped in reduce_dataset(table, job.config)[1]}
    return dropped, {column.name for column in table.columns}


def measure_noise_drop_rates(data, train, rng):
    """Add all noise columns to `train`, and return the dropped fraction of each kind."""
    noise_names = {
        kind: [f"{kind} {n}" for n in range(len(NOISE_LEVELS[kind]))] for kind in NOISE_LEVELS
    }
    columns = {
        name: rng.integers(levels, size=len(train)) if levels else rng.standard_normal(len(train))
        for kind in NOISE_LEVELS
        for name, levels in zip(noise_names[kind], NOISE_LEVELS[kind], strict=True)
    }
    categorical = noise_names["few levels"] + noise_names["many levels"]
    dropped, _ = find_dropped_columns(data, train.assign(**columns), categorical)
    return {
        kind: np.mean([name in dropped for name in names]) for kind, names in noise_names.items()
    }


def measure_fold(data, train, test, method, rng):
    dropped, all_columns = find_dropped_columns(data, train)
    metrics = {
        "dropped": len(dropped) / len(all_columns),
        **measure_noise_drop_rates(data, train, rng),
    }
    for reduce in ("none", "auto"):
        if reduce == "none" or dropped:  # Otherwise both compiles are identical.
            scores, _ = score_fold(data, train, test, {"method": method, "reduce": reduce})
        metrics[reduce] = scores["r2" if data.is_regression else "accuracy"]
    return metrics


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory")
    parser.add_argument("--method", default="list")
    parser.add_argument("--only", nargs="*", metavar="SET")
    args = parser.parse_args()
    rng, rows = np.random.default_rng(0), {}
    for data in read_suite(args.directory, args.only):
        folds = [measure_fold(data, *split, args.method, rng) for split in data.splits()]
        metadata = {"regression": data.is_regression, "columns": data.frame.shape[1] - 1}
        rows[data.name] = metadata | (100 * pd.DataFrame(folds).mean()).to_dict()
    results = pd.DataFrame.from_dict(rows, orient="index").eval("change = auto - none")
    print(results.to_string(float_format="{:.2f}".format), end="\n\n")
    for label, value in {
        "Change in accuracy, points (target: -0.2 or more)": results.change[
            ~results.regression
        ].mean(),
        "Change in R2, points": results.change[results.regression].mean(),
        **{f"Noise dropped, {kind}, % (target: 90)": results[kind].mean() for kind in NOISE_LEVELS},
        f"Dropped of {MIN_WIDE_COLUMNS} or more columns, % (target: 25)": results.dropped[
            results["columns"] >= MIN_WIDE_COLUMNS
        ].mean(),
    }.items():
        print(f"{label:<52}{value:6.2f}")


if __name__ == "__main__":
    main()
