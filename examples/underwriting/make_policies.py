"""Write the synthetic table of past policies, and whether each led to a claim.

python examples/underwriting/make_policies.py FILE
"""

import sys

import numpy as np
import pandas as pd

OCCUPATIONS = {"office": 0.45, "retail": 0.2, "care": 0.15, "building": 0.14, "mining": 0.06}


def generate_policies(row_count, rng):
    applied = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 1000, row_count), "D")
    age = rng.uniform(19, 60, row_count)
    height = rng.normal(1.72, 0.1, row_count).round(2)
    bmi = rng.normal(27, 4.5, row_count).clip(17, 39.5)
    income = rng.lognormal(10.6, 0.4, row_count).round(-2)
    policies = pd.DataFrame(
        {
            "born": applied - pd.to_timedelta((age * 365.25).round(), "D"),
            "applied": applied,
            "height_m": height,
            "weight_kg": (bmi * height**2).round(),
            "smoker": rng.random(row_count) < 0.2,
            "systolic": rng.normal(128, 14, row_count).round().astype(int),
            "occupation": rng.choice(list(OCCUPATIONS), row_count, p=list(OCCUPATIONS.values())),
            "sick_days": rng.geometric(0.12, row_count) - 1,
            "income": income,
            "benefit": (income * rng.uniform(0.3, 0.69, row_count)).round(-2),
            "term_years": rng.integers(5, 11, row_count),
        }
    )
    is_manual = policies.occupation.isin(["building", "mining"])
    probability = np.select(
        [is_manual & (age > 45), bmi > 32, policies.sick_days > 14], [0.85, 0.8, 0.3], 0.04
    )
    return policies.assign(claimed=np.where(rng.random(row_count) < probability, "yes", "no"))


if __name__ == "__main__":
    policies = generate_policies(3000, np.random.default_rng(0))
    policies.to_csv(sys.argv[1], index=False, float_format="%g")
