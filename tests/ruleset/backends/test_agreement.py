"""Every code export, executed on its real target, reproduces the runtime's decisions."""

import itertools
import math
import os
import re
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from functools import cache
from pathlib import Path

import pytest
import reference
from conformance_cases import load_cases
from random_format2 import generate_format2_records, generate_format2_ruleset
from random_rules import generate_random_records, generate_random_ruleset, generate_random_tree

from rulewright.ruleset import format_ruleset, parse
from rulewright.ruleset.ast import IsTerm, Linear
from rulewright.runtime import Engine

# The number of random rule files per target. Set RULEWRIGHT_RANDOM_FILES to run more.
FILE_COUNTS = {
    "python": 50,
    "javascript": 50,
    "sqlite": 60,
    "duckdb": 15,
    "postgresql": 30,
    "mysql": 15,
    "spark_sql": 2,
    "pmml": 10,
}
FORMAT2_FILE_COUNTS = {
    "python": 12,
    "javascript": 12,
    "sqlite": 10,
    "duckdb": 2,
    "postgresql": 4,
    "mysql": 3,
    "spark_sql": 0,
    "pmml": 2,
}
# Spark is slow to plan a long chain of CTEs, so it runs those only in a longer run.
IS_LONG_RUN = "RULEWRIGHT_RANDOM_FILES" in os.environ
DEEP_TARGETS = [name for name in FILE_COUNTS if name != "spark_sql" or IS_LONG_RUN]
UNSUPPORTED_NAMES = {"spark_sql": r"\$\{", "mysql": r"^\s|\s$|[^\0-\uffff]"}
RULE_DIRECTORY = Path(__file__).with_name("rules")
create_engine = cache(Engine)  # Every target is compared with the same engines.


@pytest.fixture(params=FILE_COUNTS)
def target(request):
    return request.param


@pytest.fixture
def assert_agrees(target, request):
    def check(jobs, uses_reference=False):
        jobs = [(ruleset, limit_magnitudes(target, ruleset, records)) for ruleset, records in jobs]
        for (ruleset, records), results in zip(jobs, run(jobs), strict=True):
            engine = create_engine(ruleset)
            for record, result in zip(records, results, strict=True):
                context = (record, engine.text[:6000])
                assert_matches_decision(result, engine.decide(record), context)
                if uses_reference:
                    expected = reference.compute_outputs(ruleset, record)
                    assert result["outputs"].keys() == expected.keys(), context
                    assert_outputs_equal(result["outputs"], expected, context)

    run = request.getfixturevalue(target)
    return check


def supports_names(target, ruleset):
    return not any(re.search(UNSUPPORTED_NAMES.get(target, "(?!)"), n) for n in ruleset.types)


def limit_magnitudes(target, ruleset, records):
    """Replace extreme magnitudes, on which a database raises an overflow or underflow error."""
    tests = [test for rule in ruleset.rules() for c in rule.conditions for test in c.tests]
    if target == "mysql":  # It has no infinity.
        records = [record for record in records if not {math.inf, -math.inf} & {*record.values()}]
    has_products = any(isinstance(test, IsTerm | Linear) for test in tests)
    if target not in ("postgresql", "mysql") or not has_products:
        return records

    def replace_extreme(value):
        is_extreme = isinstance(value, float) and value and not 1e-300 < abs(value) < 1e300
        return 0.25 if is_extreme and math.isfinite(value) else value

    return [{name: replace_extreme(value) for name, value in record.items()} for record in records]


def to_comparable(value):
    """Convert a date or time to ISO 8601 text, and a float to an approximate comparison."""
    if isinstance(value, float):
        return pytest.approx(value, rel=1e-9, abs=1e-9)
    if isinstance(value, tuple | list):
        return list(map(to_comparable, value))
    return value.isoformat() if isinstance(value, date | time) else value


def normalize_value(actual, expected):
    """A target may write a time or datetime as text, in any form of ISO 8601."""
    if isinstance(actual, str) and isinstance(expected, datetime | time):
        actual = type(expected).fromisoformat(actual)
    return actual if isinstance(actual, float) else to_comparable(actual)


def assert_outputs_equal(outputs, expected, context):
    for name, actual in outputs.items():
        assert normalize_value(actual, expected[name]) == to_comparable(expected[name]), (
            name,
            context,
        )


def assert_matches_decision(result, decision, context):
    def assert_equal(actual, expected):
        assert normalize_value(actual, expected) == to_comparable(expected), context

    assert "error" not in result, (result, context)
    assert_outputs_equal(result["outputs"], decision.outputs, context)
    assert_equal(result["label"], decision.label)
    assert_equal(result["confidence"], decision.confidence)
    if isinstance(result["rules"], list | tuple):
        assert tuple(result["rules"]) == decision.rules, context
        assert len(result["unseen"]) == sum("unseen value" in note for note in decision.notes)
        assert tuple(result["notes"]) == decision.notes[len(result["unseen"]) :], context
        assert result["outputs"].keys() == decision.outputs.keys()
    else:
        assert_equal(result["rules"], ", ".join(decision.rules) or None)
    if (probabilities := result.get("probabilities")) is not None:
        assert len(probabilities) == len(decision.probabilities), context
        for label, probability in decision.probabilities.items():
            assert_equal(
                probabilities[label if label in probabilities else to_javascript_key(label)],
                probability,
            )


def to_javascript_key(label):
    return str(label).lower().removesuffix(".0").replace("e-0", "e-")


def test_conformance_cases(target, assert_agrees):
    cases = load_cases()[:: 15 if target == "spark_sql" and not IS_LONG_RUN else 1]
    assert_agrees([(parse(c.text), [check.record for check in c.checks]) for c in cases])


@cache
def generate_random_job(seed):
    ruleset = parse(format_ruleset(generate_random_ruleset(seed)))
    return ruleset, generate_random_records(ruleset, seed, 25)


@pytest.mark.parametrize("target", DEEP_TARGETS)
def test_random_files(target, assert_agrees):
    count = int(os.environ.get("RULEWRIGHT_RANDOM_FILES", FILE_COUNTS[target]))
    all_jobs = map(generate_random_job, itertools.count())
    jobs = (job for job in all_jobs if supports_names(target, job[0]))
    assert_agrees(itertools.islice(jobs, count))


def test_random_format2_files(target, assert_agrees):
    count = int(os.environ.get("RULEWRIGHT_RANDOM_FILES", FORMAT2_FILE_COUNTS[target]))
    rulesets = map(generate_format2_ruleset, range(count))
    jobs = [(r, generate_format2_records(r, seed, 25)) for seed, r in enumerate(rulesets)]
    assert_agrees([job for job in jobs if supports_names(target, job[0])], uses_reference=True)


@pytest.mark.parametrize("target", DEEP_TARGETS)
def test_life_example(assert_agrees):
    ruleset = parse((RULE_DIRECTORY / "life.rules").read_text(encoding="utf-8"))
    record = dict(ruleset.examples[0].record)
    changes = [{}, {"weight_kg": 126, "born": date(1940, 2, 29), "income": 10}, {"smoker": False}]
    changes += [dict.fromkeys(record), *({name: None} for name in record)]
    assert_agrees([(ruleset, [record | change for change in changes])], uses_reference=True)


def test_text_and_temporal_values(assert_agrees):
    ruleset = parse(r"""
        ruleset values format 2
        input note: text input part: text input day: date input clock: time input moment: datetime
        output joined = note + "'\"\\ */ ${x} </a> {0} %s --" + part
        output has_part = note contains part
        output has_prefix = note starts with part
        output same_day = day
        output same_clock = clock
        output same_moment = moment
        decide found: category {"it's", "a\"b"}, due: time by collect
          rule A: if note contains "." then "it's", 09:30
          rule B: if hour(moment) > 11 then "a\"b", missing
        decide Label: boolean, reply: text, at: datetime by unique
          rule C: if note starts with "[" then true, "a 'b' \\", 2024-02-29T23:59:59
          rule D: if clock > 12:00 then false, part, moment
          otherwise false, missing, missing
    """)
    texts = [None, "a.b", "[a", "A", "a", "\\E", ".", "%", "_", "é😀"]
    moments = [None, datetime(2024, 2, 29, 23, 59, 59, 250000), datetime(1900, 1, 1)]
    moments += [datetime(2100, 12, 31, 9, 5) + timedelta(hours=13 * n) for n in range(4)]
    records = [
        {"note": note, "part": part, "day": m and m.date(), "clock": m and m.time(), "moment": m}
        for (note, part), m in zip(itertools.product(texts, repeat=2), itertools.cycle(moments))
    ]
    assert_agrees([(ruleset, records[::4] + records[::11][:5])])


@pytest.mark.parametrize("target", DEEP_TARGETS)
def test_policy_with_many_dependent_expressions(assert_agrees):
    """Each `let` reads the previous one twice, so inlining them all would be exponential."""
    definitions = "\n".join(
        f"let v{n + 1} = round(v{n} * 1.05 + v{n} / (income - {n}), 2)" for n in range(4)
    )
    rules = "\n".join(
        f"rule R{n}: if v{n % 5} / income > {30 - n} or (v0 < {n} and income > 2 * v4)"
        f" then v4 * 0.{n % 5}"
        for n in range(25)
    )
    ruleset = parse(f"""ruleset policy format 2 input v0: number input income: number
        {definitions} decide rate: number by first {rules} otherwise 0""")
    pairs = itertools.product([None, 3.5, 1000.25], [None, 0.0, 4.0, 61.7, 900.0])
    assert_agrees([(ruleset, [{"v0": a, "income": b} for a, b in pairs])], uses_reference=True)


@pytest.mark.parametrize("target", ["python", "javascript", "sqlite"])
def test_text_and_temporal_inputs_are_parsed_from_text(assert_agrees):
    ruleset = parse("""ruleset parsing format 2
        input note: text missing {TBD, -9} input clock: time
        input moment: datetime written day-first missing {"9999-12-31"}
        output same_note = note output same_clock = clock output same_moment = moment
        decide y: number by first otherwise 1""")
    rows = [
        (" a b\u00a0", "9:30", "2024-03-01"),
        ("tbd ", " 09:30:15.25 ", "01/02/2024 09:30"),
        ("-9.0", "2024-03-01T17:00:00+01:00", "2024-03-01T23:30:05Z"),
        ("n/a", "n/a", "9999-12-31 00:00:00"),
    ]
    assert_agrees(
        [(ruleset, [dict(zip(("note", "clock", "moment"), r, strict=True)) for r in rows])]
    )


@pytest.mark.parametrize("target", DEEP_TARGETS)
def test_many_rules(target, assert_agrees):
    is_slow = target in ("spark_sql", "pmml")
    tree = generate_random_tree(1, leaves=40 if is_slow else 150, edits=10)
    hit_policies = ["vote"] if is_slow else ["first", "best", "vote"]
    rulesets = [replace(tree, blocks=(replace(tree.answer, by=by),)) for by in hit_policies]
    assert_agrees([(ruleset, generate_random_records(tree, 1, 40)) for ruleset in rulesets])


@pytest.mark.parametrize("target", DEEP_TARGETS)
def test_long_and_deep_conditions_on_every_null_pattern(assert_agrees):
    fallbacks = " fallback ".join(f"{'abc'[n % 3]} > {n}" for n in range(21))
    summands = " + ".join(f"{n / 10} * {'ab'[n % 2]}" for n in range(70))
    ruleset = parse(f"""
        ruleset long format 1
        input a: number term high = sigmoid(40, 5)
        input b: number term high = sigmoid(40, 5)
        input c: number
        decide y: category {{p, q}} by vote
          rule A: if ({fallbacks} or missing) then p confidence 0.9
          rule B: if {summands} < 700 then q confidence 0.7
          rule C: if c not in {{{", ".join(map(str, range(70)))}}} then q
          rule D: if a is high and b is high then p
    """)
    patterns = itertools.product([None, math.nan, -30.0, 5.0, 100.0], repeat=3)
    assert_agrees([(ruleset, [dict(zip("abc", values, strict=True)) for values in patterns])])
