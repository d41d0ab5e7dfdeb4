"""Greedy forward selection of fuzzy rules by the squared error of their vote.

The vote's residual on a row is the degree-weighted mean of its rules' residuals. The error with one
more rule therefore follows from a few scalars per activation, for any number of classes, and these
change only on the rows that the last selected rule fires on.
"""

from typing import NamedTuple

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.fuzzy import losses
from rulewright.induce.fuzzy.rulebase import CandidateRule, RuleBase
from rulewright.induce.jit import inline_subroutine, kernel

_MIN_GAIN = 1.0  # In squared error. A row that fires no rule contributes at least 1.
_TIE_TOLERANCE = 1e-9


class _RowState(NamedTuple):
    starts: Array  # CSR offsets: row r has activations `starts[r]` to `starts[r + 1]`.
    weights: Array
    errors: Array  # Of the vote of the selected rules.
    degree_sums: Array  # Over the selected rules.


class _ActivationState(NamedTuple):
    """One entry per (row, candidate) pair with a positive degree."""

    rules: Array
    degrees: Array
    errors: Array  # The squared error of the rule's own output.
    dot_products: (
        Array  # The rule's residual, dotted with the selected rules' weighted residual sum.
    )
    row_gains: Array  # The decrease in the row's weighted error if the rule is added.


def select_rules(candidates: RuleBase, max_rules: int) -> list[CandidateRule]:
    """Return at most `max_rules` rules in selection order. Ties go to the earliest candidate."""
    table, pool, outputs = candidates.table, candidates.rules, candidates.compute_outputs()
    loss = losses.VoteLoss(table.target)
    chunks = [
        _collect_activations(chunk, outputs, loss.y_true[span])
        for span, chunk in candidates.iter_degrees(table)
    ]
    counts, rules, degrees, errors = map(np.concatenate, zip(*chunks, strict=True))
    starts = np.r_[0, counts.cumsum()]
    rows = _RowState(starts, loss.weights, loss.abstention_errors, np.zeros(len(table)))
    row_gains = rows.weights.repeat(counts) * (rows.errors.repeat(counts) - errors)
    activations = _ActivationState(rules, degrees, errors, np.zeros(len(rules)), row_gains)
    gains = np.bincount(rules, row_gains, len(pool))
    selected: list[CandidateRule] = []
    while len(selected) < max_rules and (max_gain := gains.max(initial=0)) >= _MIN_GAIN:
        best = int(np.argmax(gains >= max_gain - _TIE_TOLERANCE))
        selected.append(pool[best])
        _add_rule(best, outputs, rows, activations, gains)
        gains[best] = -np.inf
    return selected


@kernel
def _collect_activations(
    degrees: Array, outputs: Array, y_true: Array
) -> tuple[Array, Array, Array, Array]:
    """Return the activation count per row, and each activation's rule, degree and error."""
    counts, rules = np.zeros(len(y_true), np.int64), np.empty(degrees.size, np.uint32)
    nonzero, errors, end = np.empty(degrees.size), np.empty(degrees.size), 0
    for row in range(len(y_true)):
        start = end
        for rule in range(len(outputs)):
            rules[end], nonzero[end] = rule, degrees[rule, row]
            end += degrees[rule, row] > 0
        for i in range(start, end):
            errors[i] = _compute_distance(outputs, rules[i], y_true, row)
        counts[row] = end - start
    return counts, rules[:end].copy(), nonzero[:end].copy(), errors[:end].copy()


@kernel
def _add_rule(
    best: int, outputs: Array, rows: _RowState, activations: _ActivationState, gains: Array
) -> None:
    """Add rule `best` to the vote, and update `rows`, `activations` and `gains` in place."""
    rules, degrees, errors, dots, row_gains = activations
    distances = np.empty(len(outputs))
    for rule in range(len(outputs)):
        distances[rule] = _compute_distance(outputs, rule, outputs, best)
    for row in range(rows.degree_sums.size):
        start, stop = rows.starts[row], rows.starts[row + 1]
        entry = start + np.searchsorted(rules[start:stop], best)
        if entry == stop or rules[entry] != best:
            continue
        degree, rule_error, weight = degrees[entry], errors[entry], rows.weights[row]
        degree_sum = rows.degree_sums[row]
        error = _add_error(rows.errors[row], degree_sum, degree, rule_error, dots[entry])
        degree_sum += degree
        rows.errors[row], rows.degree_sums[row] = error, degree_sum
        for i in range(np.uint64(start), np.uint64(stop)):
            # The law of cosines gives the dot product of the two rules' residuals.
            dots[i] += degree * (rule_error + errors[i] - distances[rules[i]]) / 2
            new_error = _add_error(error, degree_sum, degrees[i], errors[i], dots[i])
            gain = weight * (error - new_error)
            gains[rules[i]] += gain - row_gains[i]
            row_gains[i] = gain


@inline_subroutine
def _add_error(error: float, total: float, degree: float, rule_error: float, dot: float) -> float:
    """Return a row's squared error after a rule joins a vote whose degrees sum to `total`."""
    return (total**2 * error + 2 * degree * dot + degree**2 * rule_error) / (total + degree) ** 2


@inline_subroutine
def _compute_distance(points: Array, point: int, others: Array, other: int) -> float:
    """Return the squared Euclidean distance between `points[point]` and `others[other]`."""
    total = 0.0
    for k in range(points.shape[1]):
        total += (points[point, k] - others[other, k]) ** 2
    return total
