"""Times of day and timestamps are learned from, with round thresholds."""

import re
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

import rulewright
from rulewright.induce.registry import METHODS

pytestmark = pytest.mark.filterwarnings("ignore::rulewright.RulewrightWarning")

SECONDS = np.random.default_rng(0).integers(8 * 3600, 11 * 3600, 150)
MOMENTS = [datetime(2024, 3, 13) + timedelta(seconds=int(seconds)) for seconds in SECONDS]
LABELS = np.where(SECONDS < 9.5 * 3600, "early", "late").tolist()
TIMES = [moment.time() for moment in MOMENTS]


@pytest.mark.parametrize(
    ("method", "values", "bound"),
    [*((method, TIMES, "09:30") for method in METHODS), ("list", MOMENTS, "2024-03-13T09:30")],
)
def test_every_method_learns_a_round_threshold(method, values, bound):
    frame = pd.DataFrame({"arrived": values, "y": LABELS})

    engine = rulewright.loads(rulewright.compile(frame, "y", method=method).text)

    accuracy = (engine.predict_batch(frame) == LABELS).mean()
    if method in ("list", "scorecard", "cart", "c45"):  # Some others use coarser bins.
        assert accuracy == 1
        assert re.search(f"arrived (<|>=) {bound} ", engine.text)
    assert accuracy > 0.85
    assert not re.search(r"\d:\d\d:\d", engine.text)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (TIMES, "time"),
        (MOMENTS, "datetime"),
        ([f"{moment:%I:%M %p}" for moment in MOMENTS], "time"),
        ([f"{moment:%d/%m/%Y %H:%M}" for moment in MOMENTS], "datetime"),
        ([datetime(2024, 1, 1) + timedelta(days=int(s // 60)) for s in SECONDS], "date"),
    ],
)
def test_kind_is_inferred_from_files(tmp_path, suffix, values, kind):
    path, frame = tmp_path / f"table.{suffix}", pd.DataFrame({"arrived": values, "y": LABELS})
    getattr(frame, f"to_{suffix.replace('xlsx', 'excel')}")(path, index=False)

    engine = rulewright.compile(path, "y", method="cart")

    assert engine.ruleset.inputs[0].type.kind == kind
    assert engine.predict_batch(rulewright.read_for(engine.ruleset, path)).tolist() == LABELS


@pytest.mark.parametrize("method", ["list", "c45"])
def test_threshold_separates_fractions_of_a_second(method):
    moments = [datetime(2024, 3, 13, 9) + timedelta(microseconds=int(s)) * 21 for s in SECONDS]
    frame = pd.DataFrame({"arrived": moments, "y": LABELS})

    engine = rulewright.loads(rulewright.compile(frame, "y", method=method).text)

    assert engine.predict_batch(frame).tolist() == LABELS
