"""The names of learned definitions."""

import pytest

import rulewright
from rulewright.induce.derivation.naming import build_name

INPUTS = ["DayCharge", "NightCharge", "bill_depth_mm", "bill_length_mm", "0", "$"]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("DayCharge + NightCharge", "day_plus_night_charge"),
        ("bill_length_mm - bill_depth_mm", "bill_length_minus_depth_mm"),
        ("bill_depth_mm / bill_length_mm", "bill_depth_mm_per_bill_length_mm"),
        ('"0" / "$"', "column_0_per_value"),
        ("DayCharge * NightCharge", ""),
        ("DayCharge + 1", ""),
    ],
)
def test_build_name(expression, expected):
    inputs = "".join(f'input "{name}": number\n' for name in INPUTS)
    block = "decide y: number by first\n  otherwise x\n"
    engine = rulewright.loads(f"ruleset r format 2\n{inputs}let x = {expression}\n{block}")

    assert build_name(engine.ruleset.definitions[0].expression) == expected
