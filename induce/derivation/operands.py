"""Decide which columns can be combined, and by which operator, from their names and values."""

import re
from dataclasses import dataclass

import numpy as np

from rulewright.core.arrays import Array
from rulewright.core.value_parsing import normalize_unit
from rulewright.data.dataset import Variable
from rulewright.induce.derivation.naming import split_words

DATE_KINDS = ("date", "datetime")
_MIN_DISTINCT_VALUES = 10  # A column with fewer may hold category codes.
_MIN_PRESENT_FRACTION = 0.5
_MAX_MAGNITUDE = 1e50  # Results and their squares stay finite.
_MAX_SCALE_RATIO = 5.0  # Between the standard deviations, or the magnitudes, of two summands.
_MIN_CORRELATION = 0.75  # Evidence that columns with unrelated names measure the same quantity.
_MIN_DENOMINATOR = 0.03  # The 2nd percentile of a denominator, relative to its median.

_CODE_WORDS = {"id", "code", "key", "zip", "zipcode", "postcode", "phone", "sku", "uid", "index"}
_CODE_WORDS |= {"type", "category", "class", "group", "region", "state", "no", "nr", "number"}
_GENERIC_WORDS = {"total", "mean", "avg", "average", "max", "min", "sum", "num", "number", "per"}
# Quantities without a natural zero, of which only differences have a meaning.
_INTERVAL_QUANTITIES = {
    "year": "year yr",
    "month": "month",
    "week": "week",
    "day": "day weekday",
    "hour": "hour",
    "latitude": "lat latitude",
    "longitude": "lon lng longitude",
    "temperature": "temp temperature",
}
_RATIO_QUANTITIES = {
    "money": "amount amt assets balance budget charge charges cost costs debt expense expenses fare"
    " fee fees income payment price profit rent revenue salary savings spend tax wage",
    "length": "length width height depth diameter radius distance",
    "mass": "weight mass",
    "age": "age",
}
_UNIT_WORDS = (
    "mm cm km ft g mg kg lb lbs ml usd eur gbp pct percent years months days hours minutes"
)
_QUANTITY_BY_WORD = {
    word: quantity
    for quantity, words in (_INTERVAL_QUANTITIES | _RATIO_QUANTITIES).items()
    for word in words.split()
}


@dataclass(frozen=True, eq=False)
class Operand:
    """A column that holds a quantity or a date. `unit` and `quantity` are empty if unknown."""

    variable: Variable
    words: frozenset[str]
    unit: str
    quantity: str
    std: float
    magnitude: float  # The mean absolute value.
    can_be_numerator: bool
    can_be_denominator: bool
    clipped_values: Array  # Without outliers, and with the median for a missing value.

    @staticmethod
    def from_variable(variable: Variable) -> Operand | None:
        kind, words = variable.type.kind, split_words(re.sub(r"\d", " ", variable.name))
        if kind not in ("number", "integer", *DATE_KINDS):
            return None
        present = np.sort(variable.values[~variable.is_missing])
        if (
            len(present) < _MIN_PRESENT_FRACTION * len(variable.values)
            or np.abs(present).max() > _MAX_MAGNITUDE
            or np.count_nonzero(np.diff(present)) + 1 < _MIN_DISTINCT_VALUES
            or (kind == "integer" and _is_code_name(words))
        ):
            return None
        low, median, high = present[(len(present) * np.array([0.02, 0.5, 0.98])).astype(int)]
        clipped = np.nan_to_num(variable.values, nan=median).clip(low, high)
        quantity = kind if kind in DATE_KINDS else _infer_quantity(words, low, high)
        units = [variable.type.notation.unit or "", *sorted({*words} & {*_UNIT_WORDS.split()})]
        unit = next((normalize_unit(unit) for unit in units if unit), "")
        has_zero = present[0] >= 0 and quantity not in (*_INTERVAL_QUANTITIES, *DATE_KINDS)
        is_positive = has_zero and low > _MIN_DENOMINATOR * median
        scales = float(clipped.std()), float(np.abs(clipped).mean())
        if scales[0] < 1 / _MAX_MAGNITUDE:
            return None
        return Operand(
            variable, frozenset(words), unit, quantity, *scales, has_zero, is_positive, clipped
        )

    @property
    def can_be_added(self) -> bool:
        return self.quantity not in (*_INTERVAL_QUANTITIES, *DATE_KINDS)


def are_related(left: Operand, right: Operand, correlation: float) -> bool:
    """Whether the units, names or values suggest that the operands measure the same quantity."""
    if left.unit != right.unit or len({left.quantity, right.quantity} - {""}) > 1:
        return False
    if left.unit or (left.quantity and right.quantity) or correlation >= _MIN_CORRELATION:
        return True
    shared_words = (left.words & right.words) - _GENERIC_WORDS
    has_shared_word = left.words == right.words or any(len(word) > 2 for word in shared_words)
    return has_shared_word and left.quantity == right.quantity


def can_subtract(left: Operand, right: Operand, correlation: float) -> bool:
    if not (left.can_be_added and right.can_be_added):
        return (left.quantity, left.unit) == (right.quantity, right.unit)
    return (
        are_related(left, right, correlation)
        and _is_similar(left.std, right.std)
        and _is_similar(left.magnitude, right.magnitude)
    )


def can_divide(numerator: Operand, denominator: Operand) -> bool:
    """Whether this ratio is defined, and more conventional than its reciprocal."""
    if not (numerator.can_be_numerator and denominator.can_be_denominator):
        return False
    if not numerator.can_be_denominator:
        return True
    if numerator.quantity != denominator.quantity:  # As in `price / area` and `weight / height`.
        for quantity in ("money", "mass"):
            if quantity in (numerator.quantity, denominator.quantity):
                return numerator.quantity == quantity
    return numerator.magnitude <= denominator.magnitude  # The part over the whole.


def _is_similar(left: float, right: float) -> bool:
    return max(left, right) <= _MAX_SCALE_RATIO * min(left, right)


def _is_code_name(words: list[str]) -> bool:
    return "id" in words or not _CODE_WORDS.isdisjoint(words[-1:])


def _infer_quantity(words: list[str], low: float, high: float) -> str:
    """`low` and `high` distinguish a calendar year from a count, as in `orders_per_year`."""
    quantities = [_QUANTITY_BY_WORD[word] for word in words if word in _QUANTITY_BY_WORD]
    if "year" in quantities and low >= 1500 and high <= 2200 and "money" not in quantities:
        return "year"
    if measured := [quantity for quantity in quantities if quantity in _RATIO_QUANTITIES]:
        return measured[0]
    calendar_limits = {"year": 0, "month": 12, "week": 53, "day": 31, "hour": 24}
    return next((q for q in quantities if high <= calendar_limits.get(q, np.inf)), "")
