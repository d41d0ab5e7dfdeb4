"""Edge cases of the options and tables that `compile` accepts."""

import numpy as np
import pandas as pd
import pytest
from error_codes import raises_code

import rulewright
from rulewright.core.errors import OptionError

TABLE = pd.DataFrame({"x": np.arange(120) % 10, "z": np.arange(120) % 7})
TABLE["y"] = np.where(TABLE.x > 4, "high", "low")


@pytest.mark.parametrize(
    ("options", "code", "match"),
    [
        (
            {"method": "c45", "costs": {"low": {"high": 2}}},
            "unsupported-option",
            "to list, scorecard, fuzzy-scorecard, woe-scorecard, cart, ",
        ),
        (
            {"method": "id3", "priors": "balanced"},
            "unsupported-option",
            "to list, scorecard, fuzzy-scorecard, woe-scorecard, cart, ",
        ),
        (
            {"monotone": {"x": "high"}},
            "unsupported-option",
            r"to list, scorecard, fuzzy-scorecard, woe-scorecard\. ",
        ),
        ({"wieght": "z"}, "unknown-option", 'did you mean "weight"'),
        ({"priors": np.array([0.5, 0.5])}, "invalid-option", "priors.*probability per class"),
        ({"priors": TABLE.y.value_counts()}, "invalid-option", "priors.*probability per class"),
        ({"costs": {"low": {"high": 1e308}}}, "invalid-option", "costs.*numbers from 0 to"),
    ],
)
def test_invalid_option_error_has_code_and_hint(options, code, match):
    with raises_code(code, match=match):
        rulewright.compile(TABLE, "y", **{"method": "cart"} | options)


def test_min_support_conflicts_with_min_leaf():
    with pytest.raises(OptionError, match="only one"):
        rulewright.compile(TABLE, "y", method="cart", min_support=30, min_leaf=2)


def test_numpy_boolean_option_is_accepted():
    expected, actual = (
        rulewright.compile(TABLE, "y", method="cart", prune=flag).text
        for flag in (False, np.False_)
    )
    assert actual == expected


@pytest.mark.filterwarnings("error", "ignore::rulewright.RulewrightWarning")
def test_tiny_weights_do_not_underflow():
    weights = np.where(TABLE.z == 0, 1e-300, 1e100)
    engine = rulewright.compile(TABLE, "y", method="cart", weight=weights)
    assert (engine.predict_batch(TABLE) == TABLE.y).all()


def test_single_row_pruning_path_has_no_held_out_risk():
    path = rulewright.pruning_path(TABLE[:1], "y")
    assert path.leaves.tolist() == [1]
    assert path.held_out_risk.isna().all()


def test_balanced_weights_do_not_overfit_rule_list():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(10_000, 6)).round(2), columns=list("abcdef"))
    probability = 1 / (1 + np.exp(5 - 1.3 * frame.a - (frame.b > 0)))
    frame["y"] = np.where(rng.random(10_000) < probability, "bad", "ok")

    engine = rulewright.compile(frame, "y", weight="balanced", reduce="none")

    flagged = engine.predict_batch(frame) == "bad"
    assert engine.ruleset.size.conditions <= 40
    assert (
        np.average(flagged, weights=probability) + np.average(~flagged, weights=1 - probability)
        > 1.4
    )
