"""Each Numba kernel against a naive reference implementation."""

from itertools import combinations

import numpy as np
import pytest
from tree_reference import build_root_context, make_letter_type, make_random_dataset

from rulewright.data.dataset import Dataset, Variable
from rulewright.induce.preprocessing.binned_dataset import bin_dataset
from rulewright.induce.tree.binary import BinarySplitter
from rulewright.induce.tree.grower import Grower, StoppingCriteria
from rulewright.induce.tree.histogram import HistogramBuilder
from rulewright.induce.tree.samples import NodeSamples, partition_samples
from rulewright.induce.tree.tree import ColumnTest, Split, SubsetTest, ThresholdTest


def assert_histogram_matches(histogram, table, samples):
    for column_index, column in enumerate(table.columns):
        codes = column.codes[samples.rows]
        bins, node_stats = histogram.get_column(column_index)
        assert bins.tolist() == np.unique(codes).tolist()
        sums = [
            table.target.compute_stats(samples.rows[codes == b], samples.weights[codes == b])
            for b in bins
        ]
        np.testing.assert_allclose(node_stats.ravel(), np.ravel(sums), atol=1e-9)


@pytest.mark.parametrize("classes", [0, 2, 5])
@pytest.mark.parametrize("size", [0, 1, 7, 64, 199, 200])
def test_histograms_match_masked_sums(classes, size):
    table = bin_dataset(make_random_dataset(size, classes=classes, weighted=True))
    rows, builder = np.random.default_rng(0).permutation(200), HistogramBuilder(table)
    subset, remainder = (
        NodeSamples.from_table(table, rows[:size]),
        NodeSamples.from_table(table, rows[size:]),
    )
    assert_histogram_matches(builder.build(subset), table, subset)
    parent = builder.build(NodeSamples.from_table(table))
    assert_histogram_matches(builder.build(subset, parent), table, subset)
    assert_histogram_matches(builder.build_and_subtract(subset, parent), table, subset)
    assert_histogram_matches(parent, table, remainder)


class OverlappingTest(ColumnTest):
    """One value takes both branches and one takes neither, so the total weight is unchanged."""

    def compute_branch_weights(self, table):
        return np.array([[1.0, 1, 0, 0, 0], [0, 1, 1, 0, 0]])


def test_overlapping_branches_skip_histogram_subtraction():
    codes = np.arange(40) % 4
    labels = Variable("y", make_letter_type(2), np.arange(40) // 20)
    table, depths = bin_dataset(Dataset([Variable("x", make_letter_type(4), codes)], labels)), []

    def find(context):
        assert_histogram_matches(context.histogram, table, context.samples)
        depths.append(context.node.depth)
        return None if context.node.depth else Split(OverlappingTest(0))

    Grower(find).grow(table)
    assert depths == [0, 1, 1]


def test_histogram_subtraction_keeps_tiny_weights():
    table = bin_dataset(make_random_dataset(0))
    weights = np.where(np.arange(200) % 3, 1e-20, 1.0)

    def find(context):
        assert_histogram_matches(context.histogram, table, context.samples)
        return BinarySplitter(min_leaf=0)(context)

    assert (
        Grower(find, StoppingCriteria(min_split=0))
        .grow(table, NodeSamples.from_table(table, None, weights))
        .children
    )


@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize("missing", [(), (0, 1, 0), (0.2, 0.3, 0.5), (0, 0, 0, 1)])
@pytest.mark.parametrize(
    "test", [ThresholdTest(1, (-1.5, 2)), SubsetTest(5, ((0, 4), (1,), (2, 3, 5)))]
)
def test_partition_matches_masks(classes, missing, test):
    table = bin_dataset(make_random_dataset(1, 700, classes, weighted=True))
    samples = NodeSamples.from_table(table, np.arange(3, 700, 2))
    values = table.columns[test.column].variable.values[samples.rows]
    if isinstance(test, SubsetTest):
        masks, is_missing = [np.isin(values, group) for group in test.groups], values < 0
    else:
        masks, is_missing = (
            [values <= -1.5, (values > -1.5) & (values <= 2), values > 2],
            np.isnan(values),
        )
    subsets = partition_samples(table, samples, Split(test, missing))
    assert len(subsets) == max(3, len(missing))
    for subset, mask, fraction in zip(subsets, [*masks, 0], missing or (0, 0, 0), strict=False):
        weights = samples.weights * (mask + is_missing * fraction)
        assert subset.rows.tolist() == samples.rows[weights > 0].tolist()
        np.testing.assert_allclose(subset.weights, weights[weights > 0])
        np.testing.assert_allclose(subset.stats, table.target.compute_stats(samples.rows, weights))


def compute_impurity(target, rows, kind, scale):
    """Return weight times impurity, by the textbook formulas."""
    values, weights = target.values[rows], target.weights[rows]
    if not target.classes:
        return (weights * (values - np.average(values, weights=weights)) ** 2).sum()
    mass = np.bincount(values.astype(int), weights, target.stat_count) * scale
    p = mass[mass > 0] / mass.sum()
    return mass.sum() * {"gini": 1 - p @ p, "entropy": -p @ np.log2(p), "error": 1 - p.max()}[kind]


def iter_left_masks(column, score_missing):
    present = np.unique(column.codes[column.codes < column.bin_count]).tolist()
    sizes = range(1, len(present) + 1)
    groups = [present[:size] for size in sizes]
    if column.is_nominal:
        groups = [group for size in sizes for group in combinations(present, size)]
    for group in groups:
        yield np.isin(column.codes, group)
        if score_missing:
            yield np.isin(column.codes, [*group, column.bin_count])


@pytest.mark.parametrize("score_missing", [True, False])
@pytest.mark.parametrize(
    ("classes", "kind", "min_leaf"),
    [
        (0, "gini", 0),
        (2, "gini", 0),
        (2, "entropy", 0),
        (3, "gini", 9),
        (4, "entropy", 0),
        (3, "error", 4),
    ],
)
def test_binary_search_matches_brute_force(classes, kind, min_leaf, score_missing):
    table = bin_dataset(make_random_dataset(classes, 50, classes, weighted=True))
    target, context = table.target, build_root_context(table)
    scale = np.arange(1.0, target.stat_count + 1)
    mass = context.node.stats @ scale if classes else 50
    splitter = BinarySplitter(kind, min_leaf, score_missing, scale)
    candidates = splitter.find_candidates(context)

    def compute_gain(left, scored):
        sides = [left & scored, ~left & scored]
        if min(target.weights[side].sum() for side in sides) < max(min_leaf, 1e-9):
            return -np.inf
        after = sum(compute_impurity(target, side, kind, scale) for side in sides)
        return (compute_impurity(target, scored, kind, scale) - after) / mass

    for column_index, column in enumerate(table.columns):
        scored = (column.codes < column.bin_count) | score_missing
        best = max(compute_gain(left, scored) for left in iter_left_masks(column, score_missing))
        assert candidates.gains[column_index] == pytest.approx(best)
        left = partition_samples(
            table, context.samples, splitter.build_split(context, candidates, column_index)
        )[0]
        assert compute_gain(np.isin(np.arange(50), left.rows), scored) == pytest.approx(best)


def test_high_cardinality_multiclass_split_sorts_by_each_class():
    codes = np.arange(200) % 20
    labels = np.where(codes % 2, 2, codes % 4 // 2)
    table = bin_dataset(
        Dataset(
            [Variable("x", make_letter_type(20), codes)], Variable("y", make_letter_type(3), labels)
        )
    )
    groups = BinarySplitter()(build_root_context(table)).test.groups
    assert set(groups) == {tuple(range(0, 20, 2)), tuple(range(1, 20, 2))}
