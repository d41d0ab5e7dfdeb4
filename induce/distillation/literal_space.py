"""Rebin each column to at most 64 bins, so that a literal (condition) is a 64-bit mask of bins."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from rulewright.core.arrays import Array
from rulewright.data.quantiles import cap_weights, find_quantile_indices
from rulewright.induce.bitsets import pack_bits
from rulewright.induce.conditions import (
    build_range_predicate,
    build_set_predicate,
    merge_conditions,
)
from rulewright.induce.jit import subroutine
from rulewright.induce.preprocessing.binned_dataset import BinnedColumn, BinnedDataset
from rulewright.induce.tree.tree import ColumnTest, Node, ThresholdTest
from rulewright.ruleset.ast import Condition, IsMissing

MAX_MASK_BINS = 63  # The bin after a column's last holds its missing values.
_MISSING_NATS = 1.0  # The description length of `or missing`, in nats.
_MAX_CUTS = 56  # Tree thresholds plus quantiles.
_TREE_CUTS = 24
_MIN_QUANTILES = 4
_MIN_Z_SCORE = 3.0


class Literal(NamedTuple):
    """A condition that is true in bin b of `column` if bit b of `mask` is set."""

    column: int
    mask: int

    def unpack_mask(self) -> Array:
        """`mask` as 64 booleans."""
        mask_bytes = np.frombuffer(self.mask.to_bytes(8, "little"), np.uint8)
        return np.unpackbits(mask_bytes, bitorder="little") > 0


Conjunction = tuple[Literal, ...]


class LiteralSpace:
    def __init__(
        self, table: BinnedDataset, trees: Sequence[Node], required_cuts: Sequence[list[float]] = ()
    ) -> None:
        """`required_cuts` has thresholds for each column, which have priority over the others."""
        self.table = table
        # Each class may need its own threshold. The deep first tree finds those, and the other
        # trees would displace them with near duplicates.
        cut_count = min(max(_TREE_CUTS, len(table.target.classes)), _MAX_CUTS - _MIN_QUANTILES)
        cuts = _select_tree_cuts(table, trees[:1] if cut_count > _TREE_CUTS else trees, cut_count)
        quantile_counts = [_MAX_CUTS - cut_count] * len(cuts)
        for index, required in enumerate(required_cuts):
            cuts[index] = [*required, *cuts[index]][: MAX_MASK_BINS - _MIN_QUANTILES]
            quantile_counts[index] = min(quantile_counts[index], MAX_MASK_BINS - len(cuts[index]))
        self._bin_maps = [
            _bin_nominal(table, column)
            if column.is_nominal
            else _bin_ordered(column, cuts[index], quantile_counts[index])
            for index, column in enumerate(table.columns)
        ]
        self.bin_counts = np.array([bin_map[-1] for bin_map in self._bin_maps], np.int64)
        self.is_nominal = table.is_nominal
        self.codes = np.empty((len(table), len(table.columns)), np.uint8)
        for index, (column, bin_map) in enumerate(zip(table.columns, self._bin_maps, strict=True)):
            self.codes[:, index] = bin_map[column.codes]
        self.has_missing = self.codes.max(axis=0) == self.bin_counts
        lengths = np.array([self._tabulate_lengths(index) for index in range(len(table.columns))])
        # [column, non-missing bins in the mask, whether it has the missing bin]
        self.literal_lengths = np.stack([lengths, lengths + _MISSING_NATS], axis=2)

    def compute_length(self, rule: Conjunction) -> float:
        """The description length of `rule`, in nats."""
        lengths = []
        for column, mask in rule:
            present = self.get_present_mask(column)
            size, has_missing = (mask & present).bit_count(), int(mask > present)
            lengths.append(self.literal_lengths.item(column, size, has_missing))
        return float(sum(lengths))

    def encode_values(self, index: int, values: Array) -> Array:
        """The bins of `values` in the numeric column `index`."""
        column = self.table.columns[index]
        codes = (column.highs[:-1] / 2 + column.lows[1:] / 2).searchsorted(values)
        codes[np.isnan(values)] = column.bin_count
        bins: Array = self._bin_maps[index][codes]
        return bins

    def get_present_mask(self, column: int) -> int:
        """The mask of the non-missing bins of `column`."""
        return (1 << self.bin_counts.item(column)) - 1

    def compute_bin_values(self, index: int) -> Array:
        """A central value of each non-missing bin of an ordered column, scaled into [-1, 1]."""
        bin_map, values = self._bin_maps[index], self.table.columns[index].lows
        edges = bin_map.searchsorted(np.arange(bin_map[-1] + 1))
        central = np.nan_to_num(values[(edges[:-1] + edges[1:] - 1) // 2])
        scaled: Array = central / (np.abs(central).max() or 1.0)
        return scaled

    def encode_literal(self, index: int, matches: Array | None) -> Literal | None:
        """The literal that holds in exactly the source bins in `matches`, if there is one."""
        if matches is None:
            return None
        bin_map = self._bin_maps[index]
        is_true = np.bincount(bin_map, matches) > 0
        is_exact = np.array_equal(is_true[bin_map], matches)
        return Literal(index, pack_bits(is_true).item()) if is_exact else None

    def negate_literal(self, literal: Literal) -> Literal:
        """The literal that matches exactly the other training rows."""
        column, mask = literal
        missing_bit = int(self.has_missing[column]) << self.bin_counts.item(column)
        return Literal(column, ~mask & (self.get_present_mask(column) | missing_bit))

    def get_monotone_signs(self, rule: Conjunction, directions: Array) -> set[int]:
        """The nonzero monotone signs of the literals of `rule`."""
        args = ((np.uint64(mask), self.bin_counts.item(c), directions.item(c)) for c, mask in rule)
        return set(starmap(get_monotone_sign, args)) - {0}

    def extract_paths(self, root: Node) -> Iterator[Conjunction]:
        """The path to each node below `root`, with thresholds snapped to the bins."""
        stack: list[tuple[Node, Conjunction]] = [(root, ())]
        while stack:
            node, path = stack.pop()
            if node.split and isinstance(split_test := node.split.test, ColumnTest):
                index = split_test.column
                left_fractions = node.split.test.compute_branch_weights(self.table)[0]
                left_fractions[-1] = node.split.missing_weights[0]
                bin_map = self._bin_maps[index]
                goes_left = 2 * np.bincount(bin_map, left_fractions) > np.bincount(bin_map)
                right = self.negate_literal(Literal(index, pack_bits(goes_left).item()))
                sides = self.negate_literal(right), right
                for child, side in zip(node.children, sides, strict=True):
                    if sides[0].mask and right.mask:
                        yield (child_path := (*path, side))
                        stack.append((child, child_path))

    def to_conditions(self, rule: Conjunction) -> tuple[Condition, ...]:
        types = {column.name: column.type for column in self.table.columns}
        return merge_conditions(map(self._to_condition, rule), types)

    def _to_condition(self, literal: Literal) -> Condition:
        column, bin_map = self.table.columns[literal.column], self._bin_maps[literal.column]
        matches = literal.unpack_mask()[bin_map]
        bins, or_missing = np.flatnonzero(matches[:-1]).tolist(), float(matches[-1])
        if not bins:
            return Condition(IsMissing(column.name))
        if column.is_nominal:
            return Condition(build_set_predicate(column.name, column.type, bins), or_missing)
        low = column.find_threshold(bins[0] - 1, bins[0]) if bins[0] else None
        high = (
            column.find_threshold(bins[-1], bins[-1] + 1)
            if bins[-1] + 1 < column.bin_count
            else None
        )
        return Condition(build_range_predicate(column, low, high), or_missing)

    def _tabulate_lengths(self, index: int) -> list[float]:
        """The description lengths of a column's literals, by their number of non-missing bins."""
        bin_count = self.bin_counts.item(index)
        column_nats = math.log(len(self.bin_counts))
        if derivation := self.table.columns[index].derivation:
            column_nats += derivation.extra_length
        if not self.is_nominal[index]:
            return [column_nats + math.log(2 * max(bin_count - 1, 1))] * (MAX_MASK_BINS + 1)
        subset_counts = (math.comb(bin_count, size) for size in range(MAX_MASK_BINS + 1))
        size_nats = math.log(max(bin_count - 1, 1))
        return [column_nats + size_nats + math.log(max(count, 2)) for count in subset_counts]


def match_rows(rule: Conjunction, codes: Array) -> Array:
    """The boolean mask of the rows of `codes` that satisfy every literal of `rule`."""
    matches = np.ones(len(codes), bool)
    for literal in rule:
        bins, mask = codes[:, literal.column], literal.mask
        lowest = (mask & -mask).bit_length() - 1
        if mask and (mask + (1 << lowest)) & mask == 0:  # Contiguous bins need one comparison.
            matches &= bins - np.uint8(lowest) < mask.bit_count()
        else:
            matches &= literal.unpack_mask().take(bins)
    return matches


def find_deciding_rules(rules: Sequence[Conjunction], codes: Array) -> Array:
    """The index of the first rule that matches each row, or `len(rules)` for the default."""
    rule_indices, uncovered = np.zeros(len(codes), np.uint32), np.ones(len(codes), bool)
    by_column = np.asfortranarray(codes)
    for rule in rules:
        uncovered &= ~match_rows(rule, by_column)
        rule_indices += uncovered
    return rule_indices


def filter_decision_list(
    rules: Sequence[Conjunction], codes: Array, accept: Callable[[Array], bool]
) -> tuple[list[Conjunction], list[Array]]:
    """The rules whose decided rows pass `accept`, and the rows of each and of the default."""
    kept, row_groups = [], []
    uncovered, by_column = np.ones(len(codes), bool), np.asfortranarray(codes)
    for rule in rules:
        if accept(rows := np.flatnonzero(uncovered & match_rows(rule, by_column))):
            kept.append(rule)
            row_groups.append(rows)
            uncovered[rows] = False
    return kept, [*row_groups, np.flatnonzero(uncovered)]


def _select_tree_cuts(table: BinnedDataset, trees: Sequence[Node], limit: int) -> list[list[float]]:
    """For each column, the `limit` thresholds at which `trees` split the most weight."""
    weights: list[Counter[float]] = [Counter() for _ in table.columns]
    for node in (node for root in trees for node in root.walk()):
        if node.split and isinstance(split_test := node.split.test, ThresholdTest):
            for cut in split_test.thresholds:
                weights[split_test.column][cut] += round(table.target.sum_weights(node.stats))
    return [[cut for cut, _ in counter.most_common(limit)] for counter in weights]


def _bin_ordered(column: BinnedColumn, cuts: list[float], quantile_count: int) -> Array:
    """Map each source bin, missing included, to a bin. Cut at quantiles and at `cuts`."""
    if column.bin_count <= _MAX_CUTS:
        return np.arange(column.bin_count + 1, dtype=np.uint8)
    stride = 1 + len(column.codes) // 50_000
    counts = np.bincount(column.codes[::stride], minlength=column.bin_count + 1)
    weights = cap_weights(counts[:-1], quantile_count)
    starts = np.zeros(column.bin_count + 1, bool)
    # Near each quantile, the widest gap between values has the shortest threshold.
    gaps = np.nan_to_num(column.lows[1:] - column.highs[:-1])
    ranks = np.arange(1, quantile_count)[:, None] + [-0.25, 0.25]
    windows = np.minimum(find_quantile_indices(weights, ranks, quantile_count), len(gaps) - 1)
    for first, last in windows.tolist():
        starts[1 + first + gaps[first : last + 1].argmax()] = True
    starts[column.highs.searchsorted(cuts, "right")] = True
    starts[0], starts[-1] = False, True
    return starts.cumsum().astype(np.uint8)


def _bin_nominal(table: BinnedDataset, column: BinnedColumn) -> Array:
    """One bin per category. Above `MAX_MASK_BINS`, rare categories are grouped by target mean."""
    if column.bin_count <= MAX_MASK_BINS:
        return np.arange(column.bin_count + 1, dtype=np.uint8)
    if not _is_informative(
        table, column, np.arange(column.bin_count)
    ):  # Any subset would fit noise.
        return np.append(np.zeros(column.bin_count, np.uint8), np.uint8(1))
    target, frequent_count = table.target, MAX_MASK_BINS // 2
    counts = np.bincount(column.codes, target.weights, column.bin_count + 1)[:-1]
    sums = np.bincount(column.codes, target.weights * target.values, column.bin_count + 1)[:-1]
    means = (sums + np.average(target.values, weights=target.weights)) / (counts + 1)
    by_count = np.argsort(-counts, kind="stable")
    rare = by_count[frequent_count:][np.argsort(means[by_count[frequent_count:]], kind="stable")]
    bin_map = np.full(column.bin_count + 1, MAX_MASK_BINS, np.uint8)
    bin_map[by_count[:frequent_count]] = np.arange(frequent_count)
    if _is_informative(table, column, rare):
        offsets = np.arange(len(rare)) * (MAX_MASK_BINS - frequent_count) // len(rare)
        bin_map[rare] = frequent_count + offsets
    else:  # Groups sorted by noise would leak the target into the search.
        bin_map[rare], bin_map[-1] = frequent_count, frequent_count + 1
    return bin_map


def _is_informative(table: BinnedDataset, column: BinnedColumn, values: Array) -> bool:
    """Whether the target depends significantly on the category, among these `values` (a z-test)."""
    rows = np.flatnonzero(np.isin(column.codes, values))
    target = table.target.take(rows)
    categories, groups = np.unique(column.codes[rows], return_inverse=True)
    if len(categories) < 2:
        return False
    indicators = (target.codes == code for code in np.unique(target.codes))
    statistic = variance = 0.0
    for output in indicators if target.classes else [target.values]:
        residuals = target.weights * (output - np.average(output, weights=target.weights))
        # Under independence, residual products within a category have mean 0.
        sums, squares, quartics = (np.bincount(groups, residuals**power) for power in (1, 2, 4))
        sizes = np.bincount(groups)
        statistic += ((sums**2 - squares) / sizes).sum()
        variance += 2 * ((squares**2 - quartics) / sizes**2).sum()
    redundancy = 2 if len(target.classes) == 2 else 1  # Binary residuals are redundant.
    return statistic > _MIN_Z_SCORE * math.sqrt(max(redundancy * variance, 0))


@subroutine
def get_monotone_sign(mask: Any, bin_count: int, direction: int) -> int:
    """1 if `mask` becomes true as its column moves in `direction`, -1 if false, otherwise 0.

    `direction` is the column's monotone constraint: 1, -1, or 0 for none.
    """
    first, last = mask & np.uint64(1), mask >> np.uint64(max(bin_count - 1, 0)) & np.uint64(1)
    return direction * (int(last > first) - int(last < first))
