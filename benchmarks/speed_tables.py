"""Reading and typing tables, and `predict` on a file, against what pandas alone would cost."""

import tempfile
from contextlib import suppress
from pathlib import Path

import pandas as pd
from common import generate_table, print_comparison, time_pair

import rulewright
from rulewright.api.train.job import TrainingJob
from rulewright.cli import main

ROW_COUNT = 1_000_000


def run_predict(*arguments):
    with suppress(SystemExit):
        main(["predict", *map(str, arguments)])


if __name__ == "__main__":
    frame = generate_table(ROW_COUNT).round(4)
    seconds = time_pair(lambda: TrainingJob.from_options(frame, "y"), frame.copy)
    print_comparison(f"Type a DataFrame, {ROW_COUNT:,} x 20", "one copy", seconds, 1)
    with tempfile.TemporaryDirectory() as directory:
        data, rules, output = (Path(directory, name) for name in ("in.csv", "r.rules", "out.csv"))
        frame.to_csv(data, index=False)
        seconds = time_pair(
            lambda: TrainingJob.from_options(data, "y"), lambda: pd.read_csv(data, dtype=str), 2
        )
        print_comparison(f"Read and type a CSV, {ROW_COUNT:,} x 20", "pandas, text", seconds, 1)
        rulewright.compile(frame[:20_000], "y", method="cart", max_rules=30).save(rules)
        seconds = time_pair(
            lambda: run_predict(rules, data, "-o", output),
            lambda: pd.read_csv(data).to_csv(output, index=False),
            1,
        )
        print_comparison(f"predict from CSV to CSV, {ROW_COUNT:,} x 20", "pandas, copy", seconds, 1)
