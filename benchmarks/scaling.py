"""Time and added memory of compiling tables of extreme shapes, at one size and at ten times that.

python benchmarks/scaling.py [METHOD ...]
"""

import sys
from functools import partial

import numpy as np
from common import generate_table
from growth import print_scaling_row

import rulewright
from rulewright.induce.registry import METHODS


def generate_wide(column_count):
    return generate_table(1_000, column_count)


def generate_multiclass(row_count):
    frame = generate_table(row_count)
    return frame.assign(
        y=[f"c{n}" for n in (frame.x0 + frame.x1 * frame.x2).rank() * 50 // (row_count + 1)]
    )


def generate_high_cardinality(row_count):
    frame = generate_table(row_count, 10)
    levels = frame.rank().mul(500 / (row_count + 1)).astype(int).map("v{}".format)
    return levels.assign(y=frame.y)


def generate_half_missing(row_count):
    frame = generate_table(row_count)
    return frame.mask(np.random.default_rng(0).random(frame.shape) < 0.5).assign(y=frame.y)


def generate_skewed(row_count):
    frame = generate_table(row_count)
    return np.exp(4 * frame).assign(y=frame.y)


SHAPES = [
    ("200 rows", generate_table, 200),
    ("100,000 rows", generate_table, 100_000),
    ("200 columns", generate_wide, 200),
    ("50 classes, 2,000 rows", generate_multiclass, 2_000),
    ("500 levels, 5,000 rows", generate_high_cardinality, 5_000),
    ("half missing, 5,000 rows", generate_half_missing, 5_000),
    ("skewed, 5,000 rows", generate_skewed, 5_000),
]


def prepare_compile(method, generate, size):
    return partial(rulewright.compile, generate(size), "y", method=method)


if __name__ == "__main__":
    for method in sys.argv[1:] or METHODS:
        for generate in (
            generate_table,
            generate_high_cardinality,
            generate_half_missing,
        ):  # Loads the kernels.
            prepare_compile(method, generate, 200)()
        for name, generate, size in SHAPES:
            print_scaling_row(
                f"{method}: {name}", partial(prepare_compile, method, generate), (size, 10 * size)
            )
