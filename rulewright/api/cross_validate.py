"""Score a training configuration on held-out rows."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

import numpy as np

from rulewright.api.evaluate.labeled_data import (
    LabeledData,
    encode_labeled_data,
    read_labeled_frame,
)
from rulewright.api.evaluate.metric_definitions import get_metric_values
from rulewright.api.evaluate.metrics import compute_metrics
from rulewright.api.evaluate.predictions import (
    LabeledPredictions,
    run_labeled_rows,
    select_positive_code,
)
from rulewright.api.evaluate.ranking import RANKING_METRICS
from rulewright.api.holdout import Holdout
from rulewright.core.arrays import Array
from rulewright.core.errors import DataError, RecordError, quote_value
from rulewright.data.dataset import BALANCED, Dataset
from rulewright.data.schema import PreparedDataset
from rulewright.induce.pipeline import TrainingConfig, learn_ruleset
from rulewright.induce.preprocessing.target import Target
from rulewright.induce.progress import track_progress
from rulewright.ruleset.ast import Block, RuleSet
from rulewright.runtime import Engine
from rulewright.runtime.backends.array.columns import EncodedBatch, parse_batch

_FOLD_COUNT = 5
_MIN_HELD_OUT_ROWS = 2_000  # Gives an accuracy a standard error of about 0.01.


class Estimate(NamedTuple):
    """A held-out score, and the baseline score of predicting the majority class or the mean."""

    measure: str  # "accuracy", "weighted accuracy", "balanced accuracy", or "R2" for a number.
    score: float
    baseline: float
    rows: int
    costs: tuple[float, float] | None = None  # Mean cost, and that of the best constant class.
    holdout: str = ""  # Which rows were held out, if `group`, `time` or `test` was given.
    auc: float | None = None  # For two classes, if `holdout` is set or the model is a points card.

    def __repr__(self) -> str:
        scope = f"on {self.rows:,} held-out rows {self.holdout}".rstrip()
        if self.measure == "R2":
            return f"R2 of {self.score:.3f} {scope}; always giving the mean has 0"
        text = f"{self.score:.1%} {self.measure} {scope}"
        text += f"; the majority baseline has {self.baseline:.1%}"
        if self.costs:
            text += f"\na cost of {self.costs[0]:.3g} a row"
            text += f"; the cheapest single answer has {self.costs[1]:.3g}"
        if self.auc is not None:
            text += f"\na ROC AUC of {self.auc:.3f}, which is a Gini of {2 * self.auc - 1:.3f}"
        return text


class CrossValidator:
    """Splits the rows as `holdout` requires, and scores held-out predictions.

    A test table is one fold, whose training rows are the whole dataset.
    """

    def __init__(
        self,
        prepared: PreparedDataset,
        config: TrainingConfig,
        holdout: Holdout,
        fold_count: int,
        positive: object = None,
    ) -> None:
        self.dataset, self.derived, self.holdout = prepared.dataset, prepared.derived, holdout
        self.config, target = config, prepared.dataset.target
        self.positive_code = select_positive_code(target.type, target.values, positive)
        self.folds = None
        if holdout.test is None:
            self.folds = holdout.create_folds(self.dataset, fold_count, config.seed)
        elif not holdout.is_test_row_held_out.any():
            message = "the test table has no rows" + " of a new group" * (holdout.group is not None)
            raise DataError(message, code="too-few-rows")
        self.fold_count = self.folds.fold_count if self.folds else 1

    @cached_property
    def target(self) -> Target:
        return Target.from_dataset(self.dataset, self.config.costs, self.config.priors)

    def select_training_rows(self, fold: int, dataset: Dataset) -> Dataset:
        """`dataset` may weight the rows differently from `self.dataset`."""
        return dataset.take(self.folds.get_masks(fold)[0]) if self.folds else dataset

    def predict_fold(self, ruleset: RuleSet, fold: int) -> LabeledPredictions:
        if self.folds is None:
            table = self._encode_test_table(ruleset)
        else:
            mask = self.folds.get_masks(fold)[1]
            table = _encode_dataset(ruleset, self.dataset.take(mask), self.target.weights[mask])
        return replace(run_labeled_rows(table).predictions, positive_code=self.positive_code)

    def _encode_test_table(self, ruleset: RuleSet) -> LabeledData:
        ruleset = self.derived.declare_definitions(ruleset) if self.derived else ruleset
        name, holdout = self.dataset.target.name, self.holdout
        try:
            frame, _ = read_labeled_frame(ruleset, holdout.test_frame, name, **holdout.read_options)
            table = encode_labeled_data(Engine(ruleset), frame, name)
        except (DataError, RecordError) as error:
            error.message = f"in the test table, {error.message}"
            raise
        if not (weights := table.weights * holdout.is_test_row_held_out).any():
            message = f"no held-out row of the test table has a label for {quote_value(name)}"
            raise DataError(message, code="no-labels")
        return replace(table, weights=weights)

    def pool_predictions(self, folds: Sequence[LabeledPredictions]) -> LabeledPredictions:
        """Concatenate `folds`, and weight the classes by the priors that training uses."""
        y_true, weights, y_pred, probabilities, is_undecided = map(
            np.concatenate, zip(*(fold.columns for fold in folds), strict=True)
        )
        if self.config.priors is not None or self.dataset.is_balanced:
            target, class_count = self.target, len(self.target.classes)
            priors = np.bincount(target.codes, target.weights, class_count) * target.prior_weights
            observed = np.bincount(y_true, weights, class_count)[:class_count] / weights.sum()
            factors = priors / priors.sum() / np.where(observed > 0, observed, 1)
            weights = weights * np.append(factors, 1)[y_true]
        rows = LabeledPredictions(
            y_true, weights, y_pred, probabilities, is_undecided, self.positive_code
        )
        return (
            rows.filter_rows(weights > 0) if weights.any() else replace(rows, weights=weights + 1)
        )

    def compute_metrics(self, folds: Sequence[LabeledPredictions]) -> dict[str, float | None]:
        """Pooled, but ranking metrics are means over folds, whose scores are not comparable."""
        values = self.score_folds(folds)
        if len(folds) > 1 and self.target.classes:
            fold_values = [self.score_folds([fold]) for fold in folds]
            for name in RANKING_METRICS:
                defined = [value for v in fold_values if (value := v[name]) is not None]
                values[name] = fmean(defined) if defined else values[name]
        return values

    def score_folds(
        self, folds: Sequence[LabeledPredictions], variance_rows: LabeledPredictions | None = None
    ) -> dict[str, float | None]:
        """Every metric of the pooled rows. See `compute_estimate` for `variance_rows`."""
        rows, target = self.pool_predictions(folds), self.dataset.target
        values = get_metric_values(compute_metrics(Block(target.name, target.type, "first"), rows))
        estimate = self.compute_estimate(rows, variance_rows)
        if not self.target.classes:
            return values | {"r2": estimate.score}
        return values | {"mean_cost": estimate.costs[0] if estimate.costs else None}

    def compute_estimate(
        self, rows: LabeledPredictions, variance_rows: LabeledPredictions | None = None
    ) -> Estimate:
        """A row without a decision counts as the costliest error, or as predicting the mean.

        R2 uses the variance of `variance_rows`, if given, since that of a small fold may be 0.
        """
        y_true, y_pred, weights = rows.y_true, rows.y_pred, rows.weights / rows.weights.sum()
        target, holdout = self.target, self.holdout.description
        if not target.classes:
            values, value_weights, *_ = (variance_rows or rows).columns
            mean = np.average(values, weights=value_weights)
            variance = np.average((values - mean) ** 2, weights=value_weights)
            error = (np.where(np.isnan(y_pred), mean, y_pred) - y_true) ** 2 @ weights
            r2 = float(1 - error / variance) if variance and np.ptp(values) else 0.0
            return Estimate("R2", r2, 0.0, len(y_true), None, holdout)
        class_fractions = np.bincount(y_true, weights, target.stat_count + 1)
        metric, costs = "accuracy", None
        if BALANCED in (self.config.priors, self.dataset.weighted_by):
            metric = "balanced accuracy"
        elif self.config.priors is not None or self.dataset.weights is not None:
            metric = "weighted accuracy"
        if self.config.costs:
            matrix = np.vstack([target.costs, np.ones(target.stat_count)])  # An undeclared class.
            max_costs = matrix.max(axis=1)[y_true]
            row_costs = np.where(y_pred < 0, max_costs, matrix[y_true, y_pred.clip(0)])
            costs = float(row_costs @ weights), float((class_fractions @ matrix).min())
        accuracy = float(np.average(y_pred == y_true, weights=weights))
        baseline = float(class_fractions[:-1].max())
        return Estimate(metric, accuracy, baseline, len(y_true), costs, holdout)


def encode_inputs(engine: Engine, dataset: Dataset) -> EncodedBatch:
    input_names = set(engine.record_evaluator.input_names)
    inputs = [variable for variable in dataset.inputs if variable.name in input_names]
    return parse_batch(engine.record_evaluator, replace(dataset, inputs=inputs).to_batch())


def _encode_dataset(ruleset: RuleSet, dataset: Dataset, weights: Array) -> LabeledData:
    engine = Engine(ruleset)
    batch = encode_inputs(engine, dataset)
    y_true = dataset.target.values.astype(np.intp if dataset.target.type.is_discrete else float)
    return LabeledData(engine, ruleset.answer, batch, y_true, weights, False, ())


@contextmanager
def start_estimate(
    prepared: PreparedDataset, config: TrainingConfig, holdout: Holdout
) -> Iterator[Callable[[], Estimate | None]]:
    """Cross-validate in background threads, on enough folds to hold out _MIN_HELD_OUT_ROWS.

    With a time column, only the latest of _FOLD_COUNT periods is held out. Yields a function that
    blocks until the estimate is ready.
    """
    if (row_count := len(prepared.dataset)) < 2:
        yield lambda: None
        return
    is_temporal = holdout.time is not None
    validator = CrossValidator(prepared, config, holdout, min(_FOLD_COUNT - is_temporal, row_count))
    folds = range(validator.fold_count)
    needed_count = math.ceil(_MIN_HELD_OUT_ROWS * len(folds) / row_count)
    folds = folds[-1:] if is_temporal else folds[:needed_count]
    is_ranking = bool(holdout.description) or config.method == "woe-scorecard"
    needs_auc = is_ranking and validator.positive_code is not None

    def predict_fold(fold: int) -> LabeledPredictions:
        train = validator.select_training_rows(fold, prepared.dataset)
        return validator.predict_fold(learn_ruleset(train, config, labels_only=not needs_auc), fold)

    def wait_for_estimate(runs: Iterator[LabeledPredictions]) -> Estimate:
        predictions = [next(runs) for _ in track_progress(folds, "Estimating")]
        auc = validator.compute_metrics(predictions)["auc"] if needs_auc else None
        return validator.compute_estimate(validator.pool_predictions(predictions))._replace(auc=auc)

    with map_parallel(predict_fold, folds) as runs:
        yield lambda: wait_for_estimate(runs)


@contextmanager
def map_parallel[T](function: Callable[[int], T], folds: range) -> Iterator[Iterator[T]]:
    """Call `function` on each fold in a thread pool, and yield the results in order."""
    pool = ThreadPoolExecutor(os.cpu_count())  # The kernels release the GIL.
    try:
        yield pool.map(function, folds)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
