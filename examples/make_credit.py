"""Write two tables of synthetic loans with their outcomes, for docs/credit-scoring.md.

    python examples/make_credit.py DIRECTORY

In `months_since_late`, -1 means never late. In the later table, applicants use more of their limit.
"""

import csv
import math
import sys
from datetime import date, timedelta
from pathlib import Path
from random import Random

HOME_EFFECTS = {"own": 0.5, "mortgage": 0.4, "rent": -0.3, "family": -0.2}


def generate_loan(rng, number, year):
    income = round(rng.lognormvariate(10.6, 0.45), -2)
    utilization = round(100 * rng.betavariate(2 if year == 2024 else 3, 3))
    months_since_late = -1 if rng.random() < 0.6 else rng.randrange(48)
    home, has_income = rng.choice(list(HOME_EFFECTS)), rng.random() > 0.06
    log_odds = 3.3 + 1.2 * (math.log(income) - 10.6) - 0.035 * utilization + HOME_EFFECTS[home]
    log_odds += 0.7 if months_since_late < 0 else (months_since_late - 36) / 20
    log_odds -= 0 if has_income else 0.6
    return {
        "loan_id": f"L-{number:05}",
        "opened": date(year, 1, 1) + timedelta(rng.randrange(365)),
        "age": round(rng.triangular(18, 75, 30)),
        "income": f"${income:,.0f}" if has_income else "n/a",
        "utilization": f"{utilization}%",
        "months_since_late": months_since_late,
        "home": home.title() if rng.random() < 0.1 else home,
        "region": rng.choice(["north", "south", "west"]),
        "status": "good" if rng.random() < 1 / (1 + math.exp(-log_odds)) else "bad",
    }


def write_table(path, numbers, year):
    rng = Random(year)
    rows = [generate_loan(rng, number, year) for number in numbers]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    directory = Path(sys.argv[1])
    write_table(directory / "credit.csv", range(1, 3001), 2024)
    write_table(directory / "credit_later.csv", range(3001, 4001), 2025)
