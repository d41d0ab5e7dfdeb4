"""Cold-start time: loading rules and deciding, and compiling a small CSV file."""

import subprocess
import sys
import tempfile
import time
from os import environ
from pathlib import Path

from common import format_duration, generate_table, print_comparison, time_pair

import rulewright

DECIDE_SCRIPT = """
from rulewright.runtime import load
load("model.rules").decide({f"x{n}": 0.5 for n in range(20)})
"""
SKLEARN_SCRIPT = """
import pandas
from sklearn.tree import DecisionTreeClassifier, export_text
frame = pandas.read_csv("small.csv")
print(export_text(DecisionTreeClassifier().fit(frame.drop(columns="y"), frame["y"])))
"""
COMPILE_ARGS = ["-m", "rulewright", "compile", "small.csv", "--target", "y"]


def prepare_process(directory, *arguments, **variables):
    command = [sys.executable, *arguments]
    options = {"cwd": directory, "env": environ | variables, "check": True, "capture_output": True}
    return lambda: subprocess.run(command, **options)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        generate_table(300, column_count=8).to_csv(Path(directory, "small.csv"), index=False)
        tree = {"method": "cart", "reduce": "none", "prune": False, "max_rules": 100}
        rulewright.compile(generate_table(20_000), "y", **tree).save(Path(directory, "model.rules"))

        seconds = time_pair(
            prepare_process(directory, "-c", DECIDE_SCRIPT),
            prepare_process(directory, "-c", "import onnxruntime"),
            15,
        )
        print_comparison("New process: import, load 100 rules, decide", "onnxruntime", seconds, 1)
        seconds = time_pair(
            prepare_process(directory, *COMPILE_ARGS),
            prepare_process(directory, "-c", SKLEARN_SCRIPT),
        )
        print_comparison("New process: compile a small CSV", "scikit-learn", seconds, 1)
        without_estimate = prepare_process(directory, *COMPILE_ARGS, "--no-estimate")
        seconds = time_pair(without_estimate, prepare_process(directory, "-c", SKLEARN_SCRIPT))
        print_comparison("  The same, with --no-estimate", "scikit-learn", seconds, 1)
        start = time.perf_counter()
        prepare_process(directory, *COMPILE_ARGS, NUMBA_CACHE_DIR=str(Path(directory, "cold")))()
        duration = format_duration(time.perf_counter() - start)
        print(f"With a cold Numba cache: {duration} (target: under 15 s)")
