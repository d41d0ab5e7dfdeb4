"""Merging conditions preserves a rule's degree, checked exhaustively on small domains."""

import math
import random
from itertools import chain, combinations, product

import pytest
from reference import EvaluationState

from rulewright.induce.conditions import build_set_predicate, find_matching_codes, merge_conditions
from rulewright.ruleset.ast import (
    BOOLEAN,
    NUMBER,
    Condition,
    Input,
    IsMissing,
    OneOf,
    Range,
    RuleSet,
    Type,
)

TYPES = {
    "number": NUMBER,
    "boolean": BOOLEAN,
    "category": Type("category", tuple("abc")),
    "ordered": Type("ordered", tuple("dbca")),
}


def enumerate_subsets(values):
    return chain.from_iterable(combinations(values, n) for n in range(1, len(values) + 1))


def enumerate_predicates(value_type):
    predicates = [IsMissing("x"), IsMissing("x", negated=True)]
    predicates += [
        OneOf("x", s, negated)
        for s in enumerate_subsets(value_type.values)
        for negated in (False, True)
    ]
    if value_type.kind in ("number", "ordered"):
        points = value_type.values or (1.0, 2.0, 3.0)
        bounds = [(point, closed) for point in points for closed in (False, True)] + [(None, False)]
        predicates += [
            Range("x", low, high, low_closed, high_closed)
            for (low, low_closed), (high, high_closed) in product(bounds, bounds)
            if (low, high) != (None, None)
            and (None in (low, high) or points.index(low) < points.index(high))
        ]
    return predicates


def compute_degrees(conditions, value_type):
    """The degree of `conditions` for each value of x, with y = 0."""
    ruleset = RuleSet("r", (Input("x", value_type), Input("y", NUMBER)), ())
    values = [*value_type.values, "unseen"] if value_type.values else [n / 2 for n in range(9)]
    states = [EvaluationState(ruleset, {"x": value, "y": 0.0}) for value in [*values, None]]
    return [math.prod(state.evaluate_condition(c) or 0.0 for c in conditions) for state in states]


@pytest.mark.parametrize("value_type", TYPES.values(), ids=TYPES)
def test_satisfiable_condition_pairs_merge_exactly(value_type):
    predicates, rng = enumerate_predicates(value_type), random.Random(0)
    for pair in product(predicates, predicates):
        conditions = [Condition(predicate, rng.choice([0.0, 1.0, 0.5])) for predicate in pair]
        result, expected = (
            merge_conditions(conditions, {"x": value_type}),
            compute_degrees(conditions, value_type),
        )
        assert compute_degrees(result, value_type) == expected, conditions
        non_missing = expected[: len(value_type.values) or -1]
        assert len(result) == 1 or not any(non_missing) or (all(non_missing) and expected[-1]), (
            conditions
        )


@pytest.mark.parametrize("value_type", TYPES.values(), ids=TYPES)
def test_merging_preserves_degree_with_fallbacks(value_type):
    predicates, rng, surrogate = (
        enumerate_predicates(value_type),
        random.Random(1),
        Range("y", low=-1.0),
    )
    for _ in range(300):
        conditions = [
            Condition(
                rng.choice(predicates), rng.choice([0, 1, 0.5]), (surrogate,) * (rng.random() < 0.2)
            )
            for _ in range(3)
        ]
        conditions.insert(rng.randrange(4), Condition(surrogate))
        result = merge_conditions(conditions, {"x": value_type, "y": NUMBER})
        assert compute_degrees(result, value_type) == compute_degrees(conditions, value_type), (
            conditions
        )


@pytest.mark.parametrize("kind", ["boolean", "category", "ordered"])
def test_set_predicate_matches_only_its_codes(kind):
    value_type = TYPES[kind]
    count = len(value_type.values)
    for codes in enumerate_subsets(range(count)):
        predicate = build_set_predicate("x", value_type, codes)
        assert compute_degrees([Condition(predicate)], value_type) == [
            code in codes for code in range(count + 2)
        ]
        assert len(codes) == count or find_matching_codes(predicate, value_type) == set(codes)
