"""Money amounts add, multiply, round and compare as `decimal.Decimal` has them."""

from decimal import ROUND_HALF_UP, Decimal
from random import Random

import pytest

from rulewright import loads

CENT = Decimal("0.01")
INPUTS = "input a: number input b: number input rate: number"


def round_to_cents(amount):
    return amount.quantize(CENT, ROUND_HALF_UP)  # In `decimal`, up means away from zero.


def generate_amount(rng, max_digits=9):
    limit = 10 ** rng.randint(1, max_digits)
    return rng.randint(-limit, limit) * CENT


def generate_records(count=1000):
    rng = Random(0)
    rates = [Decimal(text) for text in ("0.5", "0.075", "1.19", "0.0125", "2.5", "0.1")]
    return [
        {"a": generate_amount(rng), "b": generate_amount(rng), "rate": rng.choice(rates)}
        for _ in range(count)
    ]


def assert_labels_equal(text, records, expected):
    engine = loads(text)
    columns = {name: [float(record[name]) for record in records] for name in records[0]}
    assert engine.predict_batch(columns).tolist() == expected
    assert [engine.predict({k: float(v) for k, v in r.items()}) for r in records] == expected


@pytest.mark.parametrize(
    ("expression", "compute"),
    [
        ("a + b", lambda a, b, rate: a + b),
        ("a + b - a", lambda a, b, rate: b),
        ("a * rate", lambda a, b, rate: a * rate),
        ("a * rate / rate", lambda a, b, rate: a),
        ("round((a - b) * rate, 2)", lambda a, b, rate: round_to_cents((a - b) * rate)),
        ("round(a / 8, 2) + b", lambda a, b, rate: round_to_cents(a / 8) + b),
        ("round(a * rate ^ 2, 2)", lambda a, b, rate: round_to_cents(a * rate**2)),
        ("round(a)", lambda a, b, rate: a.to_integral_value(ROUND_HALF_UP)),
        ("floor(a * 100)", lambda a, b, rate: a * 100),
    ],
)
def test_expression_matches_decimal(expression, compute):
    text = f"ruleset t format 2 {INPUTS} decide y: number by first otherwise {expression}"
    records = generate_records()
    assert_labels_equal(text, records, [float(compute(**record)) for record in records])


@pytest.mark.parametrize("format_version", [1, 2])
def test_linear_test_matches_decimal_at_its_bound(format_version):
    text = f"""ruleset t format {format_version} input a: number input b: number
        decide y: number by first
          rule above: if 3 * a + 1 * b > 3.3 then 1
          rule below: if 3 * a + 1 * b < 3.3 then -1
          otherwise 0"""
    amounts, signs = [record["a"] for record in generate_records(999)], [-1, 0, 1] * 333
    pairs = zip(amounts, signs, strict=True)
    records = [{"a": a, "b": Decimal("3.3") - 3 * a + sign * CENT} for a, sign in pairs]
    assert_labels_equal(text, records, signs)


@pytest.mark.parametrize("format_version", [1, 2])
def test_score_and_vote_match_decimal(format_version):
    rng = Random(1)
    amounts = [generate_amount(rng, max_digits=6) for _ in range(40)]
    rules = " ".join(f"rule R{n}: if a > {n} then {amount}" for n, amount in enumerate(amounts))
    header = f"ruleset t format {format_version} input a: number decide y: number by"
    counts = [1, 2, 4, 5, 8, 10, 16, 20, 25, 32, 40]  # Each gives a mean with few digits.
    records, totals = [{"a": n} for n in counts], {n: sum(amounts[:n]) for n in counts}
    assert_labels_equal(f"{header} score {rules}", records, [float(totals[n]) for n in counts])
    assert_labels_equal(f"{header} vote {rules}", records, [float(totals[n] / n) for n in counts])
