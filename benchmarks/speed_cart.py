"""A depth-10 CART, binning and rule writing included, against one LightGBM tree.

One thread each.
"""

import lightgbm
from common import generate_table, print_comparison, time_pair

import rulewright

LIGHTGBM = {"objective": "binary", "max_depth": 10, "num_leaves": 1024, "num_threads": 1}


def time_training(row_count, rounds):
    frame = generate_table(row_count)
    inputs, target = frame.drop(columns="y"), frame["y"]
    settings = LIGHTGBM | {"min_data_in_leaf": 2, "verbose": -1}
    return time_pair(
        lambda: rulewright.compile(
            frame, "y", method="cart", reduce="none", prune=False, max_depth=10, min_leaf=2
        ),
        lambda: lightgbm.train(settings, lightgbm.Dataset(inputs, target), num_boost_round=1),
        rounds,
    )


if __name__ == "__main__":
    print_comparison("Depth-10 CART, 2,000 x 20", "LightGBM", time_training(2_000, 20), 2)
    print_comparison("Depth-10 CART, 1,000,000 x 20", "LightGBM", time_training(1_000_000, 3), 5)
