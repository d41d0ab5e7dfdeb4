import numpy as np
import pandas as pd
import pytest
from error_codes import raises_code

import rulewright
from rulewright.data.dataset import assign_stratified_folds

CART_FLAGS = ("--method", "cart", "--reduce", "none")


@pytest.fixture
def loans(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "id": range(120),
            "income": rng.normal(50, 10, 120).round(1),
            "size": rng.choice(["S", "M", "L"], 120),
            "ok": "no",
        }
    )
    frame.loc[frame["income"] + rng.normal(0, 5, 120) > 53, "ok"] = "yes"
    frame.to_csv(path := tmp_path / "loans.csv", index=False)
    return path


def test_summary_accounts_for_every_column_and_row(cli, loans):
    frame = pd.read_csv(loans)
    frame["paid"] = frame["ok"].map({"yes": "out", "no": "nothing"})
    frame.loc[:1, "ok"] = None
    frame.to_csv(loans, index=False)
    run = cli("compile", loans, "--target", "ok", *CART_FLAGS)
    majority = frame["ok"].value_counts(normalize=True).max()
    assert run.status == 0
    assert rulewright.loads(run.out).predict({"paid": "out"}) == "yes"
    for line in (
        "Rows      118; dropped 2 without a target",
        "Used      category: paid",
        "Unused    number: income\n          category: size",
        "Dropped   id: it is an id",
        "Rules     2 rules with 2 conditions",
        f"100.0% accuracy on 118 held-out rows; the majority baseline has {majority:.1%}",
        'WARNING   "paid"',
    ):
        assert line in run.err


def test_config_flags_and_api_produce_identical_files(cli, loans, tmp_path):
    (config := tmp_path / "c.yaml").write_text(
        "target: ok\nmethod: cart\nreduce: none\nseed: 1\nprune: false\nmax_depth: 2\n"
        "min_leaf: 5\nfolds: 3\nordered: {size: [S, M, L]}\ncosts:\n  no: {yes: 3}\n"
    )
    flags = "--target ok --seed 4 --no-prune --max-depth 2 --min-support 5 --set folds=3"
    flags += " --ordered size=S,M,L --cost no:yes=3 --no-estimate"
    flag_run = cli("compile", loans, *CART_FLAGS, *flags.split())
    assert "cost no as yes 3" in flag_run.out
    assert "Estimate" not in flag_run.err
    assert (
        cli("compile", loans, "--config", config, "--seed", 4, "--no-estimate").out == flag_run.out
    )
    assert rulewright.compile(loans, config=config, seed=4).text == flag_run.out


@pytest.mark.parametrize(
    ("config", "expected_message"),
    [
        ("target: ok\ncategorcal: [size]", 'did you mean "categorical"'),
        ("target: ok\ntarget: size", 'line 2: "target" is given twice'),
        ("target: [ok", "cannot read"),
        ("- ok", "not a config"),
        ("seed: 1", "there is no target"),
        ("target: okay", 'did you mean "ok"'),
        ("target: ok\noutput: x", "command line"),
        ("target: ok\ndecimal: comma", "invalid decimal"),
        ("target: ok\nsheet: A", "does not apply"),
        ("target: ok\nignore: {size}\nordered: {size: 3}\nweight: {a: 1}", "invalid weight"),
    ],
)
def test_invalid_config_exits_with_status_2(cli, loans, tmp_path, config, expected_message):
    (path := tmp_path / "c.yaml").write_text(config)
    run = cli("compile", loans, "--config", path)
    assert (run.status, run.out) == (2, "")
    assert expected_message in run.err


def test_output_cannot_overwrite_input_through_symlink(cli, loans, tmp_path):
    before = loans.read_bytes()
    (link := tmp_path / "link").symlink_to(loans)
    assert cli("compile", loans, "--target", "ok", "-o", link).status == 2
    assert loans.read_bytes() == before


def test_estimate_matches_manual_cross_validation(loans):
    frame, options = pd.read_csv(loans), {"method": "cart", "reduce": "none", "ignore": "id"}
    options["costs"] = {"no": {"yes": 3}}
    folds = assign_stratified_folds((frame["ok"] == "yes").to_numpy(), 5, np.random.default_rng(0))
    predictions = np.empty(len(frame), object)
    for fold in range(5):
        engine = rulewright.compile(frame[folds != fold], "ok", **options)
        predictions[folds == fold] = engine.predict_batch(frame[folds == fold])
    is_error = predictions != frame["ok"]
    estimate = rulewright.estimate(frame, "ok", **options)
    assert estimate.score == pytest.approx(1 - is_error.mean())
    assert estimate.costs[0] == pytest.approx(
        (is_error * np.where(predictions == "yes", 3, 1)).mean()
    )


def test_balanced_weights_estimate_balanced_accuracy(loans):
    estimate = rulewright.estimate(loans, "ok", method="cart", reduce="none", weight="balanced")
    assert (estimate.measure, estimate.baseline) == ("balanced accuracy", pytest.approx(0.5))


@pytest.mark.parametrize("text", ["x,y\n1,a\n", "x,y\n1,a\n2,a\n3,a\n", "y\na\nb\na\n"])
def test_degenerate_tables_compile_and_predict(cli, tmp_path, text):
    (data := tmp_path / "t.csv").write_text(text)
    assert cli("compile", data, "--target", "y", "-o", tmp_path / "r").status == 0
    assert cli("predict", tmp_path / "r", data).out.splitlines()[1].split(",")[-4] == "a"


def test_keep_recounts_with_the_read_options(tmp_path):
    (data := tmp_path / "t.csv").write_text("x;y\n1.000;a\n2.000;b\n9.000;b\n")
    old = rulewright.loads("""ruleset y format 1 input x: number
      decide y: category {a, b} by first policy cap: if x > 5000 then a""")
    options = {"method": "cart", "reduce": "none", "prune": False, "delimiter": ";"}
    engine = rulewright.compile(data, "y", keep=old, decimal=",", **options)
    assert [rule.support for rule in engine.ruleset.answer.rules] == [1, 1]


def test_keep_preserves_policies_and_reports_failing_example(cli, loans, tmp_path):
    (old := tmp_path / "old.rules").write_text("""ruleset ok format 1
      input income: number
      decide ok: category {no, yes} by first
        policy cap: if income > 500 then no
        otherwise yes
      example "anyone": {income: 1} gives ok yes""")
    run = cli("compile", loans, "--target", "ok", *CART_FLAGS, "--keep", old)
    assert run.status == 1
    assert 'FAILED    The example "anyone"' in run.err
    with pytest.warns(UserWarning, match="anyone"):
        engine = rulewright.compile(
            loans, "ok", method="cart", reduce="none", keep=old, estimate=True
        )
    assert engine.text == run.out
    assert [engine.predict({"income": n, "size": "S"}) for n in (90, 900)] == ["yes", "no"]


@pytest.mark.parametrize("method", ["cart", "chaid"])
def test_balanced_weights_reject_numeric_target(method):
    table = {"x": range(30), "y": [n / 7 for n in range(30)]}

    with raises_code("conflicting-options", match='balanced.*"y"'):
        rulewright.compile(table, "y", method=method, weight="balanced")


@pytest.mark.parametrize("method", ["list", "cart", "c45", "chaid"])
def test_min_support_below_one_is_a_fraction(method):
    table = {"x": range(200), "y": ["ab"[n // 10 % 2 if n < 60 else n // 130] for n in range(200)]}

    engine = rulewright.compile(table, "y", method=method, min_support=0.15, reduce="none")

    assert min(rule.support for rule in engine.ruleset.answer.rules) >= 30
