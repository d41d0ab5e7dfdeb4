import math
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulewright import loads
from rulewright.core.errors import RecordError
from rulewright.core.value_parsing import parse_date_ordinal, parse_number
from rulewright.data.locale_detection import parse_plain_numbers
from rulewright.ruleset.ast import NUMBER, Input
from rulewright.runtime import input_parsing


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *[("1,200", 1200), ("1,234,567.5", 1234567.5), ("1\u00a0234.5", 1234.5), ("1'200", 1200)],
        *[("12,34,567", 1234567), ("$5", 5), ("-$1,200", -1200), ("$-5", -5), ("5 €", 5)],
        *[("EUR 5", 5), ("12.5%", 12.5), ("(7.5)", -7.5), ("\u22123", -3), (" 1E3 ", 1000)],
        *[(text, None) for text in ("12,5", "0,123", "1,23,4", "1.2.3", "5 kg", "$", "1-2", "1_0")],
        *[(text, None) for text in ("--5", "(-5)", "0x10", "1,200 300", "2024-01-31")],
    ],
)
def test_parse_number_with_decimal_point(text, expected):
    assert parse_number(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"), [("12,5", 12.5), ("1.200", 1200), ("1.234,5 €", 1234.5), ("12.5", None)]
)
def test_parse_number_with_decimal_comma(text, expected):
    assert parse_number(text, ",") == expected


@pytest.mark.parametrize(
    "date_format",
    [
        *["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d.%m.%y", "%d/%m/%Y", "%m/%d/%y", "%d-%b-%y"],
        *["%d %B %Y", "%b %d, %Y", "%B %dst %Y", "%Y-%m-%dT23:30:00-05:00", "%m/%d/%Y 9:05 PM"],
    ],
)
def test_parse_common_date_formats(date_format):
    day = date(2024, 1, 31)
    assert parse_date_ordinal(day.strftime(date_format)) == day.toordinal()


def test_ambiguous_date_requires_order():
    assert parse_date_ordinal("01/02/2024") is None
    assert parse_date_ordinal("01/02/2024", "day-first") == date(2024, 2, 1).toordinal()
    assert parse_date_ordinal("01/02/2024", "month-first") == date(2024, 1, 2).toordinal()
    assert parse_date_ordinal("31/01/2024", "month-first") is None


@given(st.floats().map(repr) | st.text("0123456789.,+-eE naif", max_size=6), st.sampled_from(".,"))
def test_vectorized_number_parser_matches_scalar_parser(text, decimal):
    if (
        vectorized := parse_plain_numbers(pd.Series([text]), decimal)
    ) is not None and not math.isnan(vectorized[0]):
        assert vectorized[0] == input_parsing.create_input_parser(Input("x", NUMBER), decimal)(text)


RULES = """ruleset r format 1
input x0: number
input x1: category {F, M}
decide y: category {a, b} by first
  rule R1: if x0 > 1000 and x1 is F then a
  otherwise b
"""


def test_letter_is_boolean_only_if_category_has_both_booleans():
    assert "unseen" in loads(RULES).decide({"x0": 2000, "x1": "no"}).notes[0]


def test_record_and_batch_parse_text_identically():
    engine = loads(RULES)
    assert engine.predict({"x0": "$1,200", "x1": " f"}) == "a"
    batch = np.array([["$1,200", " f"], ["n/a", "F"]])
    assert engine.predict_batch(batch).tolist() == ["a", "b"]
    with pytest.raises(RecordError, match=r'row 2: .*"x0".*a number.*"12,5"'):
        engine.predict_batch({"x0": ["1", "12,5"], "x1": ["F", "F"]})
