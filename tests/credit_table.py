"""A synthetic credit table, and a scorecard of it, for the tests of points scorecards."""

from functools import cache

import numpy as np
import pandas as pd

import rulewright

REASON_CODES = {"income": "INC", "months": "DLQ"}


def generate_loans(row_count=3000, seed=0):
    """Risk falls with income, is U-shaped in age, and has the special code -1 in months."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "income": rng.lognormal(10.5, 0.5, row_count).round(2),
            "age": rng.integers(18, 80, row_count),
            "months": np.where(rng.random(row_count) < 0.3, -1, rng.integers(0, 60, row_count)),
            "home": rng.choice(["own", "rent", "family", "other"], row_count),
            "noise": rng.normal(size=row_count),
        }
    )
    log_odds = 1.6 * (np.log(frame.income) - 10.5) - ((frame.age - 48) / 22) ** 2 + 1.9
    log_odds += np.where(frame.months < 0, 1, (frame.months - 40) / 25) - (frame.home == "rent")
    frame["status"] = np.where(log_odds + rng.logistic(size=row_count) > 0, "good", "bad")
    frame.loc[rng.random(row_count) < 0.03, "income"] = np.nan
    return frame


def compile_card(frame, **options):
    return rulewright.compile(frame, "status", method="woe-scorecard", **options)


@cache
def get_card():
    return compile_card(generate_loans(), special_codes=[-1], reason_codes=REASON_CODES)


def compute_scores(engine, frame):
    """`points(status)` for each row."""
    with_output = rulewright.loads(f"{engine.text}\noutput total = points(status)")
    return with_output.decide_batch(frame)["outputs"]["total"]
