import numpy as np
import pandas as pd
import pytest
from error_codes import raises_code

from rulewright.estimators import RuleClassifier
from rulewright.runtime import loads

X = pd.DataFrame(np.random.default_rng(0).uniform(1, 9, (60, 2)), columns=["a", "b"])
Y = pd.Series(np.where(X.a / X.b > 1, "high", "low"), name="y")


def test_derived_values_are_computed_at_prediction():
    classifier = RuleClassifier("cart", max_depth=1, options={"derive": {"ratio": "a / b"}})

    assert classifier.fit(X, Y).predict(X).tolist() == Y.tolist()


@pytest.mark.filterwarnings("ignore:Not learned again")
def test_a_kept_last_block_that_collects_is_refused():
    kept = loads("""ruleset kept format 2
        decide y: category {high, low} by first otherwise high
        decide flags: category {high, low} by collect rule F: if y is high then high
    """)

    with raises_code("unsupported-option", match="flags"):
        RuleClassifier("cart", options={"keep": kept}).fit(X, Y)
