import json
import math
from bisect import bisect_left
from collections import Counter
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from error_codes import raises_code
from random_format2 import generate_format2_records, generate_format2_ruleset
from typer.testing import CliRunner

import rulewright
from rulewright.api.monitor import chunks
from rulewright.cli.app import create_cli

RULES = """ruleset loans format 2
input age: number from 18 to 100
input job: category {casual, salaried} optional
decide status: category {accept, decline} by first
  rule R1: if age < 30 then decline
  rule R2: if job is casual then decline
  otherwise accept
"""
ENGINE = rulewright.loads(RULES)


def generate_rows(seed, row_count=1000, shift=0):
    rng = np.random.default_rng(seed)
    age = (rng.uniform(18, 70, row_count) + shift).round(1)
    job = rng.choice(np.array(["casual", "salaried", None]), row_count, p=[0.3, 0.6, 0.1])
    day = pd.Timestamp("2026-01-01") + pd.to_timedelta(rng.integers(90, size=row_count), "D")
    status = np.where(age + 15 * (job == "salaried") + rng.normal(0, 8, row_count) > 50, "a", "d")
    return pd.DataFrame({"age": age, "job": job, "day": day, "y": status})


def calculate_psi(reference_bins, bins):
    expected, actual = Counter(reference_bins), Counter(bins)
    shares = [
        (max(actual[key] / len(bins), 1e-4), max(expected[key] / len(reference_bins), 1e-4))
        for key in {*expected, *actual}
    ]
    return sum((a - e) * math.log(a / e) for a, e in shares)


def test_psi_matches_direct_calculation_across_chunks(monkeypatch):
    monkeypatch.setattr(chunks, "_ROWS_PER_CHUNK", 300)
    reference, data = generate_rows(0, 1001).sort_values("age"), generate_rows(1, shift=15)
    edges = sorted(reference.age)[100:1000:100]

    def list_bins(frame):
        ages = [bisect_left(edges, age) for age in frame.age]
        return ages, list(frame.job.fillna("")), list(ENGINE.predict_batch(frame))

    result = rulewright.monitor(ENGINE, data, reference)

    age, job, score = map(calculate_psi, list_bins(reference), list_bins(data), strict=True)
    expected = {"age": age, "probability(status, decline)": score, "job": job}
    assert result.psi == pytest.approx(expected) and list(result.psi) == list(expected)
    assert (result.alerts[0].kind, result.alerts[0].name) == ("psi", "age")


@pytest.mark.parametrize("method", ["list", "scorecard", "cart"])
def test_only_a_shifted_sample_alerts(method):
    training = generate_rows(0)
    engine = rulewright.compile(training, "y", method=method, ignore=["day"])

    for seed, row_count in enumerate([5, 50, 500, 20_000], 1):
        fresh = generate_rows(seed, row_count)
        assert rulewright.monitor(engine, fresh, training, time="day").alerts == ()
    alerts = rulewright.monitor(engine, generate_rows(9, shift=15)).alerts
    assert "coverage" in {alert.kind for alert in alerts}


def test_long_tail_of_categories_is_no_drift():
    codes = np.random.default_rng(0).zipf(1.5, 5000).clip(max=300)
    table = pd.DataFrame({"shop": [f"s{code}" for code in codes], "y": codes % 2 == 0})
    training, fresh = table[:1000], table[1000:]
    engine = rulewright.compile(training, "y", method="cart", reduce="none")

    result = rulewright.monitor(engine, fresh, training)

    assert result.ok and result.overall.inputs[0].unseen > 0.02 and result.psi["shop"] < 0.1


def test_invalid_values_and_lines_are_counted():
    text = "age,job\n25,casual\n17,pilot\nabc,\n,salaried\n1,2,3\n40,salaried\n"

    result = rulewright.monitor(ENGINE, StringIO(text), StringIO(text)).to_dict()

    counts = [result[key] for key in ("rows", "rejected", "undecided", "malformed_lines")]
    assert counts == [5, 2, 1, 1]
    assert [list(rates.values()) for rates in result["inputs"]] == [
        ["age", 0.2, 0, 0.2, 0.2],
        ["job", 0.2, 0.2, 0, 0],
    ]
    assert [rule["rows"] for rule in result["rules"]] == [1, 0, 1]


def test_periods_match_a_groupby():
    data = generate_rows(0)
    data.loc[:9, "day"] = None

    result = rulewright.monitor(ENGINE, data, time="day").to_frame().dropna(subset="period")

    months = data.day.dt.strftime("%Y-%m").fillna("unknown")
    actual = result[result.name == "R1"].set_index("period").value
    assert actual.to_dict() == pytest.approx((data.age < 30).groupby(months).mean().to_dict())


@pytest.mark.parametrize("seed", range(12))
def test_audit_log_of_random_file_has_no_drift_from_its_records(seed):
    engine = rulewright.Engine(generate_format2_ruleset(seed))
    records = generate_format2_records(engine.ruleset, seed, 10)
    log = "\n".join(json.dumps(engine.audit(record)) for record in records)

    result = rulewright.monitor(engine, StringIO(log), records, period="year")

    # The supports of a random file are arbitrary.
    assert {alert.kind for alert in result.alerts} <= {"coverage", "outcome"}
    assert set(result.psi.values()) == {0} and "<h1>" in result.html
    assert result.overall.undecided == sum(engine.predict(record) is None for record in records)


def test_evaluate_and_diff_read_an_audit_log(tmp_path):
    entries = [ENGINE.audit({"age": age, "job": "salaried"}) for age in (20, 35, 50, 60)]
    (log := tmp_path / "log.jsonl").write_text(
        "\n".join(json.dumps(entry | {"status": "accept"}) for entry in entries)
    )
    table = pd.DataFrame([entry["inputs"] for entry in entries]).assign(status="accept")
    edited = rulewright.loads(RULES.replace("30", "40"))

    assert rulewright.read_table(log).logged_status.tolist() == [e["label"] for e in entries]
    assert rulewright.evaluate(ENGINE, log).scores == rulewright.evaluate(ENGINE, table).scores
    assert not any("not actual outcomes" in note for note in rulewright.evaluate(ENGINE, log).notes)
    assert str(rulewright.diff(ENGINE, edited, log)) == str(rulewright.diff(ENGINE, edited, table))
    log.write_text("\n".join(map(json.dumps, entries)))
    assert any("not actual outcomes" in note for note in rulewright.evaluate(ENGINE, log).notes)


def test_command_gates_and_writes_an_escaped_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ENGINE.save("loans.rules")
    generate_rows(0).to_csv("old.csv", index=False)
    generate_rows(1, shift=15).assign(cohort="<b id=x>").to_csv("new.csv", index=False)

    def get_exit_code(arguments):
        command = f"monitor loans.rules {arguments} --reference old.csv".split()
        return CliRunner().invoke(create_cli("monitor"), command).exit_code

    assert get_exit_code("old.csv --fail-on-drift") == get_exit_code("new.csv") == 0
    assert get_exit_code("new.csv --fail-on-drift --time cohort -o page.html") == 1
    page = (tmp_path / "page.html").read_text()
    assert "&lt;b id=x&gt;" in page and "<b id=x>" not in page


@pytest.mark.parametrize(
    ("code", "row_count", "options"),
    [
        ("empty-table", 0, {}),
        ("empty-table", 5, {"reference": generate_rows(0, 0)}),
        ("unknown-column", 5, {"reference": {"age": [20]}}),
        ("unknown-column", 5, {"period": "day"}),
        ("invalid-value", 5, {"time": "job", "period": "day"}),
        ("invalid-option", 5, {"period": "hour"}),
        ("invalid-option", 5, {"max_psi": math.nan}),
    ],
)
def test_bad_input_raises(code, row_count, options):
    with raises_code(code):
        rulewright.monitor(ENGINE, generate_rows(0, row_count), **options)
