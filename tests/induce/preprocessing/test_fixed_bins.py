from datetime import date

import numpy as np
import pandas as pd
import pytest
from credit_table import generate_loans
from error_codes import raises_code

import rulewright
from rulewright.induce.registry import METHODS
from rulewright.ruleset.ast import Range

LOANS = generate_loans(500)[["income", "age", "home", "status"]]
GROUPS = {"home": [["own", "Rent"], "family"]}


@pytest.mark.parametrize("method", [name for name in METHODS if not name.startswith("fuzzy")])
def test_rules_use_only_the_fixed_cuts(method):
    cuts = {"income": [25_000.5, "50000"], "age": [28, 68]}

    engine = rulewright.compile(LOANS, "status", method=method, cuts=cuts)

    tests = [t for rule in engine.ruleset.rules() for c in rule.conditions for t in c.tests]
    ranges = [test for test in tests if isinstance(test, Range)]
    assert ranges
    for test in ranges:
        assert {test.low, test.high} <= {None, *map(float, cuts[test.name])}
        assert (test.low_closed, test.high_closed) == (test.low is not None, False)


@pytest.mark.parametrize("method", METHODS)
def test_a_group_is_never_split(method):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"home": rng.choice(["own", "rent", "family", "other", "boat"], 300)})
    rates = frame.home.map({"own": 1, "rent": 0.7, "family": 0.1, "other": 0.4, "boat": 0})
    frame["y"] = rng.random(300) < rates

    engine = rulewright.compile(frame, "y", method=method, category_groups=GROUPS)

    homes = {"home": ["own", "rent", "other", "boat"]}
    own, rent, other, boat = rulewright.loads(engine.text).predict_proba(homes)[:, 1]
    assert own == rent > other == boat


def test_dates_and_ordered_values_can_be_fixed():
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(300), "D")
    frame = pd.DataFrame({"day": days, "size": ["S", "M", "L", "XL"] * 75})
    frame["y"] = (days >= "2024-03-01") & frame["size"].isin(["L", "XL"])
    options = {"cuts": {"day": [date(2024, 3, 1)]}, "category_groups": {"size": [["S", "M"]]}}

    engine = rulewright.compile(
        frame, "y", method="cart", ordered={"size": ["S", "M", "L", "XL"]}, **options
    )

    assert "2024-03-01 then" in engine.text
    assert (rulewright.loads(engine.text).predict_batch(frame) == frame.y).all()


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"cuts": [1]}, "invalid-option"),
        ({"cuts": {"aeg": [1]}}, "unknown-column"),
        ({"cuts": {"age": []}}, "invalid-option"),
        ({"cuts": {"age": ["old"]}}, "invalid-option"),
        ({"cuts": {"age": [float("inf")]}}, "invalid-option"),
        ({"cuts": {"home": [1]}}, "invalid-option"),
        ({"cuts": {"age": [30]}, "method": "fuzzy-tree"}, "unsupported-option"),
        ({"category_groups": {"age": [[1]]}}, "invalid-option"),
        ({"category_groups": {"home": [["own", "castle"]]}}, "invalid-option"),
        ({"category_groups": {"home": [["own"], ["own", "rent"]]}}, "invalid-option"),
        ({"category_groups": {"home": []}}, "invalid-option"),
    ],
)
def test_invalid_bins_are_rejected(options, code):
    with raises_code(code):
        rulewright.compile(LOANS, "status", **options)
