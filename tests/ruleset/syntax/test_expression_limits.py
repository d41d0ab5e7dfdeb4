"""The deepest and longest expressions run; those past a limit are refused at load."""

import pytest
import reference
from error_codes import raises_code

from rulewright import loads

HEADER = """ruleset t format 2
    input x: number term up = sigmoid(1, 0) input o: number optional input s: text
    input b: boolean
"""
RECORD = {"x": 2.0, "o": None, "s": "a", "b": True}


def nest_text(template, count, innermost="x"):
    for _ in range(count):
        innermost = template.replace("@", innermost)
    return innermost


def build_rule(condition):
    return f" decide y: number by score using lukasiewicz rule R: if {condition} then 1"


def build_chain(template, first, count):
    """`count` definitions, each computed from the one before. The last is `v1`."""
    steps = (f"let v{n - 1} = {template.replace('@', f'v{n}')}" for n in range(count, 1, -1))
    return f"let v{count} = {first} {' '.join(steps)}"


def build_results(count):
    names = ", ".join(f"y{n}: number" for n in range(count))
    return f"decide {names} by first otherwise {', '.join(['x'] * count)}"


# Each has the builder of a file, and the largest count that loads.
LIMITS = {
    "operator chain": (lambda n: build_rule(" + ".join(["x"] * n) + " > 0"), 64),
    "nested calls": (lambda n: build_rule(nest_text("sqrt(@)", n) + " > 0"), 63),
    "parentheses": (lambda n: build_rule(nest_text("(@)", n) + " > 0"), 64),
    "nested booleans": (lambda n: build_rule(nest_text("(@) is b", n, "x > 0")), 32),
    "fuzzy negations": (lambda n: build_rule(nest_text("not (b and @)", n, "x is up")), 31),
    "alternatives": (lambda n: build_rule(" or ".join(["x is up"] * n)), 499),
    "arguments": (lambda n: build_rule(f"min({', '.join(['x'] * n)}) > 0"), 64),
    "nested coalesce": (
        lambda n: build_rule(nest_text(f"coalesce({'o, ' * 63}@)", n) + " > 0"),
        15,
    ),
    "doubling numbers": (lambda n: build_chain("@ + @", "x", n) + build_rule("v1 > 0"), 500),
    "doubling booleans": (lambda n: build_chain("@ and @", "b", n) + build_rule("v1"), 500),
    "doubling text": (lambda n: build_chain("@ + @", "s", n) + build_rule("v1 is a"), 10),
    "text in a test": (lambda n: build_chain("@ + @", "s", n) + build_rule("v1 + v1 is a"), 9),
    "results": (build_results, 100),
}


@pytest.mark.parametrize("name", LIMITS)
def test_limit_is_inclusive(name):
    build_file, limit = LIMITS[name]
    engine = loads(HEADER + build_file(limit))
    expected = pytest.approx(reference.decide(engine.ruleset, RECORD).popitem()[1].label)
    assert engine.predict(RECORD) == expected
    assert engine.predict_batch({key: [value] for key, value in RECORD.items()})[0] == expected
    assert loads(engine.text).ruleset == engine.ruleset
    with raises_code("limit-exceeded"):
        loads(HEADER + build_file(limit + 1))


@pytest.mark.parametrize(
    "name", ["operator chain", "nested calls", "alternatives", "doubling text"]
)
def test_file_far_past_a_limit_is_refused(name):
    with raises_code("limit-exceeded"):
        loads(HEADER + LIMITS[name][0](3000))


def test_text_that_doubles_through_block_results_is_refused():
    blocks = (
        f"decide y{n}: boolean, t{n + 1}: text by first otherwise true, t{n} + t{n}"
        for n in range(40)
    )
    with raises_code("limit-exceeded", "1,000 texts"):
        loads(f"{HEADER} input t0: text {' '.join(blocks)}")


@pytest.mark.parametrize(
    "condition",
    ["(2 * x) + (3 * o) > 1", "(1) < x", '("a") is s', "(x) is missing", "-(2 ^ x) > o"],
)
def test_printing_keeps_significant_parentheses(condition):
    engine = loads(HEADER + build_rule(condition))
    assert loads(engine.text).ruleset == engine.ruleset
