"""`evaluate` on a million rows, against `predict_proba` and scikit-learn's and SciPy's metrics.

The peer computes no intervals, gains, rule statistics or drift.
"""

from functools import partial

from common import generate_table, print_comparison, time_pair
from scipy import stats
from sklearn import metrics

import rulewright


def compute_peer_metrics(engine, frame):
    scores, y_true = engine.predict_proba(frame)[:, 1], frame.y.to_numpy()
    metrics.confusion_matrix(y_true, scores > 0.5)
    for compute in metrics.roc_auc_score, metrics.average_precision_score, metrics.log_loss:
        compute(y_true, scores)
    stats.ks_2samp(scores[y_true == 1], scores[y_true == 0])


def main():
    frame = generate_table(1_000_000, 8)
    for method, row_count in ("list", 5000), ("scorecard", 5000), ("cart", len(frame)):
        options = {"max_depth": 6, "prune": False, "reduce": "none"} if method == "cart" else {}
        engine = rulewright.compile(frame[:row_count], "y", method=method, **options)
        functions = (partial(f, engine, frame) for f in (rulewright.evaluate, compute_peer_metrics))
        title = f"{method}, learned from {row_count:,} rows"
        print_comparison(title, "scikit-learn", time_pair(*functions, rounds=3), 1)


if __name__ == "__main__":
    main()
