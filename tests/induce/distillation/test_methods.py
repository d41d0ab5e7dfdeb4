"""The `list` and `scorecard` learners, on synthetic tables with a known ground truth."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from error_codes import raises_code
from threadpoolctl import threadpool_info, threadpool_limits

import rulewright
from rulewright.api.check import check

pytestmark = pytest.mark.parametrize("method", ["list", "scorecard"])


def generate_inputs(row_count, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.random((row_count, 4)).round(3), columns=list("abcd"))
    return frame.assign(colour=rng.choice(["red", "green", "blue", "grey"], row_count)), rng


def generate_from_rules(row_count, seed, noise=0.1):
    frame, rng = generate_inputs(row_count, seed)
    y_true = (frame.a > 0.6) & (frame.b <= 0.5) | frame.colour.isin(["red"]) & (frame.c > 0.3)
    return frame.assign(y=np.where(y_true ^ (rng.random(row_count) < noise), "yes", "no"))


def generate_logistic(row_count, seed, offset=0.0):
    """The probability of `yes` is a smooth function of a, b and c."""
    frame, rng = generate_inputs(row_count, seed)
    probability = 1 / (1 + np.exp(-(5 * frame.a - 4 * frame.b + 2 * np.sin(6 * frame.c) + offset)))
    return frame.assign(y=np.where(rng.random(row_count) < probability, "yes", "no"))


def compile_engine(frame, method, **options):
    """Compile, then reload the engine from its text."""
    return rulewright.loads(rulewright.compile(frame, "y", method=method, **options).text)


def test_generating_rules_are_recovered_under_label_noise(method):
    engine, clean = (
        compile_engine(generate_from_rules(1500, 0), method),
        generate_from_rules(3000, 1, noise=0),
    )

    assert (engine.predict_batch(clean) == clean.y).mean() > 0.98
    assert engine.ruleset.size.conditions <= {"list": 10, "scorecard": 35}[method]
    assert check(engine).ok


def test_rule_counts_match_runtime_decisions(method):
    frame = generate_from_rules(600, 2)
    frame.loc[::7, "a"], frame.loc[::5, "colour"] = None, None
    engine = compile_engine(frame, method)

    decisions = [engine.decide(record).rules for record in frame.to_dict("records")]

    for rule in engine.ruleset.rules():
        labels = frame.y[[rule.id in rules for rules in decisions]]
        assert dict(rule.counts) == labels.value_counts().to_dict()


def test_confidence_is_calibrated_on_held_out_rows(method):
    engine, held_out = (
        compile_engine(generate_logistic(800, 3), method),
        generate_logistic(20_000, 4),
    )

    decisions = engine.decide_batch(held_out)

    gaps = pd.Series(decisions["confidence"] - (decisions["label"] == held_out.y))
    assert gaps.groupby(decisions["confidence"] // 0.1).sum().abs().sum() / len(held_out) < 0.04


def test_rare_class_gets_rules_and_costs_change_decisions(method):
    frame, rng = generate_inputs(8000, 5)
    risky = (frame.a > 0.75) & (frame.b > 0.8)
    frame["y"] = np.where(rng.random(8000) < np.where(risky, 0.3, 0.005), "fraud", "fine")
    train, held_out, risky = frame[:4000], frame[4000:], risky[4000:]

    unweighted = compile_engine(train, method)
    probability = unweighted.predict_proba(held_out)[:, unweighted.classes.index("fraud")]

    assert probability[risky].mean() > 10 * probability[~risky].mean()
    assert (unweighted.predict_batch(held_out) == "fraud").mean() < 0.015
    for options in ({"costs": {"fraud": {"fine": 20}}}, {"weight": "balanced"}):
        flagged = compile_engine(train, method, **options).predict_batch(held_out) == "fraud"
        assert flagged[risky].mean() > 0.85
        assert flagged[~risky].mean() < 0.15


def test_row_weights_determine_predictions(method):
    frame, _ = generate_inputs(900, 6)
    heavy = np.arange(900) % 3 == 0
    frame["y"] = np.where((frame.a > 0.5) == heavy, "yes", "no")

    engine = compile_engine(frame, method, weight=np.where(heavy, 20.0, 1.0))

    assert (engine.predict_batch(frame) == frame.y)[heavy].mean() > 0.95


def test_regression_error_is_small(method):
    frame, rng = generate_inputs(2500, 7)
    y_true = 100 + 30 * (frame.a > 0.5) - 20 * (frame.colour == "red") * (frame.b > 0.4)
    frame["y"] = y_true + rng.normal(0, 5, len(frame))

    engine = compile_engine(frame[:800], method)

    assert np.mean((engine.predict_batch(frame[800:]) - y_true[800:]) ** 2) < 0.04 * y_true.var()


def test_many_classes_and_many_categories(method):
    rng = np.random.default_rng(8)
    shop = rng.integers(120, size=3000)
    frame = pd.DataFrame({"shop": [f"s{n}" for n in shop], "size": rng.random(3000)})
    frame["y"] = [f"k{n}" for n in shop % 4 * 2 + (frame["size"] > 0.5)]

    engine = compile_engine(frame[:2400], method)

    assert (engine.predict_batch(frame[2400:]) == frame.y[2400:]).mean() > 0.95


def test_size_limits_are_enforced(method):
    engine = compile_engine(
        generate_logistic(1000, 9), method, max_rules=5, max_conditions=2, min_support=120
    )

    rules = engine.ruleset.answer.rules
    assert 2 <= len(rules) <= 4
    assert all(sum(c.size for c in rule.conditions) <= 2 for rule in rules)
    assert all(rule.support >= 120 for rule in rules)


@pytest.mark.parametrize("is_regression", [False, True])
def test_monotone_constraints_hold(method, is_regression):
    frame = generate_logistic(700, 10)
    if is_regression:
        frame["y"] = (frame.y == "yes") + frame.d / 10
    directions = ("up", "down") if is_regression else ("yes", "no")
    engine = compile_engine(frame, method, monotone={"a": directions[0], "c": directions[1]})

    def sweep_column(column):
        variants = [frame[:150].assign(**{column: value}) for value in np.linspace(0, 1, 41)]
        if is_regression:
            return np.diff([engine.predict_batch(rows) for rows in variants], axis=0)
        return np.diff([engine.predict_proba(rows)[:, 1] for rows in variants], axis=0)

    assert sweep_column("a").min() >= -1e-12 < 0.05 < sweep_column("a").max()
    assert sweep_column("c").max() <= 1e-12


def test_output_is_independent_of_thread_count(method):
    def get_thread_limits():
        return {(library["filepath"], library["num_threads"]) for library in threadpool_info()}

    frame, before = generate_logistic(500, 11), get_thread_limits()

    with ThreadPoolExecutor(2) as pool:
        texts = set(pool.map(lambda _: compile_engine(frame, method).text, range(2)))
    with threadpool_limits(1):
        texts.add(compile_engine(frame, method).text)

    assert len(texts) == 1
    assert before <= get_thread_limits()


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([0.121, 0.122, 0.123, 0.124], "AABB"),
        ([1, 2, None, None], "AABB"),
        ([1, 2], "AB"),
        ([1, 2, 3], "AAA"),
        (["a,b", "x:y", "O'Neil", "#1", "<=5", "if"] * 3, "ABABAB" * 3),
    ],
)
def test_tiny_tables_are_learned_exactly(method, values, labels):
    frame = pd.DataFrame({"x": values, "y": list(labels)})

    assert list(compile_engine(frame, method).predict_batch(frame)) == list(labels)


@pytest.mark.parametrize(
    ("monotone", "code", "match"),
    [
        ({"colour": "yes"}, "invalid-option", '"colour" has no order'),
        ({"aa": "yes"}, "unknown-column", "aa"),
        ({"a": "maybe"}, "invalid-option", "maybe"),
    ],
)
def test_invalid_monotone_error_names_the_value(method, monotone, code, match):
    with raises_code(code, match=match):
        compile_engine(generate_from_rules(60, 0), method, monotone=monotone)
