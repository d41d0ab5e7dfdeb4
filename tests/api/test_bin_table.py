import json

import numpy as np
import pandas as pd
import pytest
from credit_table import compile_card, generate_loans, get_card
from error_codes import raises_code

import rulewright


def test_woe_and_information_value_match_a_crosstab():
    engine = compile_card(generate_loans(), cuts={"age": [30, 65]})

    for frame, data in ((generate_loans(), None), (later := generate_loans(900, seed=1), later)):
        table = rulewright.tabulate_bins(engine, data)

        ages = pd.cut(frame.age, [0, 30, 65, 200], right=False)
        shares = pd.crosstab(ages, frame.status, normalize="columns")
        woe = np.log(shares.good / shares.bad)
        assert table.to_frame().query("characteristic == 'age'").woe.tolist() == pytest.approx(
            [*woe]
        )
        assert table.information_values["age"] == pytest.approx((shares.good - shares.bad) @ woe)
    assert "600 points are odds of 50 to 1 for good, and 20 more double them" in str(table)
    assert json.loads(json.dumps(table.to_dict()))["good_class"] == "good"


def test_rows_in_no_bin_are_listed():
    frame = generate_loans(500, seed=1)
    frame.loc[:9, "home"] = "boat"

    bins = rulewright.tabulate_bins(get_card(), frame).to_frame()

    assert bins[bins.rule.isna()][["characteristic", "rows"]].to_numpy().tolist() == [["home", 10]]


def test_stale_counts_and_overlapping_bins_are_rejected():
    with raises_code("counts-mismatch"):
        rulewright.tabulate_bins(
            rulewright.loads(get_card().text.replace("base {good: ", "base {good: 1"))
        )
    with raises_code("not-a-scorecard", match="and X overlap"):
        rulewright.tabulate_bins(
            rulewright.loads(get_card().text + "rule X: if age > 5 then {good: 1}")
        )
