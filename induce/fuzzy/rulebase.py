"""A fuzzy rule base during training: inference, rule statistics and conversion to a block."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from rulewright.core import rounding
from rulewright.core.arrays import Array
from rulewright.induce.determinism import quantize_for_exact_sum
from rulewright.induce.fuzzy import losses
from rulewright.induce.fuzzy.linguistic_variables import (
    LearnedVariable,
    LinguisticVariable,
    TermIndices,
)
from rulewright.induce.fuzzy.tnorms import TNormEvaluator
from rulewright.induce.learner import FitResult
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset
from rulewright.induce.preprocessing.target import Target, raise_confidence_to_argmax
from rulewright.ruleset.ast import (
    Condition,
    HitPolicyName,
    Input,
    Rule,
    RuleSet,
    Term,
    TNorm,
    Value,
)
from rulewright.ruleset.ir.lowering import Lowering
from rulewright.runtime.backends.array.vector_evaluator import VectorProgram

Clause = tuple[int, TermIndices]  # A column index and a disjunction of its terms.
Premise = tuple[Clause, ...]

_CHUNK_ELEMENTS = 500_000


class CandidateRule(NamedTuple):
    premise: Premise  # Never empty.
    weight: float = 1.0
    # Class probabilities or a standardized value. `None`: estimate from the training rows.
    output: Array | None = None


@dataclass(frozen=True, eq=False)
class RuleBase:
    table: BinnedDataset
    variables: Sequence[LinguisticVariable]  # One per column.
    rules: Sequence[CandidateRule]
    tnorm: TNorm = "product"
    or_missing: bool = True  # Also on columns that have no missing value in `table`.

    @cached_property
    def clauses(self) -> list[Clause]:
        """The distinct clauses of all rules, sorted."""
        return sorted({clause for rule in self.rules for clause in rule.premise})

    @cached_property
    def used_terms(self) -> dict[int, list[TermIndices]]:
        """The term sets that the rules test, by column index."""
        used_terms = defaultdict(list)
        for index, terms in self.clauses:
            used_terms[index].append(terms)
        return dict(used_terms)

    @cached_property
    def evaluator(self) -> TNormEvaluator:
        indices = {clause: index for index, clause in enumerate(self.clauses)}
        rule_clauses = [[indices[clause] for clause in rule.premise] for rule in self.rules]
        return TNormEvaluator(self.tnorm, rule_clauses)

    def merge_terms(self) -> RuleBase:
        """Merge adjacent terms that no rule distinguishes."""
        variables = list(self.variables)
        new_indices = [list(range(len(variable))) for variable in variables]
        for index, used_terms in self.used_terms.items():
            if isinstance(variable := variables[index], LearnedVariable):
                variables[index], new_indices[index] = variable.merge_terms(used_terms)
        new_clauses = {
            (index, terms): (index, tuple(sorted({new_indices[index][term] for term in terms})))
            for index, terms in self.clauses
        }
        rules = [r._replace(premise=tuple([new_clauses[c] for c in r.premise])) for r in self.rules]
        return replace(self, variables=variables, rules=rules)

    def drop_unsupported(self) -> RuleBase:
        """Drop the rules whose degree is 0 on every training row."""
        fired: Array = np.any(self.stats, axis=1)
        return self if fired.all() else replace(self, rules=list(compress(self.rules, fired)))

    def iter_degrees(self, table: BinnedDataset) -> Iterator[tuple[slice, Array]]:
        """Yield each chunk of rows with its (rules, rows) degrees."""
        row_size = max(len(self.rules), len(self.clauses))
        for rows, memberships in self._iter_memberships(table, row_size):
            yield rows, self.evaluator.compute_degrees(memberships)

    def compute_coverage(self, table: BinnedDataset) -> Array:
        """Return a mask of the rows that fire at least one rule."""
        return np.concatenate([degrees.any(axis=0) for _, degrees in self.iter_degrees(table)])

    @cached_property
    def stats(self) -> Array:
        """The degree-weighted sufficient statistics. Shape (rules, statistics)."""
        target = self.table.target
        stats = np.zeros((len(self.rules), target.stat_count))
        for rows, memberships in self._iter_memberships(self.table, len(self.clauses)):
            row_stats = losses.compute_row_stats(target, rows)
            stats += self.evaluator.sum_by_degree(memberships, row_stats)
        return stats

    def compute_outputs(self) -> Array:
        """Return the rule consequents. Shape (rules, classes), or (rules, 1) for regression."""
        outputs = losses.compute_outputs(self.table.target, self.stats)
        for row, rule in zip(outputs, self.rules, strict=True):
            if rule.output is not None:
                row[:] = rule.output
        return outputs

    def to_fit_result(self, by: HitPolicyName, otherwise: bool) -> FitResult:
        target = self.table.target
        default = self._build_default_rule() if otherwise or not self.rules else None
        block = target.build_block(by, [], default, tnorm=self.tnorm)
        consequents = _build_consequents(target, self.compute_outputs())
        rules: list[Rule] = []
        all_stats = (
            quantize_for_exact_sum(self.stats) if target.classes else self.stats
        )  # Platform-independent.
        for candidate, stats, consequent in zip(self.rules, all_stats, consequents, strict=True):
            weight = candidate.weight * consequent.weight_factor
            rule = Rule(
                f"F{len(rules) + 1}",
                tuple([self._conditions[clause] for clause in candidate.premise]),
                consequent.then,
                consequent.confidence,
                weight=rounding.round_to_precision(weight, weight / 10),
                **target.compute_rule_fields(stats),
            )
            rules.append(raise_confidence_to_argmax(block, rule) if consequent.is_argmax else rule)
        return FitResult(replace(block, rules=tuple(rules)), self._terms)

    def _iter_memberships(
        self, table: BinnedDataset, row_size: int
    ) -> Iterator[tuple[slice, Array]]:
        """Yield each chunk of rows with its (clauses, rows) degrees, computed by the runtime."""
        chunk_size = max(256, _CHUNK_ELEMENTS // (row_size + table.target.stat_count))
        for start in range(0, len(table), chunk_size):
            rows = slice(start, min(start + chunk_size, len(table)))
            slots = [table.columns[index].variable.values[rows] for index in self.used_terms]
            memberships = np.empty((len(self.clauses), rows.stop - start))
            with np.errstate(all="ignore"):
                for clause, degrees in enumerate(self._program(slots)):
                    memberships[clause] = degrees
            yield rows, memberships

    def _build_default_rule(self) -> Rule:
        """Fit the `otherwise` rule to the uncovered rows, or to all rows if there are none."""
        target, uncovered = self.table.target, ~self.compute_coverage(self.table)
        stats = target.compute_stats(uncovered, target.weights[uncovered])
        source = stats if uncovered.any() else target.compute_stats(slice(None), target.weights)
        return replace(
            target.build_rule("otherwise", (), source), **target.compute_rule_fields(stats)
        )

    @cached_property
    def _terms(self) -> dict[str, tuple[Term, ...]]:
        return {
            self.table.columns[index].name: self.variables[index].build_terms(used_terms)
            for index, used_terms in self.used_terms.items()
        }

    @cached_property
    def _conditions(self) -> dict[Clause, Condition]:
        conditions = {}
        for index, used_terms in self.used_terms.items():
            variable, column = self.variables[index], self.table.columns[index]
            or_missing = self.or_missing or bool((column.codes == column.bin_count).any())
            for terms in used_terms:
                degree = _round_probability(variable.sum_frequencies(terms)) if or_missing else 0.0
                conditions[index, terms] = Condition(variable.build_test(terms), degree)
        return conditions

    @cached_property
    def _program(self) -> VectorProgram:
        """Maps the values of the tested columns to the degree of each clause."""
        columns = [self.table.columns[index] for index in self.used_terms]
        inputs = tuple(Input(c.name, c.type, terms=self._terms[c.name]) for c in columns)
        lowering = Lowering(RuleSet("", inputs, ()))
        return VectorProgram([lowering.lower_degree(c) for c in self._conditions.values()])


class _Consequent(NamedTuple):
    then: Value
    confidence: float | None = None
    is_argmax: bool = False  # False only if misclassification costs select another class.
    weight_factor: float = 1.0  # Compensates for the class balancing that `cost` lines apply.


def _build_consequents(target: Target, outputs: Array) -> list[_Consequent]:
    if not target.classes:
        return [_Consequent(target.decode_prediction(value)) for value in outputs.ravel().tolist()]
    unweighted = outputs / np.where(target.prior_weights > 0, target.prior_weights, 1)
    factors = np.ones(len(outputs)) if target.balance_weights is None else unweighted.sum(axis=1)
    probabilities = outputs if target.balance_weights is None else unweighted / factors[:, None]
    consequents = []
    for index, label in enumerate(map(target.predict_class, unweighted)):
        confidence = _round_probability(probabilities.item(index, label))
        is_argmax = bool(outputs[index, label] == outputs[index].max())
        consequents.append(
            _Consequent(target.classes[label], confidence, is_argmax, factors.item(index))
        )
    return consequents


def _round_probability(fraction: float) -> float:
    return rounding.round_probability(round(fraction, 6))
