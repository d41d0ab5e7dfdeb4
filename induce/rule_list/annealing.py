"""Simulated annealing (Kirkpatrick et al. 1983) of a decision list's penalized loss.

A move puts a candidate rule at `index`, either `inserted` or replacing the rule there. It changes
the statistics of the rules up to `last`.
"""

import math
from typing import NamedTuple

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.bitsets import Word
from rulewright.induce.distillation.literal_space import get_monotone_sign
from rulewright.induce.jit import count_trailing_zeros, in_place_kernel, popcount, subroutine
from rulewright.induce.rule_list.moves import DELETED, SearchSpace, draw_integer, propose_move
from rulewright.induce.rule_list.packing import PackedRows

_FULL_EVALUATION_LIMIT = 2_000  # Changed words times subsequent rules.
_EPSILON = 1e-6  # Smaller weights are rounding error.
_MAX_COST = 1e300  # A list that breaks a constraint costs more.
_Move = tuple[int, bool, int, int]  # index, inserted, last, and the rule count before the move.


class AnnealingConfig(NamedTuple):
    is_classifier: bool
    error_weight: float
    gini_weight: float
    log_loss_weight: float
    penalty: float  # Per nat of description length.
    min_support: float
    kept_count: int  # The first candidates are the rules of a kept list.
    min_gain: float  # Of a move that inserts a rule or replaces a kept one.
    initial_temperature: float
    cooling_ratio: float  # The final temperature over the initial one.
    move_budget: float  # Per condition in the list.
    operation_budget: float  # In words processed. The search ends when either budget is spent.


class AnnealingState(NamedTuple):
    """One entry per rule, then the default. The last entry holds the candidate rule."""

    rules: Array
    bitset_ids: Array  # Each entry's index into the two bitset arrays, which are not moved:
    coverage: Array  # the rows that the rule matches,
    unmatched: Array  # and the rows that no earlier rule matches.
    stats: Array
    costs: Array
    new_stats: Array
    new_costs: Array
    words: Array  # Scratch: the indices of the words with reassigned rows...
    bits: Array  # ...and those rows.
    covered_word_indices: Array  # Scratch: the indices into `words` that one rule covers.
    seed: Array

    @staticmethod
    def allocate(
        rows: PackedRows, stat_count: int, max_rules: int, max_conditions: int, seed: int
    ) -> AnnealingState:
        """The state of an empty list."""
        size, word_count = max_rules + 1, len(rows.valid_rows)
        rules = np.zeros((size, 1 + 2 * max_conditions), np.int64)
        coverage, unmatched = np.zeros((2, size, word_count), Word)
        stats, new_stats = np.zeros((2, size, stat_count + 1))
        costs, new_costs = np.zeros((2, size))
        words, bits, hits = np.zeros((3, word_count), Word)
        coverage[0] = unmatched[0] = rows.valid_rows
        stats[0] = rows.compute_stats(stat_count)
        entries = rules, np.arange(size, dtype=Word), coverage, unmatched, stats, costs
        seeds = np.array([seed], Word)
        return AnnealingState(*entries, new_stats, new_costs, words, bits, hits, seeds)


@in_place_kernel
def anneal(
    rows: PackedRows,
    space: SearchSpace,
    config: AnnealingConfig,
    directions: Array | None,
    state: AnnealingState,
    best: Array,
) -> float:
    """Search from the list in `best`. Replace it with the best list, and return that list's cost.

    An initial rule that would break a constraint is skipped.

    `directions` has each column's monotone constraint. With `None`, Numba omits that check.
    """
    rules, candidate = state.rules, len(state.rules) - 1
    count, condition_count, progress = 0, 0, 0.0
    state.costs[0] = cost = best_cost = _compute_loss(state.stats[0], config)
    loaded_count, is_loading = 0, True
    while is_loading or progress < 1:
        if is_loading and not best[loaded_count, 0]:
            is_loading, progress, best_cost = False, 0.0, cost
            _copy_rules(rules, count, best)
        if is_loading:
            _copy_array(best[loaded_count], rules[candidate])
            index, inserted, loaded_count = count, True, loaded_count + 1
        else:
            index, inserted = propose_move(rules[candidate], count, rows.codes, space, state)
        progress += 1 / (config.move_budget * (condition_count + 10))
        if inserted and count + 1 == candidate:
            continue
        coverage = state.coverage[state.bitset_ids[candidate]]
        _compute_coverage(rules[candidate], rows, space, coverage, state.bits)
        word_count = _find_changes(index, inserted, state)
        progress += len(rows.valid_rows) / config.operation_budget
        # Large moves are the most expensive to evaluate and are rarely accepted, so subsample them.
        size = 0 if is_loading else word_count * (count - index + 1)
        if draw_integer(state.seed, size) > _FULL_EVALUATION_LIMIT:
            continue
        last, operations = _reassign_rows(index, inserted, word_count, rows, state)
        progress += operations / config.operation_budget
        move = index, inserted, last, count
        delta = _compute_cost_delta(move, space, config, state)
        temperature = config.initial_temperature * config.cooling_ratio**progress
        tolerance = -temperature * math.log((draw_integer(state.seed, 1 << 30) + 1) / (1 << 30))
        if is_loading:
            tolerance = _MAX_COST
        elif tolerance - config.min_gain < delta <= tolerance and (
            inserted or _is_kept(rules[index], space, config)
        ):
            continue
        if delta > tolerance:
            continue
        if directions is not None and not _is_monotone(move, space, directions, config, state):
            continue
        count, condition_count = _apply_move(move, config, state)
        cost += delta
        if cost < best_cost - _EPSILON and not is_loading:
            best_cost = cost
            _copy_rules(rules, count, best)
    return best_cost


@subroutine
def _is_kept(rule: Array, space: SearchSpace, config: AnnealingConfig) -> bool:
    is_kept = False
    for index in range(config.kept_count):
        is_kept |= _are_equal(rule, space.candidates[index])
    return is_kept


@subroutine
def _copy_rules(source: Array, count: int, destination: Array) -> None:
    """Copy `count` rules and the default."""
    for entry in range(count + 1):
        _copy_array(source[entry], destination[entry])


@subroutine
def _copy_array(source: Array, destination: Array) -> None:
    for i in range(Word(source.size)):
        destination[i] = source[i]


@subroutine
def _are_equal(a: Array, b: Array) -> bool:
    is_equal = True
    for i in range(Word(a.size)):
        is_equal &= a[i] == b[i]
    return is_equal


@subroutine
def _compute_coverage(
    rule: Array, rows: PackedRows, space: SearchSpace, coverage: Array, scratch: Array
) -> None:
    """Write the rows that `rule` matches to `coverage`. A bin is in a mask exactly when the last
    bin is, unless an odd number of mask edges separate the two."""
    word_count, one = Word(coverage.size), Word(1)
    for w in range(word_count):
        coverage[w] = rows.valid_rows[w] if rule[0] != DELETED else Word(0)
    for position in range(rule[0]):
        column, mask = rule[1 + 2 * position], Word(rule[2 + 2 * position])
        last_bin = Word(space.bin_counts[column] - (not space.has_missing[column]))
        edges = (mask ^ mask >> one) & (one << last_bin) - one
        if popcount(edges) == 1:
            parity = rows.prefix_sets[column, count_trailing_zeros(edges)]
        else:
            parity = scratch
            for w in range(word_count):
                scratch[w] = 0
            while edges:
                prefix = rows.prefix_sets[column, count_trailing_zeros(edges)]
                edges &= edges - one
                for w in range(word_count):
                    scratch[w] ^= prefix[w]
        last_bin_fill = Word(0) - (mask >> last_bin & one)
        for w in range(word_count):
            coverage[w] &= parity[w] ^ last_bin_fill


@subroutine
def _find_changes(index: int, inserted: bool, state: AnnealingState) -> int:
    """List the rows that the candidate gains or loses, and return their word count."""
    new, old_id = state.coverage[state.bitset_ids[-1]], state.bitset_ids[index]
    old, unmatched = state.coverage[old_id], state.unmatched[old_id]
    word_count, old_mask = Word(0), Word(0) if inserted else ~Word(0)
    for w in range(Word(new.size)):
        differing = (new[w] ^ old[w] & old_mask) & unmatched[w]
        state.words[word_count], state.bits[word_count] = w, differing
        word_count += Word(differing != 0)
    return int(np.int64(word_count))


@subroutine
def _reassign_rows(
    index: int, inserted: bool, word_count: int, rows: PackedRows, state: AnnealingState
) -> tuple[int, int]:
    """Move the changed rows between the candidate and the later rules that match them.

    Fill `new_stats`, and return the index of the last changed rule and the words processed.
    """
    words, bits = state.words, state.bits
    new, candidate_stats = state.coverage[state.bitset_ids[-1]], state.new_stats[-1]
    for k in range(Word(candidate_stats.size)):
        candidate_stats[k] = 0.0 if inserted else state.stats[index, k]
    entry, operations, active = index - inserted, 0, Word(word_count)
    finished_count = Word(0)
    while active:
        entry, operations = entry + 1, operations + int(np.int64(active))
        delta, coverage = state.new_stats[entry], state.coverage[state.bitset_ids[entry]]
        for k in range(Word(candidate_stats.size)):
            delta[k] = 0.0
        hit_count = Word(0)
        for a in range(active):
            state.covered_word_indices[hit_count] = a
            hit_count += Word(bits[a] & coverage[words[a]] != 0)
        support = 0.0
        for a in state.covered_word_indices[:hit_count]:
            w, hit = words[a], bits[a] & coverage[words[a]]
            moved = popcount(hit) - 2 * popcount(hit & new[w])
            delta[rows.slots[w, 0]] += moved * rows.contributions[w, 0]
            delta[rows.slots[w, 1]] += moved * rows.contributions[w, 1]
            support += moved * rows.contributions[w, 2]
            bits[a] ^= hit
            finished_count += Word(bits[a] == 0)
        delta[-1] = support
        if 4 * finished_count >= active:
            remaining = Word(0)
            for a in range(active):
                words[remaining], bits[remaining] = words[a], bits[a]
                remaining += Word(bits[remaining] != 0)
            active, finished_count = remaining, Word(0)
        for k in range(Word(candidate_stats.size)):
            candidate_stats[k] -= delta[k]
            delta[k] += state.stats[entry, k]
    return entry, operations


@subroutine
def _sum_weights(stats: Array, config: AnnealingConfig) -> float:
    weight = 0.0
    for k in range(stats.size - 1 if config.is_classifier else 1):
        weight += stats[k]
    return weight


@subroutine
def _compute_loss(stats: Array, config: AnnealingConfig) -> float:
    """Squared error for a numeric target.

    For classes, a blend of the error count (the objective), the Brier score (which rewards progress
    between error counts) and log loss (which is sensitive to rare classes).
    """
    weight, class_count = _sum_weights(stats, config), stats.size - 1
    if weight < _EPSILON:
        return 0.0
    if not config.is_classifier:
        return float(-(stats[1] ** 2) / (weight + 1) / 2)
    squares, majority, log_loss = 0.0, 0.0, weight * math.log(weight + 1)
    for k in range(Word(class_count)):
        squares, majority = squares + stats[k] ** 2, max(majority, stats[k])
        if stats[k] > _EPSILON:
            log_loss -= stats[k] * math.log(stats[k] + 1 / class_count)
    errors, gini = weight - majority, weight - squares / weight
    return (
        config.error_weight * errors + config.gini_weight * gini + config.log_loss_weight * log_loss
    )


@subroutine
def _compute_cost_delta(
    move: _Move, space: SearchSpace, config: AnnealingConfig, state: AnnealingState
) -> float:
    """Fill `new_costs`. A rule left without rows costs nothing, since it will be removed."""
    index, inserted, last, count = move
    delta = 0.0 if inserted else -state.costs[index]
    for step in range(index - inserted, last + 1):
        entry = step if step > index - inserted else len(state.rules) - 1
        rule, stats = state.rules[entry], state.new_stats[entry]
        if entry == step and _are_equal(stats, state.stats[entry]):
            state.new_costs[entry] = state.costs[entry]
            continue
        cost = _compute_loss(stats, config)
        if entry != count and _sum_weights(stats, config) >= _EPSILON:
            cost += 0.0 if stats[-1] >= config.min_support else np.inf
            for position in range(rule[0]):
                column, mask = rule[1 + 2 * position], Word(rule[2 + 2 * position])
                missing = popcount(mask >> Word(space.bin_counts[column]))
                length = space.literal_lengths[column, popcount(mask) - missing, missing]
                cost += config.penalty * length
        elif entry == count and stats[-1] < _EPSILON:
            cost = np.inf
        state.new_costs[entry] = cost
        delta += cost - (state.costs[entry] if step == entry else 0.0)
    return delta


@subroutine
def _is_monotone(
    move: _Move,
    space: SearchSpace,
    directions: Array,
    config: AnnealingConfig,
    state: AnnealingState,
) -> bool:
    """Whether each rule of sign 1 predicts at least every later rule, and of sign -1 at most."""
    index, inserted, last, count = move
    minimum, maximum = np.inf, -np.inf
    for step in range(count + inserted, -1, -1):
        entry = len(state.rules) - 1 if step == index else step - (inserted and step > index)
        is_changed = step == index or index <= entry <= last
        stats = state.new_stats[entry] if is_changed else state.stats[entry]
        weight, rule = _sum_weights(stats, config), state.rules[entry]
        if weight < _EPSILON:
            continue
        value = stats[1] / weight
        for position in range(rule[0]):
            column, mask = rule[1 + 2 * position], Word(rule[2 + 2 * position])
            sign = get_monotone_sign(mask, space.bin_counts[column], directions[column])
            if (sign > 0 and value < maximum) or (sign < 0 and value > minimum):
                return False
        minimum, maximum = min(minimum, value), max(maximum, value)
    return True


@subroutine
def _apply_move(move: _Move, config: AnnealingConfig, state: AnnealingState) -> tuple[int, int]:
    """Apply the move and remove rules without rows. Return the rule and condition counts."""
    index, inserted, last, count = move
    candidate, bitset_ids = len(state.rules) - 1, state.bitset_ids
    for step in range(index - inserted, last + 1):
        entry = step if step > index - inserted else candidate
        state.costs[entry] = state.new_costs[entry]
        _copy_array(state.new_stats[entry], state.stats[entry])
    _copy_array(state.unmatched[bitset_ids[index]], state.unmatched[bitset_ids[candidate]])
    for entry in range(count if inserted else index - 1, index - 1, -1):
        _move_entry(state, entry, entry + 1)
    _move_entry(state, candidate, index)
    for entry in range(index, last + inserted):
        unmatched, coverage = state.unmatched[bitset_ids[entry]], state.coverage[bitset_ids[entry]]
        next_unmatched = state.unmatched[bitset_ids[entry + 1]]
        for w in range(Word(unmatched.size)):
            next_unmatched[w] = unmatched[w] & ~coverage[w]
    count, kept, condition_count = count + inserted, 0, 0
    for entry in range(count + 1):
        if entry == count or _sum_weights(state.stats[entry], config) >= _EPSILON:
            if kept < entry:
                _move_entry(state, entry, kept)
            kept, condition_count = kept + 1, condition_count + state.rules[kept, 0]
    return kept - 1, condition_count


@subroutine
def _move_entry(state: AnnealingState, source: int, destination: int) -> None:
    _copy_array(state.rules[source], state.rules[destination])
    _copy_array(state.stats[source], state.stats[destination])
    state.costs[destination] = state.costs[source]
    ids = state.bitset_ids
    ids[destination], ids[source] = ids[source], ids[destination]
