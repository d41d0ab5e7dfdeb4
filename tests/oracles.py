"""Worked examples from the literature: their tables and expected results."""

from pathlib import Path

import pandas as pd
import yaml

WORKED_DIRECTORY = Path(__file__).with_name("worked")
EXPECTED = yaml.safe_load((WORKED_DIRECTORY / "expected.yaml").read_text(encoding="utf-8"))


def load_worked_frame(name):
    """Load a table, indexed by row id. The last column is the class; only iris is numeric."""
    frame = pd.read_csv(WORKED_DIRECTORY / f"{name}.csv", dtype=None if name == "iris" else str)
    return frame.set_index(frame.pop(frame.columns[0]).astype(int))
