"""Loading a decision table of 5,000 rows from a spreadsheet, against loading its text.

The reference is the time of the text, plus that of reading the cells with calamine or `csv`.
"""

import csv
import tempfile
from pathlib import Path
from random import Random

from common import print_comparison, time_pair
from python_calamine import CalamineWorkbook

import rulewright

ROW_COUNT = 5000
TARGET = 0.8  # About the same time.
REGIONS = ["north", "south", "east", "west", "central"]


def generate_rows(rng):
    yield ["age", "income", "debt", "region", "owner", "then decision", "then rate"]
    for _ in range(ROW_COUNT):
        age = rng.randrange(18, 70)
        yield [
            f"[{age}..{age + rng.randint(1, 5)})",
            f">= {rng.randrange(10_000, 200_000, 100)}",
            rng.choice(["-", f"< {rng.randrange(100) / 100}"]),
            ", ".join(rng.sample(REGIONS, rng.randint(1, 2))),
            rng.choice(["yes", "no", "-"]),
            rng.choice(["accept", "refer", "decline"]),
            rng.randrange(200, 900) / 100,
        ]


def read_cells(path):
    if path.suffix == ".csv":
        return list(csv.reader(path.read_text().splitlines()))
    workbook = CalamineWorkbook.from_path(path)
    sheets = (workbook.get_sheet_by_name(n, load_merged_cells=True) for n in workbook.sheet_names)
    return [sheet.to_python() for sheet in sheets]


def compare_loading(path, text_path):
    seconds = time_pair(
        lambda: rulewright.load(path), lambda: (rulewright.load(text_path), read_cells(path))
    )
    print_comparison(f"Load {ROW_COUNT:,} rows from {path.suffix}", "text + cells", seconds, TARGET)


if __name__ == "__main__":
    rng = Random(0)
    with tempfile.TemporaryDirectory() as directory:
        plain, workbook, text = (Path(directory, f"t.{s}") for s in ("csv", "xlsx", "rules"))
        with plain.open("w", newline="") as file:
            csv.writer(file).writerows(generate_rows(rng))
        for path in (workbook, text):
            rulewright.load(plain).save(path)
        for path in (workbook, plain):
            compare_loading(path, text)
        imported, written = rulewright.load(workbook), rulewright.load(text)
    assert imported.ruleset == written.ruleset
    records = [
        {"age": rng.randrange(18, 70), "income": rng.randrange(200_000), "debt": rng.random()}
        | {"region": rng.choice(REGIONS), "owner": rng.random() < 0.5}
        for _ in range(500)
    ]
    seconds = time_pair(
        lambda: list(map(imported.decide, records)), lambda: list(map(written.decide, records))
    )
    print_comparison("Decide 500 records by the imported table", "text", seconds, TARGET)
