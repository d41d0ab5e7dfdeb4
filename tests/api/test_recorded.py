"""Warnings, the estimate and the training-rows note appear in every interface."""

import re

import numpy as np
import pandas as pd
import pytest

import rulewright
from rulewright import RulewrightWarning, evaluate, loads, report


def make_table(seed, kind="mixed"):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({name: rng.choice(["p", "q", "r"], 1000) for name in "ab"})
    signal = table.a == "p"
    if kind != "categories":
        table["x"] = rng.normal(size=1000).round(3)
    if kind == "mixed":
        signal |= table.x > 0.5
    return table.assign(y=np.where(signal ^ (rng.random(1000) < 0.15), "yes", "no"))


def has_training_rows_note(engine, table):
    return any("training rows" in note for note in evaluate(engine, table).notes)


@pytest.mark.parametrize("kind", ["mixed", "unused number", "categories"])
def test_training_rows_are_detected_and_new_rows_are_not(kind):
    table = make_table(0, kind)
    engine = rulewright.compile(table, "y", method="cart")
    edited = loads(engine.text.replace("if ", "if a is not q and ", 1))
    subsets = [] if kind == "categories" else [table[:200], table[table.b == "p"]]

    for rows in (table, table[1:], table.sample(frac=1, random_state=0), *subsets):
        assert has_training_rows_note(engine, rows) and has_training_rows_note(edited, rows)
    for seed in range(1, 6):
        assert not has_training_rows_note(engine, make_table(seed, kind)[: 1200 - 200 * seed])


def test_detection_falls_back_to_rule_counts_without_sketch():
    text = rulewright.compile(table := make_table(0), "y", method="cart").text
    engine = loads(re.sub(r"sketch: \S+", "", text))

    assert has_training_rows_note(engine, table[1:]) and not has_training_rows_note(
        engine, make_table(1)
    )


def test_the_estimate_is_recorded_and_shown_first(cli, tmp_path):
    make_table(0).to_csv(path := tmp_path / "t.csv", index=False)
    engine = loads(cli("compile", path, "--target", "y", "--method", "cart").out)
    estimate = str(rulewright.estimate(path, "y", method="cart"))

    assert engine == rulewright.compile(path, "y", method="cart", estimate=True)
    assert estimate in str(evaluate(engine, path)).splitlines()[0]
    html = report(engine, path).html
    assert html.index(estimate) < html.index("<dt>Accuracy")
    assert "estimate=True" in report(rulewright.compile(path, "y", method="cart"), path).html


def test_target_leak_is_in_warning_header_and_report():
    table = make_table(0).assign(outcome=lambda table: table.y)
    with pytest.warns(RulewrightWarning, match='"outcome" .* may leak') as caught:
        engine = loads(rulewright.compile(table, "y", method="cart").text)

    assert caught[0].filename == __file__
    for text in (engine.text, report(engine).html, report(engine, table).html):
        assert "outcome may leak the target" in text
