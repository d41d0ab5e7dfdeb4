import numpy as np
import pandas as pd
import pytest
from oracles import EXPECTED, load_worked_frame
from scipy import stats

from rulewright.data.dataset import Dataset, Variable
from rulewright.induce.preprocessing.binned_dataset import bin_dataset
from rulewright.induce.preprocessing.discretization import (
    discretize_column,
    encode_target_classes,
    find_mdl_cuts,
    find_quantile_cuts,
)
from rulewright.ruleset.ast import NUMBER, Type


def build_table(values, labels=None, weights=None):
    codes, classes = pd.factorize(np.zeros(len(values), int) if labels is None else labels)
    target = Variable("y", Type("category", tuple(classes.tolist())), codes)
    return bin_dataset(Dataset([Variable("x", NUMBER, np.array(values, float))], target, weights))


@pytest.mark.parametrize(("name", "midpoints"), EXPECTED["iris"]["mdl_cuts"].items())
def test_mdl_cuts_match_weka_on_iris(name, midpoints):
    iris = load_worked_frame("iris")
    table = build_table(iris[name], iris.iloc[:, -1])
    intervals = discretize_column(table.columns[0], find_mdl_cuts(table, 0))
    assert intervals.tolist() == np.searchsorted(midpoints, iris[name]).tolist()


def test_mdl_leaves_noise_uncut():
    rng = np.random.default_rng(0)
    assert find_mdl_cuts(build_table(rng.random(500), rng.integers(3, size=500)), 0) == ()


def test_quantile_cuts_match_pandas_qcut():
    values = np.random.default_rng(0).standard_normal(200)
    table = build_table(values)
    intervals = discretize_column(table.columns[0], find_quantile_cuts(table, 0, 10))
    assert intervals.tolist() == pd.qcut(values, 10, labels=False).tolist()


def test_weight_is_equivalent_to_repeated_rows():
    values, copies = np.arange(30), np.random.default_rng(0).integers(1, 9, 30)
    weighted, copied = build_table(values, weights=copies * 1.0), build_table(values.repeat(copies))
    assert find_quantile_cuts(weighted, 0, 4) == find_quantile_cuts(copied, 0, 4)


@pytest.mark.parametrize("common", [0, 1])
def test_value_spanning_all_quantiles_still_gets_a_cut(common):
    assert find_quantile_cuts(build_table([common] * 99 + [1 - common]), 0, 10) == (0.5,)


@pytest.mark.parametrize("values", [[np.nan, np.nan], [1, 1], [1, np.nan]])
def test_fewer_than_two_values_have_no_cuts(values):
    table = build_table(values, np.array([0, 1]))
    assert find_mdl_cuts(table, 0) == find_quantile_cuts(table, 0, 4) == ()


def test_missing_values_get_the_last_code():
    assert discretize_column(build_table([1, 5, np.nan]).columns[0], [3]).tolist() == [0, 1, 2]


def test_a_numeric_target_is_cut_at_quantiles():
    values = np.random.default_rng(0).standard_normal(100)
    codes, count = encode_target_classes(
        bin_dataset(Dataset([], Variable("y", NUMBER, values))).target
    )
    assert (codes.tolist(), count) == (pd.qcut(values, 5, labels=False).tolist(), 5)


def find_reference_cuts(values, labels):
    """Reference MDL discretization by exhaustive search: the maximum value below each cut."""

    def compute_entropy(part):
        return stats.entropy(np.bincount(part), base=2)

    row_count, lows = len(values), np.unique(values)[:-1]
    if not len(lows):
        return []
    halves = [(labels[values <= low], labels[values > low]) for low in lows]
    child_entropies = [
        sum(len(half) * compute_entropy(half) for half in pair) / row_count for pair in halves
    ]
    best = int(np.argmin(np.round(child_entropies, 9)))
    parent, below, above = (
        len(set(part)) * compute_entropy(part) for part in (labels, *halves[best])
    )
    cost = np.log2(row_count - 1) + np.log2(3 ** len(set(labels)) - 2) - parent + below + above
    if compute_entropy(labels) - child_entropies[best] <= cost / row_count:
        return []
    lower, upper = (
        find_reference_cuts(values[s], labels[s])
        for s in (values <= lows[best], values > lows[best])
    )
    return [*lower, lows[best], *upper]


@pytest.mark.parametrize("seed", range(3))
def test_mdl_cuts_match_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(40, size=150)
    labels = np.where(rng.random(150) < 0.1, 3, values // 8 % 3)
    table, lows = build_table(values, labels), find_reference_cuts(values, labels)
    assert len(lows) > 1
    intervals = discretize_column(table.columns[0], find_mdl_cuts(table, 0))
    assert intervals.tolist() == np.searchsorted(lows, values).tolist()
