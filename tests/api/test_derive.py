"""Derived values are offered to every method, and written into the rule file."""

import numpy as np
import pandas as pd
import pytest

import rulewright
from rulewright.cli.options import parse_column_flags
from rulewright.induce.registry import METHODS
from tests.error_codes import raises_code

pytestmark = pytest.mark.filterwarnings("ignore::rulewright.RulewrightWarning")

DERIVE = {"ratio": "debt / income"}


def make_loans(row_count=200):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "debt": rng.integers(1, 90, row_count) * 1.0,
            "income": rng.choice([20.0, 25, 40, 50, 80, 100, 200], row_count),
            "age": rng.integers(18, 80, row_count),
        }
    )
    frame.loc[:14, "income"], frame.loc[15:19, "debt"] = 0, np.nan
    return frame.assign(y=np.where(frame.debt / frame.income > 0.7, "bad", "good"))


LOANS = make_loans()
RATIOS = (LOANS.debt / LOANS.income).replace(np.inf, np.nan).round(10)  # The quotients terminate.


@pytest.mark.parametrize("method", METHODS)
def test_derive_equals_a_precomputed_column(method):
    precomputed = LOANS.assign(ratio=RATIOS)
    expected = rulewright.compile(precomputed, "y", method=method)

    engine = rulewright.loads(rulewright.compile(LOANS, "y", method=method, derive=DERIVE).text)

    assert "let ratio = debt / income optional" in engine.text
    assert (
        engine.text.partition("decide ")[2].split("\n")[1:]
        == (expected.text.partition("decide ")[2].split("\n")[1:])
    )
    assert engine.ruleset.definitions[0].terms == expected.ruleset.inputs[-1].terms
    np.testing.assert_allclose(engine.predict_proba(LOANS), expected.predict_proba(precomputed))


def test_ignored_columns_are_still_sources():
    engine = rulewright.compile(LOANS, "y", derive=DERIVE, ignore=["debt", "income", "age"])

    assert [i.name for i in engine.ruleset.inputs] == ["debt", "income"]
    assert [dropped.column for dropped in engine.ruleset.dropped] == ["age"]
    assert engine.predict({"debt": 9, "income": 10}) == "bad"


def test_derived_values_may_be_chained_and_of_any_type():
    start = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(60), "D")
    frame = pd.DataFrame({"start date": start, "id": [f"{'AB'[n % 2]}{n}" for n in range(60)]})
    frame["y"] = (start.day_of_week >= 5) & frame.id.str.startswith("A")
    derive = {"day": 'weekday("start date")', "flag": 'day >= 6 and id starts with "A"'}

    engine = rulewright.compile(frame, "y", derive=derive, ignore="day")

    assert [d.name for d in engine.ruleset.definitions] == ["day", "flag"]
    assert rulewright.loads(engine.text).predict_batch(frame).tolist() == frame.y.tolist()


def test_flag_and_config_give_the_same_file(tmp_path):
    data, config = tmp_path / "loans.csv", tmp_path / "config.yaml"
    LOANS.to_csv(data, index=False)
    config.write_text("derive:\n  ratio: debt / income\n")
    options = parse_column_flags(target="y", derive=["ratio = debt / income"])

    text = rulewright.compile(data, **options).text

    assert "let ratio" in text
    assert text == rulewright.compile(data, "y", config=config).text


def test_other_entry_points_accept_derive():
    import dask.dataframe as dd

    precomputed = LOANS.assign(ratio=RATIOS)
    assert str(rulewright.grow(LOANS, "y", derive=DERIVE)) == str(rulewright.grow(precomputed, "y"))
    expected = rulewright.estimate(precomputed, "y", method="cart")
    assert rulewright.estimate(LOANS, "y", method="cart", derive=DERIVE) == expected
    sampled = rulewright.compile(dd.from_pandas(LOANS, 2), "y", derive=DERIVE, sample=120)
    assert sampled.predict({"debt": 9, "income": 10, "age": 30}) == "bad"
    assert sum(rule.support for rule in sampled.ruleset.rules()) == len(LOANS)


@pytest.mark.parametrize(
    ("derive", "code", "match"),
    [
        ({"x": "y is bad"}, "derive-reads-target", '"y"'),
        ({"x": "debt / incme"}, "unknown-name", 'did you mean "income"'),
        ({"x": "year(debt)"}, "type-mismatch", "year"),
        ({"x": '"a" + "b"'}, "type-mismatch", "text"),
        ({"age": "debt + 1"}, "name-conflict", '"age"'),
        ({"y": "debt + 1"}, "name-conflict", '"y"'),
        ({"x": "debt let z = 1"}, "invalid-option", "one expression"),
        ({"x": ""}, "invalid-option", "derive"),
        (["debt / income"], "invalid-option", "derive"),
    ],
)
def test_invalid_derive_is_rejected(derive, code, match):
    with raises_code(code, match):
        rulewright.compile(LOANS, "y", derive=derive)


@pytest.mark.parametrize(
    ("expression", "expected_hint"),
    [("debt / Annual Income", 'quotes: "Annual Income"'), ("debt / aeg", "The table has debt")],
)
def test_invalid_expression_has_a_hint_about_the_table(expression, expected_hint):
    frame = LOANS.rename(columns={"income": "Annual Income"})
    with pytest.raises(rulewright.RulewrightError, match=expected_hint):
        rulewright.compile(frame, target="y", derive={"r": expression})


def test_guard_of_a_kept_definition_has_one_comment():
    engine = rulewright.loads("""
        ruleset t format 2 input debt: number input income: number let ratio = debt / income
        decide y: category {bad, good} by first otherwise good
    """)
    for _ in range(2):
        engine = rulewright.compile(LOANS, target="y", method="list", keep=engine)
        assert engine.text.count("skip a rule when ratio cannot be calculated") == 1
