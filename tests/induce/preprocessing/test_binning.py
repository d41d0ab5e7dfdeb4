import math
import sys
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulewright.core import rounding
from rulewright.data.dataset import assign_stratified_folds
from rulewright.induce.preprocessing.binning import bin_numbers


def bin_and_check(values, max_bins):
    """Bin `values`, and check the result against `searchsorted`, `min` and `max`."""
    values = np.array(values, float)
    codes, present = np.empty(len(values), np.uint16), ~np.isnan(values)
    lows, highs = bin_numbers(values, max_bins, codes)
    assert (codes[~present] == len(highs)).all()
    assert (codes[present] == highs.searchsorted(values[present])).all()
    assert lows.tolist() == [values[codes == code].min() for code in range(len(lows))]
    assert highs.tolist() == [values[codes == code].max() for code in range(len(lows))]
    return codes, highs


@given(st.lists(st.floats(), max_size=30))
def test_short_column_has_one_bin_per_distinct_value(values):
    assert bin_and_check(values, 255)[1].tolist() == sorted({v for v in values if v == v})


@pytest.mark.parametrize("shape", ["normal", "lognormal", "standard_cauchy"])
def test_long_column_gets_equal_frequency_bins(shape):
    codes, highs = bin_and_check(getattr(np.random.default_rng(0), shape)(size=30_000), 100)
    assert 100 <= len(highs) <= 102
    assert np.bincount(codes).max() < 400


@pytest.mark.parametrize("filler", [0.0, np.nan])
def test_dominant_value_takes_only_one_bin(filler):
    values = np.full(40_000, filler)
    values[::40] = np.arange(1, 1001)
    assert len(bin_and_check(values, 100)[1]) > 50


@pytest.mark.parametrize(
    ("below", "above", "cut"),
    [(1.9, 3.0, 2.5), (0.122, 0.123, 0.1225), (2, 3, 2.5), (900, 1130, 1000), (-1, 1.2, 0)],
)
def test_a_threshold_is_the_shortest_decimal_near_the_middle(below, above, cut):
    assert rounding.find_shortest_decimal(below, above) == cut


@given(st.lists(st.floats(allow_nan=False), min_size=2, max_size=2, unique=True).map(sorted))
def test_a_threshold_separates_any_two_numbers(pair):
    cut = rounding.find_shortest_decimal(*pair)
    assert pair[0] <= cut < pair[1]


@pytest.mark.parametrize(
    "pair",
    [(-math.inf, x) for x in (3.0, math.pi, -math.e, 0.0, math.inf)]
    + [(x, math.inf) for x in (3.0, math.pi, -math.e, 0.0)],
)
def test_threshold_adjacent_to_infinity_is_short(pair):
    cut = rounding.find_shortest_decimal(*pair)
    assert pair[0] <= cut < pair[1]
    assert len(repr(cut)) <= 4


def test_folds_are_stratified():
    labels = np.repeat([0, 1, 2], [50, 23, 7])
    folds = assign_stratified_folds(labels, 5, np.random.default_rng(0))
    assert all(np.ptp(np.bincount(folds[labels == k], minlength=5)) <= 1 for k in range(3))


@pytest.mark.filterwarnings("error")
def test_the_largest_floats_are_binned_and_cut():
    max_float = sys.float_info.max
    values = [
        -math.inf,
        -max_float,
        -1.7e308,
        -1e308,
        0.0,
        1e308,
        1.7e308,
        1.79e308,
        max_float,
        math.inf,
    ]

    for subset in (values, values[1:2], values[-2:-1]):
        bin_and_check(subset, 255)
    for below, above in combinations(values, 2):
        assert below <= rounding.find_shortest_decimal(below, above) < above
