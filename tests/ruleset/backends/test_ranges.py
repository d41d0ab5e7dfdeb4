"""A value outside an input's range is an error in every export, even if no rule reads it."""

from datetime import date, time

import pytest

from rulewright.ruleset import parse

RULESET = parse("""ruleset ranges format 2
    input x: number missing {-999} from 0.5 to 2.6
    input day: date from 2020-01-01 to 2020-12-31
    input clock: time from 09:00 to 17:30
    decide y: number by first otherwise 1""")
LOW = {"x": 0.5, "day": date(2020, 1, 1), "clock": time(9)}
HIGH = {"x": 2.6, "day": date(2020, 12, 31), "clock": time(17, 30)}
OUTSIDE = {"x": 2.61, "day": date(2019, 12, 31), "clock": time(17, 30, 1)}


@pytest.mark.parametrize(
    "target", ["python", "javascript", "sqlite", "duckdb", "postgresql", "mysql", "pmml"]
)
def test_range_is_inclusive_and_enforced(target, request):
    run = request.getfixturevalue(target)

    def read_error(record):
        try:
            [[result]] = run([(RULESET, [record])])
        except Exception as error:  # Each target has an exception class of its own.
            return str(error)
        return result.get("error", "")

    [results] = run([(RULESET, [LOW, HIGH, dict.fromkeys(LOW), LOW | {"x": -999.0}])])
    assert [result["label"] for result in results] == [1] * 4
    for name, value in OUTSIDE.items():
        message = read_error(LOW | {name: value})
        assert message
        assert target == "pmml" or (name in message and "expected a value from" in message)
