"""Suggest a condition or a rule: each candidate of a search is scored as a real edit."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rulewright.api.evaluate.labeled_data import LabeledData
from rulewright.core import rounding
from rulewright.core.arrays import Array
from rulewright.core.errors import OptionError, quote_value
from rulewright.ruleset.ast import (
    Block,
    Condition,
    RuleSet,
    Value,
    ValueWeights,
)
from rulewright.ruleset.ir.hit_policies import find_scored_class, get_hit_policy
from rulewright.ruleset.natural_language import describe_condition
from rulewright.ruleset.syntax.printer import format_condition, format_outcome
from rulewright.runtime import Engine
from rulewright.workbench.comparison import compare_scores
from rulewright.workbench.edits import apply_edit
from rulewright.workbench.evaluation import TableRun, evaluate_rules
from rulewright.workbench.locations import RuleLocation
from rulewright.workbench.monotonicity import count_monotone_violations, read_monotone_directions
from rulewright.workbench.payload import Json, Payload
from rulewright.workbench.rule_views import describe_conclusions_briefly
from rulewright.workbench.subgroups import Subgroup, SubgroupFinder
from rulewright.workbench.variables import Scope, get_usable_terms

_MAX_SUGGESTIONS = 3
_MAX_CANDIDATES = 6
_MAX_CONSTRAINED_CANDIDATES = 24  # The best few often violate a constraint.
_MAX_CLASSES = 4
_TESTS_PER_NAME = 10  # Roughly the number of independent thresholds.
_MIN_VARIANCE = 0.05  # Bounds a Newton step where the probabilities are near 0 or 1.


type Candidate = tuple[Json, Subgroup]  # The fields of an edit, and the conditions that it adds.


class Residuals(NamedTuple):
    """Per row of the table. A row without a decision is predicted by the mean label."""

    values: Array  # (rows, classes or 1): the one-hot or numeric label, less its prediction.
    predictions: Array
    losses: Array  # The squared error; for classes, plus 1 for a wrong decision.


def compute_residuals(run: TableRun, block_name: str) -> Residuals:
    labels, rows = run.labels[block_name], run.run_labeled_rows(block_name).predictions
    if class_count := len(labels.block.type.values):
        targets = np.equal.outer(labels.y_true, range(class_count)).astype(float)
        predicted = rows.probabilities
    else:
        targets, predicted = labels.y_true[:, None], rows.y_pred[:, None]
    predictions = np.tile(np.average(targets, 0, labels.weights), (run.row_count, 1))
    predictions[np.flatnonzero(labels.weights)[rows.is_decided]] = predicted[rows.is_decided]
    losses = ((targets - predictions) ** 2).sum(axis=1)
    if class_count:
        losses += run.compute_errors(block_name)
    return Residuals(targets - predictions, predictions, losses)


@dataclass(frozen=True)
class Suggester:
    ruleset: RuleSet  # As edited; `scope` has it recounted.
    block: Block
    scope: Scope
    recounts: bool

    def suggest_conditions(self, location: RuleLocation) -> list[Json]:
        """Conditions that keep the rows on which the rule lowers the loss, and drop the others."""
        losses = self._residuals.losses  # First, since it raises if there are no labels.
        without_rule = TableRun(Engine(location.replace_rule()), self._run.encoding)
        benefits = compute_residuals(without_rule, self.block.name).losses - losses
        degrees = self._run.compute_rule_degrees(location.block, location.rule.id)
        subgroups = self._create_finder(degrees, location.is_policy).find_single_conditions(
            benefits
        )
        edit = {"operation": "add_condition", "rule": location.rule.id}
        return self._rank_edits(
            _select_candidates(
                ((edit, s) for s in subgroups), lambda s: s.total, self._candidate_limit
            )
        )

    def suggest_rules(self) -> list[Json]:
        """Rules for the rows that another conclusion would serve better."""
        candidates = []
        for index, degrees in self._list_placements():
            finder = self._create_finder(degrees)
            candidates += [
                ({"operation": "add_rule", "index": index, "then": self._format_then(s, code)}, s)
                for code, response in self._list_responses()
                for s in finder.find_conjunctions(response)
                if s.total > 0
            ]
        return self._rank_edits(
            _select_candidates(candidates, lambda s: s.z_score, self._candidate_limit)
        )

    def _list_placements(self) -> Iterator[tuple[int, Array]]:
        """An index for the new rule, and the rows that would reach it there."""
        rule_count, is_ordered = len(self.block.rules), get_hit_policy(self.block).is_ordered
        yield 0 if is_ordered else rule_count, np.ones(self._run.row_count)
        if is_ordered and rule_count and self.block.default:
            yield rule_count, self._run.compute_rule_degrees(self.block, self.block.default.id)

    def _create_finder(self, degrees: Array, is_policy: bool = False) -> SubgroupFinder:
        """Columns that the user excluded from learning stay excluded."""
        ignored = {d.column for d in self.ruleset.dropped if "on request" in d.because}
        names = [name for name in self.scope.list_names(self.block) if name not in ignored]
        variables = [v for v in map(self.scope.get_variable, names) if v.type.kind != "text"]
        terms = {n: get_usable_terms(self.ruleset, self.block, n, is_policy) for n in names}
        return SubgroupFinder(variables, terms, self._labels.weights * degrees)

    @cached_property
    def is_constrained(self) -> bool:
        return bool(read_monotone_directions(self.ruleset, self.block))

    @property
    def _candidate_limit(self) -> int:
        return _MAX_CONSTRAINED_CANDIDATES if self.is_constrained else _MAX_CANDIDATES

    @cached_property
    def _run(self) -> TableRun:
        return self.scope.evaluation.require_run()

    @cached_property
    def _labels(self) -> LabeledData:
        if self.block.name not in self._run.labels:
            message = f"the table has no labels for {quote_value(self.block.name)}"
            raise OptionError(message, code="no-labels")
        return self._run.labels[self.block.name]

    @cached_property
    def _residuals(self) -> Residuals:
        return compute_residuals(self._run, self._labels.block.name)

    def _list_responses(self) -> Iterator[tuple[int, Array]]:
        """A class code, or a residual's sign, and each row's gain from a rule that concludes it."""
        residuals, labels = self._residuals.values, self._labels
        if not self.block.type.is_discrete:
            yield from ((sign, sign * residuals[:, 0]) for sign in (1, -1))
            return
        results = self._run.get_variable(self.block.name).values
        errors = self._run.compute_errors(self.block.name)
        error_counts = np.bincount(labels.y_true, errors, residuals.shape[1])[: residuals.shape[1]]
        for code in np.argsort(-error_counts, kind="stable")[:_MAX_CLASSES].tolist():
            if get_hit_policy(self.block).is_aggregating:
                yield code, residuals[:, code]
            else:
                gains = (labels.y_true == code) - (1 - errors)
                yield code, np.where(results < 0, residuals[:, code], gains)

    def _format_then(self, subgroup: Subgroup, code: int) -> str:
        block = self.block
        extra_values = (
            block.default.extra_values if block.default else [None] * len(block.extra_results)
        )
        return ", ".join(map(format_outcome, [self._fit_conclusion(subgroup, code), *extra_values]))

    def _fit_conclusion(self, subgroup: Subgroup, code: int) -> Value | ValueWeights:
        classes, residuals = self.block.type.values, self._residuals
        if not get_hit_policy(self.block).is_additive:
            y = self._labels.y_true
            return (
                classes[code]
                if classes
                else rounding.round_to_precision(
                    subgroup.compute_mean(y), float(y.std()) / 100 or 1
                )
            )
        if not classes:
            return _round_amount(subgroup.compute_mean(residuals.values[:, 0]))
        p = residuals.predictions[:, code]  # One Newton step on the log loss.
        variance = max(subgroup.compute_mean(p * (1 - p)), _MIN_VARIANCE)
        step = subgroup.compute_mean(residuals.values[:, code]) / variance
        points, scored_class = _round_amount(step * self.block.scale), find_scored_class(self.block)
        if len(classes) == 2 and classes[code] != scored_class:
            return ((scored_class, -points),)
        return ((classes[code], points),)

    def _rank_edits(self, candidates: Iterable[Candidate]) -> list[Json]:
        """Apply each edit, and keep those that lower the loss most within the constraints."""
        weights, name = self._labels.weights, self.block.name
        by_gain: dict[float, Json] = {}  # Edits of equal gain are equivalent on this table.
        violation_count = count_monotone_violations(self._run, self.block)
        for fields, subgroup in candidates:
            conditions = subgroup.conditions
            text = " and ".join(map(format_condition, conditions))
            edit = fields | {"block": name, "text": text, "names": _list_names(conditions)}
            engine = apply_edit(self.ruleset, Payload(edit), self.scope)
            run = evaluate_rules(engine, self.scope.table, self.recounts).run
            if run is None or count_monotone_violations(run, self.block) > violation_count:
                continue
            gains = weights * (self._residuals.losses - compute_residuals(run, name).losses)
            if (gain := float(gains.sum())) > 1e-9 * float(weights @ self._residuals.losses):
                significance = {"is_significant": self._is_significant(gains, conditions)}
                by_gain.setdefault(gain, self._describe_edit(edit, conditions, run) | significance)
        ranked = sorted(by_gain, key=lambda gain: (not by_gain[gain]["is_significant"], -gain))
        return [by_gain[gain] for gain in ranked[:_MAX_SUGGESTIONS]]

    def _is_significant(self, gains: Array, conditions: tuple[Condition, ...]) -> bool:
        """A paired z-test, against the expected maximum over all conjunctions of this size."""
        test_count = _TESTS_PER_NAME * len(self.scope.list_names(self.block))
        size = sum(condition.size for condition in conditions)
        return bool(gains.sum() ** 2 > 2 * size * np.log(test_count) * (gains @ gains))

    def _describe_edit(self, edit: Json, conditions: tuple[Condition, ...], run: TableRun) -> Json:
        block = run.labels[self.block.name].block
        rule = block.rules[edit["index"]] if "index" in edit else None
        return {
            "edit": edit,
            "conditions": [describe_condition(c, self.scope.types) for c in conditions],
            "then": rule and describe_conclusions_briefly(block, rule, self.scope.types),
            "is_first": edit.get("index") == 0 and get_hit_policy(block).is_ordered,
            "row_count": run.count_rule_rows(block)[rule.id if rule else edit["rule"]],
            "scores": [s for s in compare_scores(self._run, run) if s["block"] == block.name],
        }


def _select_candidates(
    candidates: Iterable[Candidate], get_score: Callable[[Subgroup], float], limit: int
) -> list[Candidate]:
    """The best crisp candidates, and the best fuzzy ones."""
    ranked = sorted(candidates, key=lambda candidate: -get_score(candidate[1]))
    crisp = [c for c in ranked if c[1].conditions[0].is_crisp]
    fuzzy = [c for c in ranked if not c[1].conditions[0].is_crisp]
    return crisp[:limit] + fuzzy[:limit]


def _list_names(conditions: Iterable[Condition]) -> list[str]:
    return list(dict.fromkeys(name for condition in conditions for name in condition.names))


def _round_amount(amount: float) -> float:
    return float(round(amount)) if abs(amount) >= 3 else float(f"{amount:.2g}")
