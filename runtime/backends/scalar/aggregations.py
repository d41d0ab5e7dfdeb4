"""The IR's aggregations for one record. They visit only the rules that may fire."""

from collections.abc import Callable, Iterable, Sequence
from itertools import batched
from typing import Any

from rulewright.ruleset.ir.aggregations import (
    TIE_TOLERANCE,
    ArgMax,
    Collect,
    FirstMatch,
    GatedMatch,
    WeightedSum,
)
from rulewright.runtime.backends.decision_index import DecisionIndex, IndexNode, build_index
from rulewright.runtime.backends.scalar import codegen

type FiredRules = list[tuple[int, float]]  # The index and degree of each.

# Python's compiler holds about 12 KB for each rule of a function until it has compiled them all.
_RULES_PER_FUNCTION = 500


def partition_index(statement: FirstMatch) -> list[DecisionIndex]:
    """The decision index, split into sequential parts if it is one long bucket."""
    index = build_index(statement.block, statement.lowering)
    if isinstance(index, IndexNode):
        return [index]
    return [list(part) for part in batched(index, _RULES_PER_FUNCTION, strict=False)] or [[]]


def compile_first_match(
    statement: FirstMatch, parts: list[DecisionIndex]
) -> Callable[[Sequence[float]], int]:
    rule_count = len(statement.block.rules)
    searches = [
        _define_over_slots(statement, codegen.generate_first_match(statement, p, "return {}"))
        for p in parts
    ]

    def search_parts(values: Sequence[float]) -> int:
        return next((i for search in searches if (i := search(values)) < rule_count), rule_count)

    return searches[0] if len(searches) == 1 else search_parts


def compile_collect(statement: Collect) -> Callable[[Sequence[float]], FiredRules]:
    groups = batched(range(len(statement.block.rules)), _RULES_PER_FUNCTION, strict=False)
    parts = [
        _define_over_slots(statement, [*codegen.generate_collect(statement, g), "return fired"])
        for g in groups
    ]
    if len(parts) == 1:
        return parts[0]
    return lambda values: [rule for part in parts for rule in part(values)]


def compile_arg_max(statement: ArgMax) -> Callable[[FiredRules], int]:
    weights = statement.weights

    def find_strongest(fired: FiredRules) -> int:
        if not fired:
            return len(weights)
        strengths = [degree * weights[index] for index, degree in fired]
        threshold = max(strengths) - TIE_TOLERANCE
        return fired[[strength >= threshold for strength in strengths].index(True)][0]

    return find_strongest


def compile_gated_match(statement: GatedMatch) -> Callable[..., int]:
    gate_indices = statement.gate_indices

    def find_first(fired: FiredRules, *gates: bool) -> int:
        if True not in gates:
            return len(gate_indices)
        return next((i for i, _ in fired if gates[gate_indices[i]]), len(gate_indices))

    return find_first


def compile_weighted_sum(statement: WeightedSum) -> Callable[[FiredRules], list[float]]:
    initial = statement.initial
    sparse_weights = [[pair for pair in enumerate(row) if pair[1]] for row in statement.weights]

    def compute_totals(fired: FiredRules) -> list[float]:
        totals = list(initial)
        for index, degree in fired:
            for k, weight in sparse_weights[index]:
                totals[k] += degree * weight
        return totals

    return compute_totals


def _define_over_slots(statement: FirstMatch | Collect, lines: Iterable[str]) -> Callable[..., Any]:
    variables = codegen.format_variables(len(statement.lowering.slots))
    return codegen.define_function("values", [f"{variables} = values", *lines])
