import numpy as np
import pandas as pd
import pytest
from error_codes import raises_code

import rulewright
from rulewright.core.errors import OptionError
from rulewright.induce.registry import METHODS, create_learner
from rulewright.ruleset.ast import Range

CRISP_METHODS = [name for name in METHODS if not name.startswith("fuzzy")]


@pytest.mark.parametrize("method", CRISP_METHODS)
def test_integer_thresholds_are_integral_and_exhaustive(method):
    late = np.arange(240) % 6
    frame = pd.DataFrame({"late": late, "y": np.where(late >= 3, "bad", "good")})
    engine = rulewright.compile(frame, "y", method=method, reduce="none", numeric=["late"])
    predicates = [c.test for rule in engine.ruleset.rules() for c in rule.conditions]

    assert all(
        (t.low or 0) % 1 == (t.high or 0) % 1 == 0 for t in predicates if isinstance(t, Range)
    )
    assert (engine.predict_batch(frame) == frame.y).all()
    assert engine.predict({"late": 2.5}) is not None


@pytest.mark.parametrize("options", [{}, {"linear": True}, {"surrogates": 2}])
@pytest.mark.parametrize("values", [np.arange(200.0), ["a", "b"] * 100])
def test_quest_splits_on_missing_values(values, options):
    rng = np.random.default_rng(0)
    is_missing = rng.random(200) < 0.3
    frame = pd.DataFrame({"x": pd.Series(values).mask(is_missing), "z": rng.random(200)})
    engine = rulewright.compile(frame.assign(y=is_missing), "y", method="quest", **options)

    assert "x is missing" in engine.text
    assert (engine.predict_batch(frame) == is_missing).all()


@pytest.mark.parametrize("value", [10**400, -(10**5000), 2**63], ids=["large", "negative", "int64"])
def test_option_beyond_int64_is_rejected(value):
    with raises_code("invalid-option", match="min_split is out of range"):
        create_learner("cart", {"min_split": value})


@pytest.mark.parametrize("options", [{"epsilon": 10**5000}, {"column_costs": {"x": 10**400}}])
def test_shared_option_beyond_float64_is_rejected(options):
    with pytest.raises(OptionError):
        rulewright.compile(pd.DataFrame({"x": [1, 2] * 9, "y": ["a", "b"] * 9}), "y", **options)
