"""The operators and functions of docs/language.md on plain values, for `reference`."""

import math
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal


def call_function(name, arguments):
    """None if an argument is missing or the result is not finite."""
    if None in arguments:
        return None
    try:
        result = FUNCTIONS[name](*arguments)
    except ArithmeticError, ValueError:
        return None
    if isinstance(result, int | float):
        return float(result) if math.isfinite(result) else None
    return result


def round_significant(value, magnitude=None, digits=15):
    """Round `value` at `digits` significant digits of `magnitude`, by default its own."""
    magnitude = abs(value) if magnitude is None else magnitude
    if not 1e-8 <= magnitude < 1e15:
        return value
    scale = 10.0 ** max(0, digits - 1 - math.floor(math.log10(magnitude)))
    return round(value * scale) / scale


def add_values(a, b):
    return a + b if isinstance(a, str) else round_significant(a + b, max(abs(a), abs(b)))


def round_half_away(value, places=0):
    places = math.floor(min(15, max(-15, places)))
    factor = 10.0 ** abs(places)
    scaled = value * factor if places >= 0 else value / factor
    if abs(scaled) >= 1e15:
        return value
    whole = Decimal(round_significant(scaled)).to_integral_value(ROUND_HALF_UP)
    return float(whole.scaleb(-places))


def to_date(value):
    return value.date() if isinstance(value, datetime) else value


def to_datetime(value):
    return datetime.combine(date.min, value) if isinstance(value, time) else value


def count_days(start, end):
    if isinstance(start, datetime) and isinstance(end, datetime):
        return int((end - start) / timedelta(days=1))
    return (to_date(end) - to_date(start)).days


def count_months(start, end):
    if to_date(end) < to_date(start):
        return -count_months(end, start)
    return 12 * (end.year - start.year) + end.month - start.month - (end.day < start.day)


FUNCTIONS = {
    "+": add_values,
    "-": lambda a, b: add_values(a, -b),
    "*": lambda a, b: round_significant(a * b),
    "/": lambda a, b: round_significant(a / b),
    "^": lambda a, b: round_significant(math.pow(a, b)),
    "negate": lambda a: -a,
    "abs": abs,
    "sqrt": math.sqrt,
    "log": math.log,
    "exp": math.exp,
    "floor": math.floor,
    "ceil": math.ceil,
    "round": round_half_away,
    "min": min,
    "max": max,
    "days_between": count_days,
    "months_between": count_months,
    "years_between": lambda a, b: int(count_months(a, b) / 12),
    "minutes_between": lambda a, b: int((to_datetime(b) - to_datetime(a)) / timedelta(minutes=1)),
    "year": lambda a: a.year,
    "month": lambda a: a.month,
    "day": lambda a: a.day,
    "date": to_date,
    "weekday": lambda a: a.isoweekday(),
    "hour": lambda a: a.hour,
}
