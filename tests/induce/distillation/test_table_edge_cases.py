import numpy as np
import pytest

import rulewright


def test_heavy_tail_does_not_shift_zero_prediction():
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    engine = rulewright.compile({"x": x, "y": np.where(x > 1.8, rng.random(400) * 1e4, 0)}, "y")
    assert engine.predict({"x": 0}) == 0


def test_outlier_does_not_cause_negative_predictions():
    rng = np.random.default_rng(0)
    table = {"x": (x := rng.random(400)), "y": np.append(1e7, 1 + x[1:])}
    assert rulewright.compile(table, "y").predict_batch(table).min() >= 1


def test_fifty_classes_on_one_column_get_their_thresholds():
    x = np.random.default_rng(0).random(1000)
    table = {"x": x, "y": np.array([f"k{int(50 * fraction)}" for fraction in x])}
    assert (rulewright.compile(table, "y").predict_batch(table) == table["y"]).mean() > 0.95


@pytest.mark.parametrize("method", ["list", "scorecard"])
@pytest.mark.parametrize("signal", [0.5, 0.9])
def test_confidence_is_calibrated_on_high_cardinality_category(method, signal):
    rng = np.random.default_rng(0)
    shops = rng.integers(500, size=10_000)
    y_true = (shops % 2 == 0) == (rng.random(len(shops)) < signal)
    names = np.array([f"s{shop}" for shop in shops])
    training = {"shop": names[:4000], "y": y_true[:4000]}
    engine = rulewright.compile(training, "y", method=method, reduce="none")
    decisions = engine.decide_batch({"shop": names[4000:]})
    accuracy = (decisions["label"] == y_true[4000:]).mean()
    assert accuracy > signal - 0.04
    assert decisions["confidence"].mean() < accuracy + 0.05


def test_target_whose_square_overflows_is_rejected():
    with pytest.raises(rulewright.RulewrightError, match=r"row 2.*beyond"):
        rulewright.compile({"x": [1, 2, 3], "y": [0.5, 1e200, 2]}, "y")


def test_cli_accepts_fractional_min_support(cli, tmp_path):
    (path := tmp_path / "t.csv").write_text("x,y\n" + "".join(f"{n},{n < 8}\n" for n in range(40)))
    from_fraction, from_count = (
        rulewright.loads(
            cli("compile", path, "--target", "y", "--min-support", min_support, "--no-estimate").out
        ).ruleset.blocks
        for min_support in ("0.25", "10")
    )
    assert from_fraction == from_count
