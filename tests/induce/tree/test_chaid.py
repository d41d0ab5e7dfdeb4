import math
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from oracles import EXPECTED, load_worked_frame
from scipy import special, stats
from tree_reference import (
    build_root_context,
    build_table,
    get_expected_partition,
    get_partition,
    load_worked_table,
    make_letter_type,
)

import rulewright
from rulewright.data.dataset import Dataset, Variable
from rulewright.induce.preprocessing.binned_dataset import bin_dataset
from rulewright.induce.tree.chaid import Chaid, ExhaustiveChaid
from rulewright.induce.tree.chaid_merging import compute_log_bonferroni
from rulewright.induce.tree.samples import partition_samples

LEVELS = ["low", "mid", "high"]


def split_rows(method, table, column_index=0):
    """Return the rows of each branch of a root split on column `column_index`."""
    context = build_root_context(table := table.select_columns([column_index]))
    splitter = method.grower(table).splitter
    splitter._log_alpha = math.inf
    return [subset.rows for subset in partition_samples(table, context.samples, splitter(context))]


def build_table_from_counts(counts, kind="category"):
    flat_indices = np.repeat(np.arange(counts.size), counts.ravel())
    x, y = np.divmod(flat_indices, counts.shape[1])
    value_type = make_letter_type(len(counts), kind)
    return bin_dataset(
        Dataset([Variable("x", value_type, x)], Variable("y", make_letter_type(counts.shape[1]), y))
    )


def find_groups(method, table):
    return sorted(np.unique(table.columns[0].codes[r]).tolist() for r in split_rows(method, table))


@pytest.mark.parametrize("name", ["kiosk", "loan"])
@pytest.mark.parametrize(
    ("method", "key"), [(Chaid(), "chaid_root"), (ExhaustiveChaid(), "exhaustive_chaid_root")]
)
def test_root_groups_and_statistics_match_oracle(name, method, key):
    table, frame = load_worked_table(name, ordinal=True), load_worked_frame(name)
    trace = method.grower(table).splitter.trace(build_root_context(table))
    for column_index, column in enumerate(table.columns):
        expected = dict(EXPECTED[name][key][column.name])
        groups = {
            frozenset(frame[column.name].iloc[r]) for r in split_rows(method, table, column_index)
        }
        assert groups == set(map(frozenset, expected["groups"]))
        expected["groups"], expected["adjusted p"] = len(groups), expected.pop("p_adj")
        assert trace[column_index] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("name", ["kiosk", "loan"])
def test_tree_matches_oracle(name):
    table = load_worked_table(name, ordinal=True)
    assert get_partition(Chaid().tree(table, 0), table) == get_expected_partition(name, "chaid")


def test_bonferroni_multipliers_match_oracle():
    for kind, expected in EXPECTED["formulas"]["bonferroni_5_categories_3_groups"].items():
        flags = [word in kind for word in ("nominal", "floating", "exhaustive")]
        assert math.exp(compute_log_bonferroni(5, 3, *flags)) == pytest.approx(expected)
    assert compute_log_bonferroni(90, 7, True, False, False) == pytest.approx(
        math.log(special.stirling2(90, 7, exact=True))
    )


def compute_p_value(counts, groups):
    table = np.array([counts[group].sum(axis=0) for group in groups])
    statistic = stats.contingency.expected_freq(table)
    statistic = ((table - statistic) ** 2 / statistic).sum()
    return special.chdtrc((len(groups) - 1) * (counts.shape[1] - 1), statistic)


def merge_reference(counts, kind, exhaustive):
    steps = [[[i] for i in range(len(counts))]]
    while len(groups := steps[-1]) > 2:
        pairs = combinations(groups, 2) if kind == "category" else pairwise(groups)
        a, b = max(pairs, key=lambda pair: compute_p_value(counts, pair))
        if not exhaustive and compute_p_value(counts, [a, b]) <= 0.05:
            break
        steps.append(sorted([sorted(a + b), *(g for g in groups if g not in (a, b))]))
    return min(steps, key=lambda step: compute_p_value(counts, step)) if exhaustive else steps[-1]


@pytest.mark.parametrize("kind", ["category", "ordered"])
@pytest.mark.parametrize("method", [Chaid(), ExhaustiveChaid()])
def test_merging_matches_reference(kind, method):
    for seed in range(10):
        counts = np.random.default_rng(seed).integers(5, 60, (11, 3))
        expected = merge_reference(counts, kind, isinstance(method, ExhaustiveChaid))
        assert find_groups(method, build_table_from_counts(counts, kind)) == expected


@pytest.mark.parametrize(
    ("kind", "counts", "halves"),
    [
        (
            "category",
            [[10, 1, 9], [6, 5, 4], [50, 30, 40], [20, 15, 35], [5, 45, 5]],
            [[0, 3], [1, 2]],
        ),
        ("ordered", [[3, 3, 10], [10, 10, 3], [10, 1, 1], [45, 20, 30], [4, 1, 10]], [[1], [2, 3]]),
    ],
)
def test_resplit_separates_significantly_different_halves(kind, counts, halves):
    counts = np.array(counts)
    table = build_table_from_counts(counts, kind)
    assert compute_p_value(counts, halves) <= 0.05
    assert sorted(halves[0] + halves[1]) in find_groups(Chaid(min_leaf=1), table)
    assert all(half in find_groups(Chaid(min_leaf=1, resplit=True), table) for half in halves)


def test_undersized_group_merges_with_most_similar_neighbor():
    table = build_table_from_counts(np.array([[60, 5], [0, 6], [30, 30], [0, 50]]), "ordered")
    assert find_groups(Chaid(min_leaf=1), table) == [[0], [1], [2], [3]]
    assert find_groups(Chaid(), table) == [[0], [1, 2], [3]]


@pytest.mark.parametrize("method", ["chaid", "exhaustive-chaid"])
@pytest.mark.parametrize(("classes", "rules"), [("aabb", 2), ("abaa", 3), ("aabc", 3), ("aaab", 2)])
def test_missing_category_floats_and_ranks_merge_only_if_adjacent(method, classes, rules):
    values = [*LEVELS, None]
    frame = pd.DataFrame({"x": values * 30, "y": list(classes) * 30})
    engine = rulewright.compile(frame, "y", method=method, reduce="none", ordered={"x": LEVELS})
    assert [engine.predict({"x": value}) for value in values] == list(classes)
    assert engine.ruleset.size.rules == rules


def test_numeric_target_uses_anova_over_deciles():
    rng = np.random.default_rng(0)
    x = rng.permutation(1000) + 0.5
    y = np.digitize(x, [300, 700]) * 5 + rng.normal(size=1000)
    table = build_table(pd.DataFrame({"x": x, "y": y}), "y")
    method = Chaid(max_depth=1, merge_alpha=1e-6)
    assert method.tree(table, 0).split.test.thresholds == (300, 700)
    reference = stats.f_oneway(y[x < 300], y[(x > 300) & (x < 700)], y[x > 700])
    assert method.grower(table).splitter.trace(build_root_context(table))[0]["F"] == pytest.approx(
        reference.statistic
    )


def test_ordered_target_uses_row_effects_test():
    x = np.repeat(["p", "q"], 90)
    y = np.repeat(LEVELS * 2, [40, 10, 40, 10, 70, 10])
    frame = pd.DataFrame({"x": x, "y": y})
    assert Chaid().tree(build_table(frame, "y"), 0).children
    assert not Chaid().tree(build_table(frame, "y", ordered={"y": LEVELS}), 0).children


def test_weights_change_splits_but_not_sample_size():
    def has_split(seed):
        rng = np.random.default_rng(seed)
        x, y = (Variable(name, make_letter_type(2), rng.integers(2, size=300)) for name in "xy")
        return bool(Chaid().tree(bin_dataset(Dataset([x], y, rng.lognormal(size=300))), 0).children)

    assert np.mean([has_split(seed) for seed in range(200)]) < 0.1
    frame = pd.DataFrame(
        {"a": list("ppqq") * 50, "b": list("pqpq") * 50, "y": list("ppqq") * 25 + list("pqpq") * 25}
    )
    for upweighted_half, column in ((0, 0), (1, 1)):
        table = build_table(
            frame.assign(w=np.where(frame.index // 100 == upweighted_half, 5, 1)), "y", weight="w"
        )
        assert Chaid().tree(table, 0).split.test.column == column


def test_costs_change_labels_and_not_splits():
    unweighted, cost_sensitive = (
        load_worked_table("kiosk", costs=costs) for costs in (None, {"yes": {"no": 4}})
    )
    before, after = (
        get_partition(Chaid().tree(table, 0), table) for table in (unweighted, cost_sensitive)
    )
    assert {rows for rows, _, _ in before} == {rows for rows, _, _ in after}
    assert sorted(label for _, label, _ in after) == ["no", "yes", "yes"]
