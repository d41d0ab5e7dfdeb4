"""Mean confidence minus accuracy on test rows of generated tables, averaged over draws.

python benchmarks/calibration.py --method list cart --rows 150 1000 --draws 10
"""

import argparse

import numpy as np
import pandas as pd

import rulewright
from rulewright.induce.registry import METHODS

TEST_ROW_COUNT = 4_000
# Each maps the features to one logit per class. The label is the argmax after Gumbel noise.
SIGNALS = {
    "noise": lambda x: [0 * x[0], 0 * x[0]],
    "skewed noise": lambda x: [0 * x[0] + 1.4, 0 * x[0]],
    "weak": lambda x: [0 * x[0], 0.7 * x[0] + 0.5 * x[1] + 0.3 * x[2]],
    "boxes": lambda x: [0 * x[0], 4 * ((x[0] > 0) & (x[1] > -0.5) | (x[2] > 1)) - 2],
    "strong": lambda x: [0 * x[0], 6 * x[0] + 4 * x[1] * (x[7] > 0)],
    "4 classes": lambda x: [0 * x[0], 2 * x[0], 2 * x[1], 2 * x[2] - 1],
}


def generate_table(signal, row_count, rng):
    """Six numbers, two categories of four values, and the target `y`."""
    x = rng.standard_normal((8, row_count))
    scores = np.array(SIGNALS[signal](x))
    labels = (scores + rng.gumbel(size=scores.shape)).argmax(axis=0)
    letters = np.array(list("abcd"))
    columns = [*x[:6].round(3), *letters[np.digitize(x[6:], [-0.7, 0, 0.7])]]
    return pd.DataFrame({f"x{i}": c for i, c in enumerate(columns)}).assign(y=letters[labels])


def measure_gap(method, signal, row_count, seed):
    rng = np.random.default_rng([seed, row_count])
    training, test = (generate_table(signal, n, rng) for n in (row_count, TEST_ROW_COUNT))
    if method == "woe-scorecard" and training["y"].nunique() > 2:
        return np.nan
    decisions = rulewright.compile(training, "y", method=method).decide_batch(test)
    return np.nan_to_num(decisions["confidence"]).mean() - (decisions["label"] == test.y).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", nargs="*", default=list(METHODS))
    parser.add_argument("--rows", nargs="*", type=int, default=[150, 1_000, 10_000])
    parser.add_argument("--draws", type=int, default=10, help="At 150 rows; fewer on more rows.")
    parser.add_argument("--seed", type=int, default=0, help="The seed of the first draw.")
    args = parser.parse_args()
    print(f"{'':23}", *(f"{signal:>12}" for signal in SIGNALS))
    for method in args.method:
        for row_count in args.rows:
            draw_count = max(round(args.draws * (150 / row_count) ** 0.6), 1)
            seeds = range(args.seed, args.seed + draw_count)
            gaps = [
                np.mean([measure_gap(method, signal, row_count, seed) for seed in seeds])
                for signal in SIGNALS
            ]
            print(f"{method:16} {row_count:6}", *(f"{gap:+12.3f}" for gap in gaps), flush=True)


if __name__ == "__main__":
    main()
