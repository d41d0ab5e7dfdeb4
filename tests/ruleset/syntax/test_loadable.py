"""`compile` rejects exactly the rule sets that exceed the loader's limits."""

import numpy as np
import pandas as pd
import pytest
from oracles import WORKED_DIRECTORY

import rulewright
from rulewright.core import limits
from rulewright.ruleset import DataError, RuleFileError

RNG = np.random.default_rng(0)
NOISE = pd.DataFrame(RNG.random((60, 3)), columns=list("abc")).assign(
    d=RNG.choice(list("uvwxz"), 60), y=RNG.choice(list("pqr"), 60)
)
CART = {"method": "cart", "surrogates": 2, "reduce": "none", "prune": False}


@pytest.mark.parametrize(
    ("limit", "value"),
    [
        ("MAX_FILE_CHARACTERS", 500),
        ("MAX_TOKENS", 100),
        ("MAX_INPUTS", 1),
        ("MAX_CATEGORY_VALUES", 4),
        ("MAX_CLASSES", 2),
        ("MAX_CONDITIONS_PER_RULE", 1),
        ("MAX_FALLBACKS", 0),
        ("MAX_TABLE_ENTRIES", 20),
    ],
)
def test_compile_enforces_each_limit(monkeypatch, tmp_path, limit, value):
    text = rulewright.compile(NOISE, "y", **CART).text
    monkeypatch.setattr(limits, limit, value)

    with pytest.raises(RuleFileError):
        rulewright.loads(text)
    with pytest.raises(DataError, match="would not load"):
        rulewright.compile(NOISE, "y", **CART).save(tmp_path / "noise.rules")
    assert not list(tmp_path.iterdir())


def test_oversized_document_is_not_saved(monkeypatch, tmp_path):
    engine = rulewright.compile(NOISE, "y", **CART)
    monkeypatch.setattr(limits, "MAX_FILE_CHARACTERS", len(engine.text))

    with pytest.raises(DataError, match=r"save them as a \.rules file"):
        engine.save(tmp_path / "noise.json")


def test_failed_compile_writes_no_file(cli, monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "MAX_CLASSES", 2)
    flags = ["--target=species", "--method=cart"]

    run = cli("compile", WORKED_DIRECTORY / "iris.csv", *flags, "-o", tmp_path / "iris.rules")

    assert run.status == 2 and "would not load: 3 classes" in run.err
    assert not list(tmp_path.iterdir())


def test_huge_threshold_is_within_the_limits():
    table = {"x": [1e200, 1.7e308] * 5, "y": list("ab") * 5}

    engine = rulewright.loads(rulewright.compile(table, "y", method="cart", reduce="none").text)

    assert engine.predict_batch(table).tolist() == table["y"]
