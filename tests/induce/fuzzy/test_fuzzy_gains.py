"""The gain kernel, compared with an exhaustive search that uses SciPy's entropy."""

import numpy as np
import pytest
from oracles import load_worked_frame
from scipy.stats import entropy

from rulewright.api.train.job import TrainingJob
from rulewright.induce.fuzzy.gains import compute_column_gains
from rulewright.induce.fuzzy.losses import compute_row_stats, get_prior_weights
from rulewright.induce.preprocessing.binned_dataset import bin_dataset

PRIORS = {"setosa": 0.6, "versicolor": 0.3, "virginica": 0.1}


def compute_weight(target, stats):
    return stats @ target.prior_weights if target.classes else stats[..., 0]


def compute_impurity(target, stats):
    if target.classes:
        return compute_weight(target, stats) * entropy(
            stats * target.prior_weights, base=2, axis=-1
        )
    return stats[..., 2] - stats[..., 1] ** 2 / stats[..., 0]


@pytest.mark.parametrize("min_branch", [0.0, 50.0])
@pytest.mark.parametrize(
    ("name", "options"), [("species", {}), ("species", {"priors": PRIORS}), ("petal_width", {})]
)
def test_gains_and_splits_match_exhaustive_search(name, options, min_branch):
    target = bin_dataset(
        TrainingJob.from_options(
            load_worked_frame("iris"), name, method="cart", **options
        ).prepared_data.dataset
    ).target
    rows = compute_row_stats(target)
    stats = np.random.default_rng(0).dirichlet(np.ones(5), (8, len(rows))).mT @ rows
    node_stats, is_binary = rows.sum(axis=0), np.arange(8) > 1
    gains, cuts = compute_column_gains(
        stats, node_stats, get_prior_weights(target), is_binary, min_branch
    )
    scale = (compute_weight if target.classes else compute_impurity)(target, node_stats)
    for term_stats, binary, gain, cut in zip(stats, is_binary, gains, cuts, strict=True):
        impurity = compute_impurity(target, term_stats).sum()
        if binary:
            sides = np.array(
                [[term_stats[:end].sum(0), term_stats[end:].sum(0)] for end in range(1, 5)]
            )
            allowed = compute_weight(target, sides).min(axis=1) >= min_branch
            impurities = np.where(allowed, compute_impurity(target, sides).sum(axis=1), np.inf)
            impurity = impurities.min()
            assert cut == (impurities.argmin() + 1 if allowed.any() else 0)
        assert gain == pytest.approx((compute_impurity(target, node_stats) - impurity) / scale)
