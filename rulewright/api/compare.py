"""Cross-validate methods and reductions on one table, with shared folds."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from rulewright.api.cross_validate import CrossValidator, Estimate, map_parallel
from rulewright.api.evaluate.bootstrap import resample_metrics
from rulewright.api.evaluate.metric_definitions import METRICS
from rulewright.api.evaluate.predictions import LabeledPredictions
from rulewright.api.evaluate.ranking import RANKING_METRICS
from rulewright.api.formatting import (
    TextTable,
    format_metric,
    format_percent,
    format_tables,
    to_json_data,
)
from rulewright.api.train.config import merge_config_file
from rulewright.api.train.job import TrainingJob, TrainingRequest
from rulewright.core.errors import DataError, OptionError, format_suggestion, quote_value
from rulewright.data.dataset import Dataset
from rulewright.data.target_leakage import describe_leaks, find_leaking_inputs
from rulewright.induce.feature_selection.rough_sets.decision_table import MODELS
from rulewright.induce.pipeline import TrainingConfig, learn_ruleset
from rulewright.induce.preprocessing.duplicates import merge_duplicates
from rulewright.induce.progress import track_progress
from rulewright.induce.registry import METHODS
from rulewright.induce.tree.learner import TreeLearner
from rulewright.ruleset.ast import Block, RuleSet

type _Formatter = Callable[[Any], str]
OptionalNames = str | Iterable[str] | None
_REGRESSION_METRICS = ("r2", "mae", "rmse", "bias", "largest_error")
_ALIASES = {"roc_auc": "auc", "pr_auc": "average_precision", "logloss": "log_loss"}
_SIZE_COLUMNS = {
    "Kept": "columns_kept",
    "Used": "columns_used",
    "Rules": "rules",
    "Length": "rule_length",
    "Nodes": "nodes",
    "Leaves": "leaves",
    "Depth": "depth",
}


@dataclass(frozen=True)
class ComparisonResult:
    """One method after one reduction. Scores pool the held-out rows; sizes are means over folds."""

    method: str
    reduce: str
    score: float | None  # `None` if the metric is undefined on the held-out rows.
    standard_error: float | None  # Of the per-fold scores; by bootstrap, for one fold.
    mean_cost: float | None  # If costs are given.
    seconds: float  # The duration of one fit.
    columns_kept: float  # By the reduction.
    columns_used: float  # By the rules.
    rules: float
    rule_length: float  # Mean conditions per rule.
    nodes: float | None = None  # `nodes`, `leaves` and `depth` are set for tree methods.
    leaves: float | None = None
    depth: float | None = None
    metrics: dict[str, float | None] = field(default_factory=dict)  # All that apply, by name.


@dataclass(frozen=True, repr=False)
class MethodComparison:
    """Prints as a table."""

    measure: str  # The `metric` option, or else "accuracy", "weighted accuracy" or "R2".
    baseline: float | None  # Of the majority class or the mean; `None` for other metrics.
    rows: int  # The held-out rows.
    folds: int
    results: tuple[ComparisonResult, ...]  # The best first, if `metric` is given.
    notes: tuple[str, ...]
    holdout: str = ""  # Which rows were held out, if `group`, `time` or `test` was given.

    def to_dict(self) -> dict[str, Any]:
        return dict(to_json_data(self))

    def to_frame(self) -> pd.DataFrame:
        """One row for each result, with a column for each metric."""
        frame = pd.DataFrame([vars(result) | result.metrics for result in self.results])
        return frame.drop(columns="metrics")

    def __repr__(self) -> str:
        metric = METRICS.get(self.measure.lower())
        format_score = metric.format_value if metric else format_percent
        columns: list[tuple[str, str, _Formatter]] = [
            ("Method", "method", str),
            ("Reduce", "reduce", str),
            (metric.title if metric else self.measure.capitalize(), "score", format_score),
            ("+/-", "standard_error", format_score),
            ("Cost", "mean_cost", format_metric),
            *((title, name, "{:.1f}".format) for title, name in _SIZE_COLUMNS.items()),
            ("Seconds", "seconds", "{:.3f}".format),
        ]
        formatted = {
            title: ["-" if value is None else format_cell(value) for value in values]
            for title, name, format_cell in columns
            if set(values := [getattr(result, name) for result in self.results]) != {None}
        }
        title = f"{self.folds}-fold cross-validation" if self.folds > 1 else "Validation"
        title += f" on {self.rows:,} rows {self.holdout}".rstrip() + "."
        if self.baseline is not None:
            title += f" Baseline {self.measure}: {format_score(self.baseline)}"
        rows = list(zip(*formatted.values(), strict=True))
        return format_tables([TextTable(title, list(formatted), rows, (0, 1))])


def compare(
    data: Any,
    target: str | None = None,
    method: OptionalNames = None,
    reduce: OptionalNames = None,
    test_folds: int | None = None,
    *,
    metric: str | None = None,
    positive: object = None,
    **options: Any,
) -> MethodComparison:
    """Cross-validate each method after each reduction. The other options are those of `compile`.

    `method` and `reduce` take a name or several. By default every method that supports the
    target and options runs, after `auto`, on 5 `test_folds`. (`folds` is CART's pruning option.)
    `metric`, such as "gini" or "log_loss", is shown and sorts the results; `positive` is as in
    `evaluate`. `group`, `time` and `test` select the held-out rows.
    """
    arguments = {"target": target, "method": method, "reduce": reduce, "test_folds": test_folds}
    options = merge_config_file(options | arguments | {"metric": metric, "positive": positive})
    metric, positive = _parse_metric(options.pop("metric", None)), options.pop("positive", None)
    if "test" in options and "test_folds" in options:
        raise OptionError("test and test_folds cannot both be given", code="conflicting-options")
    methods = _pop_names(options, "method")
    reductions = _pop_names(options, "reduce") or [TrainingConfig.reduce]
    fold_count = options.pop("test_folds", 5)
    if not isinstance(fold_count, Integral) or int(fold_count) < 2:
        message = (
            f"invalid test_folds: expected an integer of at least 2, got {quote_value(fold_count)}"
        )
        raise OptionError(message, code="invalid-option")
    reduction_options = _pop_reduction_options(reductions, options)
    request, jobs, errors = TrainingRequest(data, options), [], {}
    for name in methods or METHODS:
        try:
            job = request.create_job(name)
            job.config.encode_dataset(
                job.prepared_data.dataset
            )  # Raises for an unsupported target.
            jobs += [replace(job, config=replace(job.config, **o)) for o in reduction_options]
        except OptionError as error:
            if methods:
                raise
            errors[name] = error
    if not jobs:
        raise next(iter(errors.values()))
    notes = [f"left out {name}: {error.message}" for name, error in errors.items()]
    dataset = jobs[0].prepared_data.dataset
    notes += describe_leaks(find_leaking_inputs(dataset), dataset.target.name)
    if len(dataset) < int(fold_count) and "test" not in options:
        message = f"{fold_count} folds need {fold_count} rows, but the table has {len(dataset)}"
        raise DataError(message, code="too-few-rows")
    first = jobs[0]
    _check_metric(metric, first)
    validator = CrossValidator(
        first.prepared_data, first.config, first.holdout, int(fold_count), positive
    )
    return _run_comparison(jobs, validator, metric, (*first.prepared_data.notes, *notes))


def _parse_metric(value: object) -> str | None:
    if value is None:
        return None
    name = str(value).strip().lower().replace("-", "_").replace(" ", "_")
    if (name := _ALIASES.get(name, name)) not in METRICS:
        hint = format_suggestion(name, list(METRICS), "The metrics are")
        raise OptionError(f"unknown metric {quote_value(value)}", hint, code="invalid-option")
    return name


def _check_metric(metric: str | None, job: TrainingJob) -> None:
    class_count = len(job.prepared_data.dataset.target.type.values)
    if metric in _REGRESSION_METRICS:
        is_defined, requirement = not class_count, "a numeric target"
    elif metric == "mean_cost":
        is_defined, requirement = bool(job.config.costs), "costs"
    elif metric in RANKING_METRICS and metric != "auc":
        is_defined, requirement = class_count == 2, "a target with two classes"
    else:
        is_defined, requirement = metric is None or class_count > 0, "a target with classes"
    if not is_defined:
        raise OptionError(f"the metric {metric} needs {requirement}", code="unsupported-option")


def _pop_names(options: dict[str, Any], option: str) -> list[str]:
    """Pop `option`: a name, comma-separated names, or a list of either."""
    value = options.pop(option, [])
    items = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return list(dict.fromkeys(name.strip() for item in items for name in str(item).split(",")))


def _pop_reduction_options(reductions: list[str], options: dict[str, Any]) -> list[dict[str, Any]]:
    """Pop the rough-set options, and assign them only to the reductions that accept them."""
    names: set[str] = options.keys() & {"epsilon", "column_costs"}
    rough_options = {name: options.pop(name) for name in names}
    accepting = set(reductions) & set(MODELS) or reductions  # With no such model, all raise.
    return [{"reduce": name, **(rough_options if name in accepting else {})} for name in reductions]


def _run_comparison(
    jobs: list[TrainingJob], validator: CrossValidator, metric: str | None, notes: tuple[str, ...]
) -> MethodComparison:
    default_metric = "accuracy" if validator.target.classes else "r2"
    runs = [
        _cross_validate(job, validator, metric or default_metric)
        for job in track_progress(jobs, "Comparing")
    ]
    results, estimate = [result for result, _ in runs], runs[0][1]
    if metric:
        sort_key = METRICS[metric].sort_key
        results.sort(key=lambda r: math.inf if r.score is None else sort_key(r.score))
    measure, baseline = metric or "", None
    if metric in (None, default_metric):
        measure, baseline = estimate.measure.replace("balanced", "weighted"), estimate.baseline
    return MethodComparison(
        measure, baseline, estimate.rows, validator.fold_count, (*results,), notes, estimate.holdout
    )


def _run_fold(
    job: TrainingJob, validator: CrossValidator, fold: int
) -> tuple[LabeledPredictions, dict[str, float], float]:
    """Fit without `fold`. Return its predictions, the model's sizes, and the fit's duration."""
    train = validator.select_training_rows(fold, job.prepared_data.dataset)
    start = time.perf_counter()
    ruleset = learn_ruleset(train, job.config)
    seconds = time.perf_counter() - start
    predictions = validator.predict_fold(ruleset, fold)
    return predictions, _measure_sizes(ruleset, train, job.config), seconds


def _compute_standard_error(
    validator: CrossValidator, folds: Sequence[LabeledPredictions], metric: str
) -> float | None:
    rows, target = validator.pool_predictions(folds), validator.dataset.target
    if len(folds) == 1:
        resamples = resample_metrics(Block(target.name, target.type, "first"), rows)
        return float(resamples[metric].std(ddof=1)) if metric in resamples else None
    values = [v for f in folds if (v := validator.score_folds([f], rows)[metric]) is not None]
    return float(np.std(values, ddof=1) / np.sqrt(len(values))) if len(values) > 1 else None


def _cross_validate(
    job: TrainingJob, validator: CrossValidator, metric: str
) -> tuple[ComparisonResult, Estimate]:
    """Only the last fold is timed: it runs alone, after the kernels have been loaded."""
    run_fold, last = partial(_run_fold, job, validator), validator.fold_count - 1
    with map_parallel(run_fold, range(last)) as runs:
        folds = track_progress(range(last + 1), job.config.method)
        results = [next(runs) if fold < last else run_fold(last) for fold in folds]
    predictions, sizes, seconds = zip(*results, strict=True)
    metrics = validator.compute_metrics(predictions)
    return ComparisonResult(
        job.config.method,
        job.config.reduce,
        metrics[metric],
        _compute_standard_error(validator, predictions, metric),
        metrics.get("mean_cost"),
        seconds[-1],
        **{name: float(np.mean([fold[name] for fold in sizes])) for name in sizes[0]},
        metrics=metrics,
    ), validator.compute_estimate(validator.pool_predictions(predictions))


def _measure_sizes(ruleset: RuleSet, train: Dataset, config: TrainingConfig) -> dict[str, float]:
    dropped, size = {entry.column for entry in ruleset.dropped}, ruleset.size
    kept = [index for index, variable in enumerate(train.inputs) if variable.name not in dropped]
    sizes = {
        "columns_kept": len(kept),
        "columns_used": len(ruleset.inputs),
        "rules": size.rules,
        "rule_length": size.conditions / size.rules,
    }
    if isinstance(learner := config.build_learner(), TreeLearner):
        root = learner.tree(
            merge_duplicates(config.encode_dataset(train)).select_columns(kept), config.seed
        )
        depths = [leaf.depth for leaf in root.get_leaves()]
        sizes |= {"nodes": len(list(root.walk())), "leaves": len(depths), "depth": max(depths)}
    return sizes
