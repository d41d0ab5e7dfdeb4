"""One exact reduct of a table of small integers, against scikit-rough. One thread each.

scikit-rough needs NumPy 1 and scikit-learn 1.5, so this runs in an environment of its own:

    uv venv /tmp/peer && uv pip install --python /tmp/peer scikit-rough scikit-learn==1.5.2 lark
    PYTHONPATH=. /tmp/peer/bin/python benchmarks/speed_reduct.py
"""

import numpy as np
from common import generate_table, print_comparison, time_pair
from skrough.algorithms.reducts import get_approx_reduct_greedy_heuristic
from skrough.disorder_measures import conflicts_count

from rulewright.induce.feature_selection.rough_sets.decision_table import DecisionTable
from rulewright.induce.feature_selection.rough_sets.reducts import find_greedy_reduct


def find_reduct(codes, classes):
    table = DecisionTable(codes.T.astype(np.uint16, order="C"), classes, np.ones(len(classes)))
    return find_greedy_reduct(table.find_conflicts("pawlak"), np.ones(codes.shape[1]))


def find_peer_reduct(codes, classes):
    return get_approx_reduct_greedy_heuristic(codes, classes, conflicts_count, 0, seed=0)[0].attrs


def benchmark_reduct(title, codes, classes):
    seconds = time_pair(
        lambda: find_reduct(codes, classes), lambda: find_peer_reduct(codes, classes)
    )
    print_comparison(title, "scikit-rough", seconds, 10)
    size, peer_size = len(find_reduct(codes, classes)), len(find_peer_reduct(codes, classes))
    print(f"  columns in the reduct: {size} and {peer_size}")


if __name__ == "__main__":
    frame = generate_table(50_000, 50)
    classes = frame.pop("y").to_numpy()
    quartiles = np.searchsorted(
        [-0.674, 0, 0.674], frame.to_numpy().T
    ).T  # Column-major, like a frame.
    benchmark_reduct("One reduct, 50,000 x 50, noisy classes", quartiles, classes)
    planted = (quartiles[:, :8].sum(axis=1) > 12).astype(int)
    benchmark_reduct("One reduct, 50,000 x 50, 8 planted columns", quartiles, planted)
