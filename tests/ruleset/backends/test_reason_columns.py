"""The `score` and `reason_N` of SQL and PMML equal those of `decide_batch`."""

import os
from itertools import product

import pytest
from conformance_cases import load_cases
from cutoff_card import CARD
from error_codes import raises_code
from random_format2 import generate_format2_records, generate_format2_ruleset
from random_rules import generate_random_records, generate_random_ruleset

import rulewright
from rulewright.ruleset import format_ruleset, parse
from rulewright.runtime import Engine

IS_LONG_RUN = "RULEWRIGHT_RANDOM_FILES" in os.environ
TARGETS = ["sqlite", "duckdb", "postgresql", "mysql", "pmml", *["spark_sql"] * IS_LONG_RUN]
APPLICANTS = [
    {"age": age, "job": job, "debt": debt}
    for age in (17, 25, 45, None)
    for job in ("casual", "salaried")
    for debt in (0, 70, None)
]


def assert_reasons_agree(run, jobs):
    for (ruleset, records), results in zip(jobs, run(jobs, reasons=4), strict=True):
        columns = Engine(ruleset).decide_batch(records, reasons=4)
        for row, result in enumerate(results):
            context = (records[row], format_ruleset(ruleset))
            expected = [columns[f"reason_{rank}"][row] for rank in range(1, 5)]
            assert result["reasons"] == expected, context
            if "score" in columns and (score := columns["score"][row]) == score:
                assert result["score"] == pytest.approx(score), context


@pytest.mark.parametrize("target", TARGETS)
def test_scorecard_with_a_cutoff(target, request):
    assert_reasons_agree(request.getfixturevalue(target), [(parse(CARD), APPLICANTS)])


@pytest.mark.parametrize("target", ["sqlite", *["duckdb", "postgresql", "pmml"] * IS_LONG_RUN])
def test_conformance_cases_and_random_files(target, request):
    cases = load_cases()[:: 1 if IS_LONG_RUN and target == "sqlite" else 10]
    jobs = [(parse(case.text), [check.record for check in case.checks]) for case in cases]
    for seed in range(int(os.environ.get("RULEWRIGHT_RANDOM_FILES", "3"))):
        ruleset = parse(format_ruleset(generate_random_ruleset(seed)))
        jobs.append((ruleset, generate_random_records(ruleset, seed, 15, infinite=False)))
        ruleset = generate_format2_ruleset(seed)
        jobs.append((ruleset, generate_format2_records(ruleset, seed, 15)))
    assert_reasons_agree(request.getfixturevalue(target), jobs)


@pytest.mark.parametrize("classes", ["a, b", "a, b, c"])
def test_scorecard_ranks_near_misses_only_if_a_label_can_have_no_loss(classes, sqlite):
    def build_scorecard(base_points):
        return parse(f"""ruleset t format 1 input x: number input y: number input w: number
            decide z: category {{{classes}}} by score base {{a: {base_points}}}
              rule R1: if x > 0 then {{a: 2}}
              rule R2: if y > 0 then {{b: 3}}
              rule R3: if w > 0 then {{{classes[-1]}: 5}}""")

    records = [dict(zip("xyw", row, strict=True)) for row in product((None, 0, 1), repeat=3)]
    rulesets = [build_scorecard(points) for points in (-3, -2, -1, 1, 4, 5, 8, 9)]
    assert_reasons_agree(sqlite, [(ruleset, records) for ruleset in rulesets])
    short, full = (rulewright.export(build_scorecard(n), "sql", reasons=4) for n in (1, 9))
    assert len(short) < 0.7 * len(full)


def test_reasons_are_default_columns_only_for_a_file_with_codes_or_a_score():
    def list_columns(text, **options):
        query = rulewright.export(parse(text), "sql", carry=[], **options)
        lines = query.rpartition("SELECT")[2].splitlines()
        return [line.rpartition(' AS "')[2].strip('",') for line in lines if ' AS "' in line]

    plain = "ruleset t format 1 input x: number decide y: number by first otherwise 1"
    columns = ["label", "confidence", "rules", "risk", "status", "score"]
    assert list_columns(CARD) == [*columns, "reason_1", "reason_2", "reason_3", "reason_4"]
    assert list_columns(CARD, reasons=0) == columns
    assert list_columns(plain) == columns[:3]
    assert list_columns(plain, reasons=1) == [*columns[:3], "reason_1"]
    with raises_code("invalid-option", match="reasons"):
        list_columns(plain, reasons=-1)


def test_default_reasons_that_exceed_a_limit_are_omitted_with_a_warning():
    rules = " ".join(f'rule R{n}: if x is {n} then 1 code "C"' for n in range(600))
    ruleset = parse(f"ruleset t format 1 input x: number decide y: number by first {rules}")
    with pytest.warns(rulewright.RulewrightWarning, match="no reasons"):
        assert "reason_1" not in rulewright.export(ruleset, "sql", dialect="postgresql")
    with raises_code("limit-exceeded"):
        rulewright.export(ruleset, "sql", dialect="postgresql", reasons=4)
