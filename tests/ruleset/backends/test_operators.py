"""Each operator is defined once, and that definition works in every backend."""

import itertools
import math
import re
from datetime import date, datetime, time
from pathlib import Path
from random import Random
from typing import get_args

import pytest
import reference

from rulewright import check, loads
from rulewright.ruleset.ast import HitPolicyName
from rulewright.ruleset.ir.evaluation import compile_expression, evaluate_bounds
from rulewright.ruleset.ir.expansion import expand_expression
from rulewright.ruleset.ir.hit_policies import HIT_POLICIES
from rulewright.ruleset.ir.nodes import ExpressionNode, get_variable
from rulewright.ruleset.ir.operators import BACKENDS, FUNCTIONS, OPERATORS, apply
from rulewright.ruleset.ir.value_sets import Interval

ARCHITECTURE_PAGE = Path(__file__).parents[3] / "docs" / "architecture.md"
# These are partial, and are applied only to operands that a guard has tested.
PARTIAL_OPERATORS = {"sqrt", "log", "log10", "raw_power", "to_code"}
NUMERIC_OPERATORS = [
    name
    for name, operator in OPERATORS.items()
    if set(operator.parameters) == {"number"} and name not in PARTIAL_OPERATORS
]
TARGETS = ["python", "javascript", "sqlite", "duckdb", "postgresql", "mysql", "pmml"]
SAMPLES = {
    "number": [None, 0.0, -1.0, 2.675, -0.5, 1.1, 1000.0, 1e200, 1e-200, math.inf],
    "integer": [None, 0.0, -7.0, 12.0],
    "date": [None, date(1900, 2, 28), date(2024, 2, 29), date(2025, 2, 28)],
    "time": [None, time(0), time(23, 59, 59)],
    "datetime": [None, datetime(1969, 12, 31, 23, 59), datetime(2040, 3, 1, 9, 30, 15)],
    "text": [None, "a", "b'c"],
}
RULES = """ruleset t format 2 input x: number optional input y: number optional
    decide z: category {near, far, large, unknown} by first
      rule A: if hypot(x, y) <= 5 then near
      rule B: if max(abs(x), min(y, 2), exp(min(y, 700))) > 100 then large
      rule C: if hypot(x, y) > 5 then far
      rule D: if x > 6 and hypot(x, y) < 5.5 then near
      otherwise unknown"""


@pytest.fixture
def documented_operator():
    section = ARCHITECTURE_PAGE.read_text(encoding="utf-8").partition("## Add an operator")[2]
    exec(re.search(r"```python\n(.*?)```", section, re.DOTALL)[1], {})
    yield
    del OPERATORS["hypot"], FUNCTIONS["hypot"]


def compute_label(x, y):
    if x is None or y is None:
        return "unknown"
    if x * x + y * y <= 25:
        return "near"
    return "large" if max(abs(x), math.exp(min(y, 700))) > 100 else "far"


@pytest.mark.parametrize("name", OPERATORS)
def test_operator_has_template_for_every_backend(name):
    """A composite operator needs none, but each primitive of its expansion does."""
    parameters = OPERATORS[name].parameters
    stack = [ExpressionNode(name, "number", ())]
    if OPERATORS[name].expansion:
        stack = []
        node = apply(name, *map(get_variable, range(len(parameters))))
        stack.append(expand_expression(node, lambda part: stack.append(part) or get_variable(9)))
    while stack:
        if isinstance(node := stack.pop(), ExpressionNode) and node.operator != "variable":
            assert OPERATORS[node.operator].templates.keys() >= set(BACKENDS), node.operator
            stack += node.operands


def format_call(function, signature):
    arguments = [f"{kind}{index}" for index, kind in enumerate(signature.parameters)]
    if function == "negate":
        return f"-({arguments[0]})"
    is_named = function.isidentifier()
    return f"{function}({', '.join(arguments)})" if is_named else f" {function} ".join(arguments)


@pytest.mark.parametrize("target", TARGETS)
def test_every_function_signature_runs_on_every_target(target, request):
    """Zero divisors, overflows and arguments outside a domain give missing values, not errors."""
    calls = [format_call(name, s) for name, signatures in FUNCTIONS.items() for s in signatures]
    inputs = [f"input {kind}{index}: {kind}" for kind in SAMPLES for index in (0, 1)]
    outputs = [f"output o{index} = {call}" for index, call in enumerate(calls)]
    lines = ["ruleset t format 2", *inputs, *outputs, "decide z: number by first otherwise 1"]
    ruleset = loads("\n".join(lines)).ruleset
    records = [
        {
            f"{kind}{index}": values[position % len(values)]
            for kind, values in SAMPLES.items()
            for index, position in enumerate(positions)
        }
        for positions in itertools.product(range(len(SAMPLES["number"])), repeat=2)
    ][:: 4 if target == "pmml" else 1]
    if target == "mysql":  # It has no infinity.
        records = [record for record in records if math.inf not in record.values()]

    [results] = request.getfixturevalue(target)([(ruleset, records)])

    for record, result in zip(records, results, strict=True):
        expected_outputs = reference.compute_outputs(ruleset, record)
        for index, call in enumerate(calls):
            if " ^ " in call and math.inf in (record["number0"], record["number1"]):
                continue  # The targets' `pow` functions differ on an infinite operand.
            actual, expected = result["outputs"][f"o{index}"], expected_outputs[f"o{index}"]
            if isinstance(expected, date | time) and isinstance(actual, str):
                actual = type(expected).fromisoformat(actual)
            if isinstance(expected, float) and not call.startswith("round"):
                expected = pytest.approx(expected, rel=1e-13)
            assert actual == expected, (call, record)


def test_every_hit_policy_of_the_syntax_is_defined():
    assert set(get_args(HitPolicyName)) == HIT_POLICIES.keys()


@pytest.mark.parametrize("name", NUMERIC_OPERATORS)
def test_interval_bounds_contain_every_result(name):
    rng, operand_count = Random(0), len(OPERATORS[name].parameters)
    node = apply(name, *map(get_variable, range(operand_count)))
    evaluate = compile_expression(node)
    is_calendar = name in ("year", "month", "day", "weekday")
    samples = [1.0, 5.0, 9.0, 33.0, 60.0, 400.0] if is_calendar else [-9.5, -2.0, 0.25, 1.0, 3.0]
    for _ in range(100):
        points = [sorted(rng.choice(samples) for _ in "abc") for _ in node.operands]
        intervals = [
            Interval(rng.choice([low, -math.inf]), rng.choice([high, math.inf]))
            for low, _, high in points
        ]
        bounds = evaluate_bounds(node, lambda variable, sets=intervals: sets[variable.slot])
        for values in itertools.product(*points):
            result = evaluate(values)
            if node.type != "number":
                assert result in bounds
            elif math.isnan(result):
                assert bounds.has_missing, (intervals, values)
            else:
                assert bounds.low <= result <= bounds.high, (intervals, values)


@pytest.mark.usefixtures("documented_operator")
@pytest.mark.parametrize("target", TARGETS)
def test_documented_operator_works_in_every_backend(target, request):
    engine = loads(RULES)
    pairs = list(itertools.product([None, -200.0, -3.0, 0.0, 4.0, 6.0, 800.0], repeat=2))
    records, expected = [{"x": x, "y": y} for x, y in pairs], [compute_label(*p) for p in pairs]

    [results] = request.getfixturevalue(target)([(engine.ruleset, records)])

    assert [result["label"] for result in results] == expected
    assert [engine.predict(record) for record in records] == expected
    columns = dict(zip("xy", zip(*pairs, strict=True), strict=True))
    assert engine.predict_batch(columns).tolist() == expected


@pytest.mark.usefixtures("documented_operator")
def test_documented_operator_is_explained_and_checked():
    engine = loads(RULES)
    assert "x is 3 and y is 0, so hypot(x, y) is 3" in str(engine.explain({"x": 3, "y": 0}))
    assert "rule D can never fire" in str(check(engine))
    [change] = engine.why_not({"x": 3, "y": 4.5}, "near", fixed=["x"]).suggestions[0].changes
    assert (change.name, change.new) == ("y", 4)
