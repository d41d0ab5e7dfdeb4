import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from oracles import WORKED_DIRECTORY, load_worked_frame

import rulewright
from rulewright.api.compare import compare
from rulewright.data.dataset import assign_stratified_folds

IRIS = load_worked_frame("iris")


def test_results_match_compiling_each_fold():
    options = {"method": "cart", "reduce": "none", "prune": False}
    comparison = compare(IRIS, "species", test_folds=3, **options)
    folds = assign_stratified_folds(pd.factorize(IRIS.species)[0], 3, np.random.default_rng(0))
    engines = [rulewright.compile(IRIS[folds != fold], "species", **options) for fold in range(3)]
    scores = [
        (engine.predict_batch(IRIS) == IRIS.species)[folds == fold].mean()
        for fold, engine in enumerate(engines)
    ]
    sizes = [engine.ruleset.size for engine in engines]
    (result,) = comparison.results
    assert (comparison.measure, comparison.baseline) == ("accuracy", pytest.approx(1 / 3))
    assert result.score == pytest.approx(np.mean(scores))
    assert result.standard_error == pytest.approx(pd.Series(scores).sem())
    assert result.leaves == result.rules == np.mean([size.rules for size in sizes])
    assert result.nodes == pytest.approx(2 * result.leaves - 1)
    assert result.rule_length == pytest.approx(np.mean([s.conditions / s.rules for s in sizes]))
    assert result.columns_used == np.mean([len(engine.ruleset.inputs) for engine in engines])


@pytest.mark.parametrize(
    ("target", "options"),
    [("petal_width", {}), ("species", {"costs": {"virginica": {"versicolor": 9}}})],
)
def test_scores_match_estimate(target, options):
    options = options | {"method": "chaid", "reduce": "none"}
    (result,) = compare(IRIS, target, **options).results
    estimate = rulewright.estimate(IRIS, target, **options)
    assert result.score == pytest.approx(estimate.score)
    assert result.mean_cost == (estimate.costs and pytest.approx(estimate.costs[0]))


def test_unsupported_default_methods_are_skipped_with_note(monkeypatch):
    monkeypatch.setattr("rulewright.api.compare.METHODS", ["id3", "chaid", "quest"])
    comparison = compare(IRIS, "petal_width", reduce="none", test_folds=2)
    assert [result.method for result in comparison.results] == ["chaid"]
    assert "left out quest: quest needs classes" in comparison.notes[-1]


def test_cli_runs_product_of_methods_and_reductions(cli):
    args = "--target species --ignore id --method chaid,id3 --reduce none --reduce mpbrs"
    args += " --test-folds 2"
    run = cli("compare", WORKED_DIRECTORY / "iris.csv", *args.split())
    pairs = [[method, reduce] for method in ("chaid", "id3") for reduce in ("none", "mpbrs")]
    assert [line.split()[:2] for line in run.out.splitlines()[2:]] == pairs
    results = json.loads(
        cli("compare", WORKED_DIRECTORY / "iris.csv", *args.split(), "--json").out
    )["results"]
    assert all(f"{result['score']:.1%}" in run.out for result in results)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("--method cart,chiad", 'did you mean "chaid"'),
        ("--method cart,chaid --set surrogates=2", "does not apply to chaid"),
        ("--method cart --test-folds 1", "invalid test_folds: expected an integer of at least 2"),
        ("--method cart --test-folds 151", "the table has 150"),
    ],
)
def test_invalid_options_fail_before_training(cli, args, message):
    run = cli("compare", WORKED_DIRECTORY / "iris.csv", "--target", "species", *args.split())
    assert (run.status, run.out) == (2, "")
    assert message in run.err


def test_the_example_reports_each_reduction_of_each_table(tmp_path, monkeypatch, capsys):
    small = IRIS[::5].rename(columns={"petal_width": "MEDV", "species": "class"})
    for name in ("boston", "spambase", "cervical"):
        small.assign(Biopsy=small.sepal_length > 6).to_csv(tmp_path / f"{name}.csv", index=False)
    monkeypatch.setattr(sys, "argv", ["reductions.py", str(tmp_path)])
    runpy.run_path(str(Path(__file__).parents[2] / "examples/reductions.py"), run_name="__main__")
    assert capsys.readouterr().out.count("points of accuracy") == 9


def test_r2_standard_error_with_leave_one_out():
    frame, options = IRIS[::10].reset_index(drop=True), {"method": "chaid", "reduce": "none"}
    (result,) = compare(frame, "petal_width", test_folds=len(frame), max_depth=0, **options).results
    y_true = frame.petal_width
    leave_one_out_means = (y_true.sum() - y_true) / (len(frame) - 1)
    scores = 1 - (y_true - leave_one_out_means) ** 2 / y_true.var(ddof=0)
    assert result.standard_error == pytest.approx(scores.sem(), rel=0.02)


def test_epsilon_applies_only_to_rough_set_reductions():
    options = {"method": "cart", "test_folds": 2, "epsilon": 0.3}
    unreduced, reduced = compare(IRIS, "species", reduce="none,pawlak", **options).results
    (single,) = compare(IRIS, "species", reduce="pawlak", **options).results
    assert unreduced.columns_kept == 4 > reduced.columns_kept == single.columns_kept
    with pytest.raises(rulewright.RulewrightError, match="does not apply to the reduction none"):
        compare(IRIS, "species", reduce="none", **options)


def test_tree_and_compare_accept_compile_limits(cli):
    args = WORKED_DIRECTORY / "iris.csv", "--target", "species", "--method", "cart", "--json"
    assert len(json.loads(cli("tree", *args, "--max-rules", 2).out)["nodes"]) == 3
    (result,) = json.loads(cli("compare", *args, "--max-depth", 1, "--no-prune").out)["results"]
    assert result["depth"] == 1


def test_balanced_scores_are_independent_of_other_methods():
    frame, options = IRIS[40:], {"weight": "balanced", "reduce": "none", "test_folds": 2}
    joint_results = compare(frame, "species", ["chaid", "cart", "id3"], **options).results
    for result in joint_results:
        (single,) = compare(frame, "species", result.method, **options).results
        assert (result.score, result.rules) == (pytest.approx(single.score), single.rules)
