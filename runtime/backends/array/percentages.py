"""Detect fractions such as 0.75 in a column that is declared to hold percentages."""

import numpy as np

from rulewright.core.arrays import Array
from rulewright.core.errors import RecordError, quote_value
from rulewright.ruleset.ast import Input, Range, RuleSet, collect_conditions

_MAX_FRACTION = 1.5
MIN_FRACTION_COUNT = 2  # A single small value is no evidence about its column.
# In `DataFrame.attrs`: the values were parsed from cells, and their scale has been checked.
PARSED_ATTRIBUTE = "rulewright_parsed"


def find_least_bound(ruleset: RuleSet, declaration: Input) -> float:
    """The least magnitude of the numbers that the rules compare an input with."""
    tests = (test for c in collect_conditions(ruleset.rules()).values() for test in c.tests)
    ranges = [test for test in tests if isinstance(test, Range) and test.name == declaration.name]
    bounds = [bound for test in ranges for bound in (test.low, test.high)]
    bounds += [term.parameters[-1] for term in declaration.terms]
    return min((abs(bound) for bound in bounds if isinstance(bound, int | float)), default=0)


def reject_fractions(
    name: str, values: Array, scale: float, min_count: int = MIN_FRACTION_COUNT
) -> None:
    """`values` are numbers without a percent sign, or NaN. Percentages reach `scale`."""
    if scale <= _MAX_FRACTION or (np.abs(values) > _MAX_FRACTION).any():
        return
    if len(rows := np.flatnonzero(values % 1 > 0)) >= min_count:
        number = values[rows[0]]
        raise RecordError(
            f"{quote_value(name)} holds percentages, but has {number:g} without a percent sign, "
            f"which could mean {number:g}% or {100 * number:g}%",
            "write the values with a percent sign, or multiply fractions by 100.",
            code="ambiguous-value",
            column=name,
            row=int(rows[0]) + 1,
        )
