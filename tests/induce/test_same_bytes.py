"""Compiled files must not depend on BLAS rounding, which differs between processors."""

import os
import platform
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info

import rulewright


def generate_table(row_count, class_count):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"a": rng.normal(size=row_count).round(2), "b": rng.integers(0, 9, row_count)}
    )
    frame["c"], frame["z"] = (
        rng.choice(list("pqrs"), row_count),
        rng.normal(size=row_count).round(1),
    )
    score = frame.a + (frame.c == "p") + 0.2 * frame.b + rng.normal(size=row_count) * 0.4
    return frame.assign(
        y=[chr(65 + rank * class_count // row_count) for rank in score.argsort().argsort()]
    )


def compile_texts():
    runs = [
        ("list", 300, 3),
        ("scorecard", 200, 2),
        ("fuzzy-scorecard", 120, 3),
        ("fuzzy-rules", 200, 2),
        ("fuzzy-blend", 128, 2),
    ]
    return "".join(
        rulewright.compile(generate_table(row_count, class_count), "y", method=method).text
        for method, row_count, class_count in [*runs, ("quest", 130, 26)]
    )


@pytest.mark.skipif(platform.machine() != "x86_64", reason="Nehalem is an x86-64 kernel")
def test_output_is_independent_of_blas_kernel():
    expected = compile_texts()
    environment = os.environ | {"OPENBLAS_CORETYPE": "Nehalem"}
    output = subprocess.check_output([sys.executable, __file__], env=environment, text=True)
    architectures, actual = output.split("\n", 1)
    assert architectures == "Nehalem"
    assert actual == expected


if __name__ == "__main__":
    texts = compile_texts()
    print(*{pool["architecture"] for pool in threadpool_info() if pool["user_api"] == "blas"})
    print(texts, end="")
