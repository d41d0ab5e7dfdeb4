"""Compare results on a cluster of two worker processes with those computed in memory."""

import os
import runpy
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from error_codes import raises_code

import rulewright
from rulewright.api.distributed.counting import recount_partitions
from rulewright.api.distributed.scoring import decide_partitions
from rulewright.api.recount import recount
from rulewright.api.train.job import TrainingJob
from rulewright.core.errors import DataError, RecordError
from rulewright.ruleset.fingerprint import is_stale

dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

EXAMPLES = Path(__file__).parents[3] / "examples"
CART = {"method": "cart", "reduce": "none"}
ROWS = 6_000


@pytest.fixture(scope="module", autouse=True)
def cluster():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(n_workers=2, threads_per_worker=1, **loopback) as client:
        yield client


@pytest.fixture(scope="module")
def table():
    """Sorted by class, so that no partition is representative. One class has six rows."""
    rng = np.random.default_rng(0)
    x, colour = rng.normal(size=ROWS), rng.choice(["red", "green", "blue"], ROWS)
    y = np.where((x + (colour == "red") > 0.7) ^ (rng.random(ROWS) < 0.1), "a", "b").astype(object)
    y[:6], y[6:30] = "rare", None
    frame = pd.DataFrame({"x": x, "colour": colour, "w": rng.integers(1, 5, ROWS), "y": y})
    frame["amount"] = (3 * (x > 0) + rng.normal(size=ROWS)).round(3)
    frame.loc[rng.random(ROWS) < 0.05, "x"] = np.nan
    return frame.sort_values("y", ignore_index=True)


@pytest.fixture(scope="module")
def partitions(table):
    return dd.from_pandas(table, npartitions=4)


def test_the_workers_are_other_processes(cluster):
    assert len(set(cluster.run(os.getpid).values()) - {os.getpid()}) == 2


def test_counts_are_those_of_all_rows(table, partitions):
    engine = rulewright.compile(partitions, "y", sample=500, ignore=["amount"], **CART)

    labeled, header = table.dropna(subset="y"), dict(engine.ruleset.compiled)
    deciding_rules = [engine.decide(record).rules[0] for record in labeled.to_dict("records")]
    for rule in engine.ruleset.rules():
        counts = labeled.y[np.equal(deciding_rules, rule.id)].value_counts()
        assert (rule.support, dict(rule.counts)) == (counts.sum(), counts.to_dict())
        assert rule.confidence == pytest.approx(counts[rule.then] / counts.sum(), abs=0.02)
    assert header["rows"] == len(labeled) and 400 < header["sample"] < 600
    assert engine.classes == ("a", "b", "rare")
    assert not is_stale(engine.ruleset, engine.ruleset.answer)
    assert (engine.predict_batch(labeled) == labeled.y).mean() > 0.85


@pytest.mark.parametrize("weight", [None, "w"])
def test_weighted_sample_has_class_distribution_of_table(table, partitions, weight):
    dataset = TrainingJob.from_options(
        partitions, "y", sample=1000, weight=weight, **CART
    ).prepared_data.dataset

    fractions = np.bincount(dataset.target.values, dataset.weights) / dataset.weights.sum()
    expected = table.assign(one=1).groupby("y")[weight or "one"].sum()
    assert np.count_nonzero(dataset.target.values == 2) == 6
    assert fractions == pytest.approx((expected / expected.sum()).to_numpy(), rel=0.12)


@pytest.mark.parametrize(
    "options",
    [
        {"target": "amount"},
        {"target": "amount", "target_bins": 3},
        {"target": "y", "weight": "w"},
        {"target": "y", "weight": "balanced"},
        {"target": "y", "weight": "balanced", "method": "c45"},
    ],
    ids=str,
)
def test_a_recount_in_memory_changes_nothing(table, partitions, options):
    engine = rulewright.compile(partitions, sample=400, **CART | options)

    assert recount(engine, table).engine.text == engine.text
    assert recount_partitions(engine, partitions).text == engine.text


def test_a_table_no_larger_than_the_sample_compiles_as_in_memory(table, partitions):
    assert (
        rulewright.compile(partitions, "y", **CART).text
        == rulewright.compile(table, "y", **CART).text
    )


def test_cli_accepts_parquet_directory(cli, table, tmp_path):
    labels = table.y.map({"a": 7, "b": 2}).astype("Int64")  # Only the last file has nulls.
    dd.from_pandas(table.assign(y=labels), npartitions=3).to_parquet(tmp_path)
    command = "compile", tmp_path, "--target=y", "--method=cart", "--sample=300", "--no-estimate"

    run = cli(*command)

    engine = rulewright.loads(run.out)
    assert repr(engine.classes) == "(2, 7)"
    assert sum(rule.support for rule in engine.ruleset.rules()) == labels.count()
    assert "of the table's 6,000 rows" in run.err
    assert cli(*command).out == run.out


@pytest.mark.parametrize(
    "command",
    [
        "evaluate OLD DATA --by w",
        "recount OLD DATA",
        "diff OLD NEW DATA",
        "report OLD DATA --row 9",
    ],
)
def test_directory_and_single_file_give_same_results(cli, table, partitions, command, tmp_path):
    paths = {name: tmp_path / name for name in ("OLD", "NEW", "directory", "one.parquet")}
    for name, depth in (("OLD", 1), ("NEW", 3)):
        rulewright.compile(table, "y", max_depth=depth, prune=False, **CART).save(paths[name])
    partitions.to_parquet(paths["directory"])
    table.to_parquet(paths["one.parquet"])

    directory, file = (
        cli(*(paths.get(arg, arg) for arg in command.replace("DATA", name).split()), "--json")
        for name in ("directory", "one.parquet")
    )

    assert directory.out == file.out and len(directory.out) > 500


def test_invalid_directories_and_options_are_rejected(table, partitions, tmp_path):
    with pytest.raises(DataError, match=r"no \.parquet files"):
        rulewright.compile(tmp_path, "y")
    table.to_parquet(tmp_path / "a.parquet")
    (tmp_path / "b.parquet").write_text("not Parquet")
    with pytest.raises(DataError, match="cannot read"):
        rulewright.compile(tmp_path, "y")
    with pytest.raises(DataError, match='did you mean "colour"'):
        rulewright.compile(partitions, "color")
    with raises_code("invalid-option", match="sample.*at least 100"):
        rulewright.compile(partitions, "y", sample=0.1)
    with raises_code("unsupported-option", match="sample"):
        rulewright.compile(table, "y", sample=500)


@pytest.fixture(scope="module")
def loans():
    return rulewright.load(EXAMPLES / "loans.rules")


@pytest.fixture(scope="module")
def applicants():
    columns = {
        "age": [41, 17, None, 35],
        "income": [72000, 90000, 30000, 10000],
        "owns_house": [True, False, True, False],
        "opened": [date(2021, 6, 1), None, date(2020, 1, 1), date(2024, 5, 2)],
        "credit rating": ["good", "fair", "good", None],
        "purpose": ["car", "boat", "car", "education"],
        "rule": "ours",
    }
    return pd.DataFrame(columns, index=[10, 20, 30, 40])


def test_scoring_agrees_with_single_records(loans, applicants):
    frame = dd.from_pandas(applicants, npartitions=4)
    lazy = decide_partitions(loans, frame[frame.income != 10000], probabilities=True)

    decided = lazy.compute()  # Its last partition is empty.

    expected = [loans.decide(record) for record in applicants.iloc[:3].to_dict("records")]
    assert decided.predicted_approved.fillna("none").tolist() == ["yes", "no", "none"]
    assert decided.rule_2.tolist() == [decision.rules[0] for decision in expected]
    assert decided.notes.tolist() == ["; ".join(decision.notes) for decision in expected]
    assert decided.probability_yes[10] == expected[0].probabilities["yes"]
    assert decided.rule.to_dict() == dict.fromkeys([10, 20, 30], "ours")
    assert decided.dtypes.to_dict() == lazy.dtypes.to_dict()


def test_missing_column_fails_eagerly_and_invalid_value_names_column(loans, applicants):
    with pytest.raises(RecordError, match='there is no column "age"'):
        decide_partitions(loans, dd.from_pandas(applicants.drop(columns="age")))
    with pytest.raises(RecordError, match=r'^"age" needs a number, not "old"$'):
        decide_partitions(loans, dd.from_pandas(applicants.assign(age="old"))).compute()


def test_dask_example(capsys):
    runpy.run_path(str(EXAMPLES / "on_dask.py"))["main"]()

    text, _, sizes = capsys.readouterr().out.partition("\nrule\n")
    table = pd.read_csv(EXAMPLES / "applications.csv", dtype=str, keep_default_na=False)
    deciding_rules = pd.Series(rulewright.loads(text).decide_batch(table)["rule"])
    assert dict(map(str.split, sizes.splitlines())) == dict(
        deciding_rules.value_counts().astype(str)
    )


@pytest.mark.parametrize(
    "command",
    ["reduce", "tree --reduce pawlak", "compare --method cart --reduce pawlak --test-folds 2"],
)
def test_commands_note_that_results_describe_a_sample(
    cli, partitions, command, tmp_path, monkeypatch
):
    monkeypatch.setattr("rulewright.api.distributed.sampling.DEFAULT_SAMPLE_SIZE", 300)
    partitions[["x", "colour", "y"]].to_parquet(tmp_path / "parts")

    stderr = cli(*command.split(), tmp_path / "parts", "--target", "y").err

    assert "describe a sample of" in stderr and "6,000 rows" in stderr


def test_added_columns_differ_from_the_others_in_more_than_case():
    engine = rulewright.loads(
        "ruleset t format 1 input x: number decide y: category {a, A} by first otherwise a"
    )
    frame = dd.from_pandas(pd.DataFrame({"x": [1.0], "Predicted_Y": [1], "RULE": [2]}))
    names = decide_partitions(engine, frame, probabilities=True).compute().columns

    assert "predicted_y_2" in names and names.str.lower().is_unique
