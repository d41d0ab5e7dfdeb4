"""Compile a table into an engine, and cross-validate the result."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from rulewright.api.cross_validate import Estimate
from rulewright.api.train.job import TrainingJob
from rulewright.induce.preprocessing.fixed_bins import Cuts, Groups
from rulewright.induce.preprocessing.target import Costs, Priors
from rulewright.runtime import Engine


def compile(
    data: Any,
    target: str | None = None,
    *,
    method: str | None = None,
    reduce: str | None = None,
    categorical: Sequence[str] | Mapping[str, Sequence[Any] | None] | None = None,
    numeric: Sequence[str] | None = None,
    ordered: Mapping[str, Sequence[Any]] | None = None,
    ignore: Sequence[str] | None = None,
    derive: Mapping[str, str] | None = None,
    auto_derive: bool | None = None,
    cuts: Cuts | None = None,
    category_groups: Groups | None = None,
    target_bins: int | Sequence[float] | None = None,
    weight: Any = None,
    costs: Costs | None = None,
    priors: Priors | None = None,
    max_rules: int | None = None,
    max_conditions: int | None = None,
    max_depth: int | None = None,
    min_support: float | None = None,
    prune: bool | None = None,
    seed: int | None = None,
    keep: str | os.PathLike[str] | Engine | None = None,
    config: str | os.PathLike[str] | None = None,
    estimate: bool = False,
    group: str | None = None,
    time: str | None = None,
    test: Any = None,
    **options: Any,
) -> Engine:
    """Learn rules that predict the column `target`, and return the engine that runs them.

    `data` is a file, a pandas, Polars, Arrow or Dask table, or a dict of columns. An option that
    is `None` takes its default. One that does not apply to the method is an error.

    method          "list" (the default), "scorecard", "fuzzy-scorecard", "woe-scorecard", "id3",
                    "c45", "c45-rules", "cart", "chaid", "exhaustive-chaid", "quest",
                    "fuzzy-tree", "fuzzy-rules" or "fuzzy-blend"
    reduce          How columns are reduced first: "auto" (the default), "pawlak", "bdtrs",
                    "mpbrs" or "none"
    categorical     Columns to read as categories
    numeric         Columns to read as numbers
    ordered         Columns and their values from low to high, as {"size": ["S", "M", "L"]}
    ignore          Columns to exclude
    derive          Further inputs computed from columns, as {"debt_ratio": "debt / income"}
    auto_derive     `False` stops a list or scorecard from learning such inputs by itself
    cuts            Fixed cut points, each of which starts a bin, as {"age": [25, 40]}
    category_groups Fixed groups of categories, as {"home": [["own", "family"], ["rent"]]}
    target_bins     Discretize a numeric target: a bin count, or a list of cut points
    weight          A column, a number for each row, or "balanced" for equal class weights
    costs           Misclassification costs, as {"bad": {"good": 5}} for predicting good on bad
    priors          The class distribution in production, or "balanced"
    max_rules       The maximum number of rules
    max_conditions  The maximum number of conditions per rule
    max_depth       The maximum tree depth
    min_support     The minimum number of rows per rule; below 1, a fraction of the rows
    prune           `False` keeps the whole tree
    seed            Seeds every random choice; 0 by default
    keep            A rule file or engine to relearn: all but the target's rules is carried over
    config          A YAML file of options, which those given here override
    estimate        Cross-validate as well, and record the score in the file. It takes up to five
                    more compiles
    group           A column, such as a customer id, whose values the estimate holds out whole
    time            A column by which the estimate holds out the latest rows. Neither it nor `group`
                    is learned from, unless `keep_columns` or a type option names it
    test            A table on which the estimate is made and recorded, instead of on folds

    `options` are the method's own, those of `read_table`, the reduction's (`epsilon`,
    `keep_columns`, `column_costs`), the rule set's `name`, and `sample`: how many rows of a Dask
    table to train on.

    A possible target leak, or a part of `keep` that was replaced or now fails, is reported as a
    `RulewrightWarning`.
    """
    arguments = dict(locals())
    del arguments["estimate"]
    return TrainingJob.from_options(**arguments.pop("options"), **arguments).compile(
        with_estimate=estimate
    )


def estimate(data: Any, target: str | None = None, **options: Any) -> Estimate | None:
    """Score `compile`, given the same arguments, on held-out rows. `None` if there is one row."""
    return TrainingJob.from_options(data, target, **options).estimate()
