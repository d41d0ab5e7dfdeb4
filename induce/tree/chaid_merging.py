"""CHAID's category merging: merge until all remaining groups differ significantly (Kass 1980).

`category_stats` has one row per category present, with the missing value last. `group_ids` maps
each category to the index of its group's first member. Only those rows of `sums` are
nonzero. A `floating` category is the missing value of an ordered column, and may join any group.
"""

import math
from typing import NamedTuple

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.jit import kernel, subroutine
from rulewright.induce.tree.significance import get_group_weight, run_significance_test

_EPSILON = 1e-9
_MAX_RESPLIT_SIZE = 12  # A larger nominal group has too many bipartitions to enumerate.


class MergeOptions(NamedTuple):
    test: int
    log_alpha: float
    min_leaf: float
    exhaustive: bool
    resplit: bool


@kernel
def merge_columns(
    starts: Array,
    bins: Array,
    stats: Array,
    categories: Array,
    offsets: Array,
    nominal: Array,
    size_ratio: float,
    options: MergeOptions,
) -> tuple[Array, Array, Array]:
    """Group the categories of every column. Bin b of column c is `categories[offsets[c] + b]`.

    Return each entry's group id; each group's weight, at `starts[c] + group_id`; and per column the
    statistic, degrees of freedom, log p, log Bonferroni multiplier and group count.
    """
    entry_groups, weights = np.empty(bins.size, np.int64), np.zeros(bins.size, np.float64)
    results = np.zeros((nominal.size, 5), np.float64)
    for c in range(nominal.size):
        start, stop = starts[c], starts[c + 1]
        category_stats = np.zeros((stop - start, stats.shape[1]), np.float64)
        category_count = 0
        previous = -1
        for entry in range(start, stop):
            category = categories[offsets[c] + bins[entry]]
            category_count, previous = category_count + (category != previous), category
            entry_groups[entry] = category_count - 1
            for k in range(stats.shape[1]):
                category_stats[category_count - 1, k] += stats[entry, k] * size_ratio
        floating = not nominal[c] and offsets[c] + bins[stop - 1] == offsets[c + 1] - 1
        category_stats = category_stats[:category_count]
        group_ids = _group_categories(
            category_stats, nominal[c], floating, options.min_leaf * size_ratio, options
        )
        sums, group_count = _sum_groups(category_stats, group_ids), 0
        for i in range(category_count):
            weights[start + i] = get_group_weight(sums, i, options.test)
            group_count += group_ids[i] == i
        for entry in range(start, stop):
            entry_groups[entry] = group_ids[entry_groups[entry]]
        results[c, 0], results[c, 1], results[c, 2] = run_significance_test(sums, options.test)
        results[c, 3] = compute_log_bonferroni(
            category_count, group_count, nominal[c], floating, options.exhaustive
        )
        results[c, 4] = group_count
    return entry_groups, weights, results


@kernel
def _group_categories(
    category_stats: Array, nominal: bool, floating: bool, min_leaf: float, options: MergeOptions
) -> Array:
    group_ids = _merge_similar(category_stats, nominal, floating, options)
    sums = _sum_groups(category_stats, group_ids)
    pair = np.empty((2, category_stats.shape[1]), np.float64)
    known_count = len(category_stats) - floating
    if floating and known_count:
        partner, _ = _find_most_similar(
            sums, group_ids, known_count, 0, True, known_count, pair, options.test
        )
        separate_log_p = run_significance_test(sums, options.test)[2]
        merged_ids, merged_stats = group_ids.copy(), sums.copy()
        _merge_groups(merged_stats, merged_ids, partner, known_count)
        if run_significance_test(merged_stats, options.test)[2] < separate_log_p - _EPSILON:
            group_ids, sums = merged_ids, merged_stats
    while True:
        smallest, min_weight = -1, min_leaf - _EPSILON
        for i in range(len(category_stats)):
            if group_ids[i] == i and get_group_weight(sums, i, options.test) < min_weight:
                smallest, min_weight = i, get_group_weight(sums, i, options.test)
        if smallest < 0:
            return group_ids
        partner, _ = _find_most_similar(
            sums, group_ids, smallest, 0, nominal, known_count, pair, options.test
        )
        if partner < 0:
            return group_ids
        _merge_groups(sums, group_ids, min(smallest, partner), max(smallest, partner))


@kernel
def _merge_similar(
    category_stats: Array, nominal: bool, floating: bool, options: MergeOptions
) -> Array:
    """Repeatedly merge the pair of largest p-value, excluding a `floating` category."""
    known_count, group_count = len(category_stats) - floating, len(category_stats)
    group_ids, sums = np.empty(len(category_stats), np.int64), category_stats.copy()
    for i in range(len(category_stats)):
        group_ids[i] = i
    pair, resplit_count = np.empty((2, category_stats.shape[1]), np.float64), 0
    # Each group's most similar later group; -2 marks a stale entry.
    partners, log_ps = np.empty(known_count, np.int64), np.empty(known_count, np.float64)
    partners[:] = -2
    best, min_log_p = group_ids, 0.0
    while True:
        log_p = run_significance_test(sums, options.test)[2] if options.exhaustive else -np.inf
        if log_p <= min_log_p + _EPSILON:
            best, min_log_p = group_ids.copy(), log_p
        a = _find_closest_pair(
            sums, group_ids[:known_count], nominal, partners, log_ps, pair, options.test
        )
        if group_count <= 2 or (not options.exhaustive and log_ps[a] <= options.log_alpha):
            return best
        b = partners[a]
        _merge_groups(sums, group_ids, a, b)
        group_count -= 1
        for i in range(b):
            stale = i == a or partners[i] == a or partners[i] == b
            if nominal and i < a and group_ids[i] == i and not stale:
                stale = _compute_pair_log_p(sums, i, a, pair, options.test) >= log_ps[i] - _EPSILON
            partners[i] = -2 if stale else partners[i]
        # The cap guards against a cycle of merging and splitting.
        if (
            options.resplit
            and resplit_count < known_count
            and _resplit_group(category_stats, group_ids, a, nominal, options)
        ):
            sums = _sum_groups(category_stats, group_ids)
            group_count = group_count + 1
            resplit_count = resplit_count + 1
            partners[:] = -2


@subroutine
def _find_closest_pair(
    sums: Array,
    group_ids: Array,
    nominal: bool,
    partners: Array,
    log_ps: Array,
    pair: Array,
    test: int,
) -> int:
    """Recompute stale `partners`, and return the lower group id of the most similar pair."""
    closest = 0
    for i in range(group_ids.size):
        if group_ids[i] == i:
            if partners[i] == -2:
                partners[i], log_ps[i] = _find_most_similar(
                    sums, group_ids, i, i, nominal, group_ids.size, pair, test
                )
            if log_ps[i] > log_ps[closest] + _EPSILON:
                closest = i
    return closest


@subroutine
def _find_most_similar(
    sums: Array,
    group_ids: Array,
    i: int,
    first: int,
    nominal: bool,
    known_count: int,
    pair: Array,
    test: int,
) -> tuple[int, float]:
    """Return the mergeable group from `first` on with the largest p (or -1), and its log p."""
    best, max_log_p = -1, -np.inf
    for j in range(first, group_ids.size):
        if j != i and group_ids[j] == j:
            low, high = min(i, j), max(i, j)
            if nominal or high >= known_count or group_ids[high - 1] == low:
                log_p = _compute_pair_log_p(sums, i, j, pair, test)
                if log_p > max_log_p + _EPSILON:
                    best, max_log_p = j, log_p
                if max_log_p >= -_EPSILON:  # No p is above 1.
                    break
    return best, max_log_p


@subroutine
def _compute_pair_log_p(sums: Array, i: int, j: int, pair: Array, test: int) -> float:
    for k in range(sums.shape[1]):
        pair[0, k], pair[1, k] = sums[i, k], sums[j, k]
    return run_significance_test(pair, test)[2]


@subroutine
def _merge_groups(sums: Array, group_ids: Array, a: int, b: int) -> None:
    for k in range(sums.shape[1]):
        sums[a, k], sums[b, k] = sums[a, k] + sums[b, k], 0.0
    for i in range(b, group_ids.size):
        group_ids[i] = a if group_ids[i] == b else group_ids[i]


@kernel
def _sum_groups(category_stats: Array, group_ids: Array) -> Array:
    sums = np.zeros((len(category_stats), category_stats.shape[1]), np.float64)
    for i in range(len(category_stats)):
        for k in range(category_stats.shape[1]):
            sums[group_ids[i], k] += category_stats[i, k]
    return sums


@kernel
def _resplit_group(
    category_stats: Array, group_ids: Array, a: int, nominal: bool, options: MergeOptions
) -> bool:
    """Bipartition group `a` if it has at least 3 categories and its best halves differ."""
    members, size = np.empty(group_ids.size, np.int64), 0
    for i in range(group_ids.size):
        members[size] = i
        size += group_ids[i] == a
    if size < 3 or (nominal and size > _MAX_RESPLIT_SIZE):
        return False
    best, min_log_p = 0, options.log_alpha + 2 * _EPSILON
    for bipartition in range(1, 1 << size - 1 if nominal else size):
        halves = np.zeros((2, category_stats.shape[1]), np.float64)
        for m in range(size):
            for k in range(category_stats.shape[1]):
                halves[_get_side(bipartition, m, nominal), k] += category_stats[members[m], k]
        log_p = run_significance_test(halves, options.test)[2]
        if log_p < min_log_p - _EPSILON:
            best, min_log_p = bipartition, log_p
    second_id = -1
    for m in range(size if best else 0):
        if _get_side(best, m, nominal):
            second_id = members[m] if second_id < 0 else second_id
            group_ids[members[m]] = second_id
    return best > 0


@subroutine
def _get_side(bipartition: int, member: int, nominal: bool) -> int:
    """`bipartition` is a cut index or, if `nominal`, a bitmask of all members but the first."""
    return (bipartition << 1) >> member & 1 if nominal else int(member >= bipartition)


@kernel
def compute_log_bonferroni(
    n: int, k: int, nominal: bool, floating: bool, exhaustive: bool
) -> float:
    """Return the log of the number of ways to merge `n` categories into `k` groups."""
    if k < 2:
        return 0.0
    if exhaustive:
        return math.log(n * (n - 1.0) * ((n + 1) / 6 if nominal else 0.5))
    if not nominal:
        log_count = math.lgamma(n) - math.lgamma(k) - math.lgamma(n - k + 1)
        return log_count + math.log((k - 1 + k * (n - k)) / (n - 1) if floating else 1.0)
    stirling = np.empty(k + 1, np.float64)  # Log Stirling numbers S(i, r).
    stirling[:], stirling[1] = -np.inf, 0.0
    for i in range(2, n + 1):
        for r in range(min(i, k), 1, -1):
            a, b = math.log(r) + stirling[r], stirling[r - 1]
            stirling[r] = max(a, b) + math.log1p(math.exp(-abs(a - b)))
    return float(stirling[k])
