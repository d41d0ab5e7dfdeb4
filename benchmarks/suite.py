"""Read a suite directory: suite.yaml, a CSV and a file of folds for each set, and baselines.csv."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import yaml


class SuiteDataset(NamedTuple):
    name: str
    frame: pd.DataFrame
    folds: np.ndarray
    target: str
    is_regression: bool
    categorical: list[str]

    def splits(self, fold_indices=None):
        for fold in fold_indices or np.unique(self.folds):
            yield self.frame[self.folds != fold], self.frame[self.folds == fold]


def read_suite(directory, names=None):
    directory = Path(directory)
    for name, metadata in yaml.safe_load((directory / "suite.yaml").read_text())["sets"].items():
        if names and name not in names:
            continue
        is_regression = metadata["task"] == "regression"
        categorical = metadata["nominal"] + ([] if is_regression else [metadata["target"]])
        frame = pd.read_csv(
            directory / metadata["file"],
            keep_default_na=False,
            na_values=[""],
            dtype=dict.fromkeys(categorical, str),
        )
        folds = np.loadtxt(directory / metadata["folds"], dtype=int)
        yield SuiteDataset(name, frame, folds, metadata["target"], is_regression, categorical)


def read_baselines(directory):
    path = Path(directory) / "baselines.csv"
    baselines = pd.read_csv(path) if path.exists() else pd.DataFrame(columns=["peer", "set"])
    return baselines.set_index(["peer", "set"]).sort_index()


def update_baselines(directory, scores):
    """Add or replace rows. `scores` is indexed by set, and has a `peer` column."""
    rows = scores.rename_axis("set").reset_index().set_index(["peer", "set"])
    baselines = rows.combine_first(read_baselines(directory))
    baselines.to_csv(Path(directory) / "baselines.csv", float_format="%.4f")
