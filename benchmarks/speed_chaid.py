"""A depth-4 CHAID against the CHAID package, with the same size limits.

Our time includes binning and rule writing. The peer is given precomputed deciles.
"""

import pandas as pd
from CHAID import Tree
from common import generate_table, print_comparison, time_pair

import rulewright


def time_training(row_count, rounds):
    frame = generate_table(row_count, column_count=10)
    deciles = frame.drop(columns="y").apply(pd.qcut, q=10, labels=False)
    column_types, binned = dict.fromkeys(deciles, "ordinal"), deciles.assign(y=frame["y"])
    return time_pair(
        lambda: rulewright.compile(
            frame, "y", method="chaid", reduce="none", max_depth=4, min_split=30, min_leaf=30
        ),
        lambda: Tree.from_pandas_df(binned, column_types, "y", max_depth=4).build_tree(),
        rounds,
    )


if __name__ == "__main__":
    print_comparison("CHAID, 100,000 x 10, depth 4", "CHAID (PyPI)", time_training(100_000, 3), 30)
