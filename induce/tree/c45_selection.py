"""C4.5rules' subset selection by minimum description length (MDL) of the rules and their errors."""

import math

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.jit import kernel
from rulewright.induce.preprocessing.binned_dataset import BinnedColumn, BinnedDataset
from rulewright.induce.tree.binary import ENTROPY
from rulewright.induce.tree.c45_coverage import C45Rule, RuleCoverage
from rulewright.induce.tree.multiway import compute_weighted_impurity

_THEORY_COST_FACTOR = 0.23  # Discounts the rules' bits for redundancy between columns.
_VOTE_SCALE = 1_000_000  # Votes are integers, so that removing one is exact.


def select_rules(
    candidates: list[C45Rule], coverage: RuleCoverage, tree_errors: float, max_rules: int
) -> list[C45Rule]:
    """Hill-climb from the empty set by toggling single rules, then prune to `max_rules`.

    Rules are tried by descending confidence. An uncovered row counts as an error.
    """
    candidates = sorted(candidates, key=lambda rule: -rule.confidence)
    subset = _RuleSubset(candidates, coverage, tree_errors)
    changed = True
    while changed:
        changed = False
        for index in range(len(candidates)):
            if subset.compute_toggle_cost(index) < -1e-6:
                subset.toggle(index)
                changed = True
    while len(subset.selected) > max_rules:
        # Far above `max_rules`, remove several rules per pass.
        rules_by_cost = sorted(sorted(subset.selected), key=subset.compute_toggle_cost)
        for index in rules_by_cost[: 1 + (len(rules_by_cost) - max_rules) // 10]:
            subset.toggle(index)
    return [candidates[index] for index in sorted(subset.selected)]


class _RuleSubset:
    """A subset of the candidate rules, and its votes on each training row."""

    def __init__(
        self, candidates: list[C45Rule], coverage: RuleCoverage, tree_errors: float
    ) -> None:
        table, target = coverage.table, coverage.table.target
        self._candidates, self._target = candidates, target
        self._rows = [coverage.find_rows(rule.predicates).astype(np.uint32) for rule in candidates]
        predicate_bits = {
            column.name: _compute_predicate_bits(column, table) for column in table.columns
        }
        self._rule_bits = [
            sum(predicate_bits[predicate.name] for predicate in rule.predicates)
            - _log_factorial(len(rule.predicates) - 1)
            for rule in candidates
        ]
        class_count = target.stat_count
        error_rate = (tree_errors + class_count - 1) / (len(table) + class_count)
        error_rate = 0.45 if error_rate > 0.5 else error_rate
        self._error_bits = math.log2((class_count - 1) / error_rate) + math.log2(1 - error_rate)
        self.selected: set[int] = set()
        self._bits, self._votes = 0.0, np.zeros((len(table), class_count), np.int64)

    def toggle(self, index: int) -> None:
        self._votes[self._rows[index], self._candidates[index].label] += self._get_vote_delta(index)
        self._bits += self._get_sign(index) * self._rule_bits[index]
        self.selected ^= {index}

    def compute_toggle_cost(self, index: int) -> float:
        sign, rule_count, target = self._get_sign(index), len(self.selected), self._target
        vote = self._candidates[index].label, self._get_vote_delta(index)
        errors = _compute_error_delta(
            self._votes, self._rows[index], target.codes, target.weights, *vote
        )
        old_bits = max(0, self._bits - _log_factorial(rule_count))
        new_bits = max(
            0, self._bits + sign * self._rule_bits[index] - _log_factorial(rule_count + sign)
        )
        return _THEORY_COST_FACTOR * (new_bits - old_bits) + errors * self._error_bits

    def _get_vote_delta(self, index: int) -> int:
        return self._get_sign(index) * round(self._candidates[index].confidence * _VOTE_SCALE)

    def _get_sign(self, index: int) -> int:
        return -1 if index in self.selected else 1


@kernel
def _compute_error_delta(
    votes: Array, rows: Array, labels: Array, weights: Array, label: int, vote_delta: int
) -> float:
    """Return the error change from adding `vote_delta` to `label` in `rows`. Ties are errors."""
    errors = 0.0
    for row in rows:
        true_label, was_correct, is_correct = labels[row], True, True
        for k in range(votes.shape[1]):
            margin = votes[row, true_label] - votes[row, k]
            was_correct &= (k == true_label) | (margin > 0)
            is_correct &= (k == true_label) | (
                margin + vote_delta * (true_label == label) > vote_delta * (k == label)
            )
        errors += weights[row] * (int(was_correct) - int(is_correct))
    return errors


def _compute_predicate_bits(column: BinnedColumn, table: BinnedDataset) -> float:
    """Return the bits that encode `column` and one of its categories or thresholds."""
    bits = math.log2(len(table.columns))
    if not column.is_nominal:
        return bits + 1 + math.log2(max(column.bin_count - 1, 1)) / 2
    weights = np.bincount(column.codes, table.target.weights, column.bin_count + 1)[:-1]
    return bits + compute_weighted_impurity(weights / (weights.sum() or 1), ENTROPY)


def _log_factorial(n: int) -> float:
    return math.lgamma(n + 1) / math.log(2)
