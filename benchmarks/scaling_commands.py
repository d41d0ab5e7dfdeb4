"""Time and added memory of each command that reads a table, on CSV files ten times apart in size.

    python benchmarks/scaling_commands.py [COMMAND ...]

Interpreter startup and imports are excluded; `speed_startup.py` measures those.
"""

import io
import sys
import tempfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import partial

import numpy as np
from common import generate_table
from growth import print_scaling_row

import rulewright
from rulewright.cli import main

SIZES = (100_000, 1_000_000)
COMMANDS = [
    "compile DATA --target y -o out.rules",
    "predict old.rules DATA -o out.csv",
    "predict old.rules DATA -o out.parquet",
    "predict old.rules DATA -o out.jsonl",
    "explain old.rules DATA --row 150",
    "evaluate old.rules DATA",
    "recount old.rules DATA",
    "diff old.rules new.rules DATA",
    "report old.rules DATA -o out.html",
    "reduce DATA --target y",
    "tree DATA --target y",
    "compare DATA --target y --method list",
]


def generate_mixed_table(row_count):
    """Eighteen numbers and two text categories, one of which is informative."""
    frame = generate_table(row_count).round(4)
    levels = np.array(["low", "medium", "high"])
    return frame.assign(
        x4=levels[np.digitize(frame.x4, [0, 0.5])], x19=levels[np.arange(row_count) % 3]
    )


def run_command(command, row_count):
    with redirect_stdout(io.TextIOWrapper(io.BytesIO())), redirect_stderr(io.StringIO()) as stderr:
        try:
            main(command.replace("DATA", f"{row_count}.csv").split())
        except SystemExit as system_exit:
            if system_exit.code:
                raise RuntimeError(stderr.getvalue()) from None


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        for row_count in (200, *SIZES):
            generate_mixed_table(row_count).to_csv(f"{row_count}.csv", index=False)
        for seed, name in enumerate(("old.rules", "new.rules")):
            rulewright.compile(generate_mixed_table(20_000), "y", max_rules=30, seed=seed).save(
                name
            )
        print(f"Rows: {' | '.join(f'{row_count:,}' for row_count in SIZES)}")
        for command in COMMANDS:
            if command.split()[0] in (sys.argv[1:] or command):
                run_command(command, 200)
                print_scaling_row(command, partial(partial, run_command, command), SIZES)
