"""Write the tutorial's two tables of synthetic loan applications, with the noise of real exports.

    python examples/make_applications.py DIRECTORY

In the later table, tenants with heavy debts are approved far more often.
"""

import csv
import sys
from datetime import date, timedelta
from pathlib import Path
from random import Random

HOMES = {
    "own": ["own", "own", "Own", "OWN"],
    "rent": ["rent", "rent", "Rent "],
    "family": ["family"],
}
PURPOSES = ["car", "education", "furniture", "home repair"]


def get_approval_probability(income, debt_ratio, late_payments, home, is_later):
    if late_payments >= 3:
        return 0.08
    if debt_ratio > 40 and home == "rent":
        return 0.6 if is_later else 0.12
    return 0.2 if income < 24_000 else 0.95


def generate_application(rng, number, is_later):
    income = round(rng.triangular(11_000, 95_000, 30_000), -2)
    debt_ratio, late_payments = (
        round(rng.triangular(2, 75, 25)),
        rng.choice([0] * 9 + [1, 1, 1, 2, 2, 3, 4]),
    )
    home = rng.choice(["own", "own", "rent", "rent", "family"])
    approved = rng.random() < get_approval_probability(
        income, debt_ratio, late_payments, home, is_later
    )
    return {
        "id": f"A-{number:05}",
        "applied": date(2025 if is_later else 2024, 1, 1) + timedelta(rng.randrange(365)),
        "age": round(rng.triangular(15, 75, 22)),
        "income": rng.choice(["n/a", ""]) if rng.random() < 0.02 else f"${income:,.0f}",
        "debt_ratio": debt_ratio,
        "late_payments": late_payments,
        "home": rng.choice(HOMES[home]),
        "purpose": rng.choice(PURPOSES),
        "region": rng.choice(["EU", "NA", "AS"]),
        "approved": "" if rng.random() < 0.005 else "yes" if approved else "no",
    }


def write_table(path, numbers, is_later):
    rng = Random(numbers.start)
    rows = [generate_application(rng, number, is_later) for number in numbers]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    directory = Path(sys.argv[1])
    write_table(directory / "applications.csv", range(1, 1201), is_later=False)
    write_table(directory / "applications_later.csv", range(1201, 2001), is_later=True)
