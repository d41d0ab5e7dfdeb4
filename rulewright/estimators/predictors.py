"""A classifier and a regressor whose only model is the rule file in `engine_`."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets

from rulewright.api.report.columns import rank_columns
from rulewright.core.arrays import Array
from rulewright.core.errors import DataError, OptionError, RecordError, quote_value
from rulewright.data.read_options import to_name_tuple
from rulewright.data.reading import read_for
from rulewright.estimators.base import TableEstimator
from rulewright.induce.preprocessing.target import Costs, Priors
from rulewright.induce.registry import DEFAULT_METHOD, SKLEARN_EQUIVALENTS
from rulewright.ruleset.ast import Input
from rulewright.ruleset.ir.hit_policies import get_hit_policy
from rulewright.runtime import Engine, input_parsing
from rulewright.runtime.backends.array.columns import parse_column

_READ_OPTIONS = ("decimal", "dates", "missing")
_IMPORTANCE_ROW_COUNT = 5_000


def _reject_sklearn_names(params: Mapping[str, Any]) -> None:
    for name in sorted(params.keys() & SKLEARN_EQUIVALENTS.keys() - {"random_state"}):
        hint = f"use {SKLEARN_EQUIVALENTS[name]}. A method's own option goes in `options`."
        hint = "pass it to `fit`." if name == "sample_weight" else hint
        raise OptionError(f"unknown parameter {quote_value(name)}", hint, code="unknown-option")


def _check_sample_weight(sample_weight: Any, row_count: int) -> Array:
    if isinstance(sample_weight, Real):
        sample_weight = np.full(row_count, sample_weight)
    weights: Array = check_array(sample_weight, ensure_2d=False, dtype=float)
    if weights.shape != (row_count,):
        message = f"sample_weight must have the shape ({row_count},), got {weights.shape}"
        raise DataError(message, code="invalid-weight")
    if weights.min() < 0 or not weights.any():
        message = "sample_weight must not have a negative weight, or all weights zero"
        raise DataError(message, code="invalid-weight")
    return weights


@dataclass(eq=False, repr=False)
class _RuleEstimator(TableEstimator):
    method: str = DEFAULT_METHOD
    _: KW_ONLY
    reduce: str = "auto"
    max_rules: int | None = None
    max_depth: int | None = None
    max_conditions: int | None = None
    min_support: float | None = None
    categorical: Sequence[str] | Mapping[str, Any] | None = None
    ordered: Mapping[str, Sequence[Any]] | None = None
    ignore: Sequence[str] | None = None
    weight: str | None = None
    options: Mapping[str, Any] | None = None
    random_state: Any = 0

    def __new__(cls, *args: Any, **params: Any) -> Self:
        _reject_sklearn_names(params)
        return super().__new__(cls)  # type: ignore[no-any-return]

    def set_params(self, **params: Any) -> Any:
        _reject_sklearn_names(params)
        return super().set_params(**params)

    def _compile(
        self, frame: pd.DataFrame, target: pd.Series[Any], sample_weight: Any, **overrides: Any
    ) -> None:
        if sample_weight is not None:
            if self.weight is not None:
                message = "sample_weight and weight cannot both be given"
                raise OptionError(message, code="conflicting-options")
            overrides["weight"] = _check_sample_weight(sample_weight, len(frame))
        self.engine_: Engine = self._create_job(frame, target, **overrides).compile()
        self._read_options = {k: v for k, v in (self.options or {}).items() if k in _READ_OPTIONS}
        self.feature_importances_ = self._compute_importances(frame, overrides.get("weight"))

    def _compute_importances(self, frame: pd.DataFrame, weights: Array | None) -> Array:
        """Normalized permutation importances, or rule counts if the file rejects training rows."""
        engine, batch = self.engine_, None
        probabilities = None if weights is None else weights / weights.sum()
        rows = np.random.default_rng(0).choice(len(frame), _IMPORTANCE_ROW_COUNT, p=probabilities)
        with suppress(RecordError):
            sample = read_for(engine.ruleset, frame.iloc[rows], **self._read_options)
            batch = engine.batch_evaluator.parse_batch(sample)
        # With imbalanced classes, a permutation may change the probabilities but never the label.
        by_probability = bool(engine.batch_evaluator.classes)
        by_name = {
            column.name: column.rules if column.reliance is None else column.reliance
            for column in rank_columns(engine, batch, {}, by_probability)
        }
        importances = np.array([by_name.get(name, 0) for name in frame.columns], float)
        return np.asarray(importances / (importances.sum() or 1))

    def _build_answer_error(self, expected: str) -> OptionError:
        name = quote_value(self.engine_.ruleset.answer.name)
        message = f"{name}, the last block of the `keep` file, does not give {expected}"
        hint = "use `rulewright.compile`, and read the engine's outputs with `decide_batch`."
        return OptionError(message, hint, code="unsupported-option")

    def _parse_batch(self, X: Any) -> pd.DataFrame:
        """Parse `X` with the read options of `fit`, so that "1,5" has the same value in both."""
        frame = self._validate_features(X)
        return read_for(self.engine_.ruleset, frame, **self._read_options)

    def _predict_labels(self, X: Any) -> Array:
        batch = self._parse_batch(X)
        labels = self.engine_.predict_batch(batch)
        if (undecided := np.flatnonzero(pd.isna(labels))).size:
            hint = "engine_.predict_batch gives None for such rows, and engine_.explain says why."
            message = f"the rules give no decision for row {undecided[0] + 1}"
            raise DataError(message, hint, code="no-decision")
        return labels


@dataclass(eq=False, repr=False, kw_only=True)
class RuleClassifier(ClassifierMixin, _RuleEstimator):
    """An interpretable rule-based classifier. Its parameters are options of `rulewright.compile`.

    `options` holds any others, such as the method's own. After `fit`, `engine_` is the rule file.
    """

    costs: Costs | None = None
    priors: Priors | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        frame, target = self._validate_training_data(X, y)
        check_classification_targets(labels := target.infer_objects().to_numpy())
        self.classes_ = np.unique(labels)
        if any(map(input_parsing.is_blank, self.classes_)):
            raise DataError("y contains an empty label", "drop those rows.", code="invalid-target")
        configured = self.categorical or {}
        if not isinstance(configured, Mapping):
            configured = dict.fromkeys(to_name_tuple(configured, "categorical"))
        # Declare the classes, so that no label is normalized or parsed as a missing value.
        categorical: dict[Any, Any] = {**configured, target.name: self.classes_.tolist()}
        self._compile(frame, target, sample_weight, categorical=categorical)
        if not self.engine_.batch_evaluator.classes or min(self._encode_labels(self.classes_)) < 0:
            raise self._build_answer_error("one of the classes of y")
        return self

    def predict(self, X: Any) -> Array:
        codes = self._encode_labels(self._predict_labels(X))
        indices = np.full(len(self.engine_.classes), -1)
        indices[self._encode_labels(self.classes_)] = np.arange(len(self.classes_))
        if (indices[codes] < 0).any():
            raise self._build_answer_error("one of the classes of y in every row")
        labels: Array = self.classes_[indices[codes]]
        return labels

    def predict_proba(self, X: Any) -> Array:
        batch = self._parse_batch(X)
        return self.engine_.predict_proba(batch)[:, self._encode_labels(self.classes_)]

    def _encode_labels(self, labels: Array) -> Array:
        """Return each label's index in the rule file's classes."""
        declaration = Input(self.engine_.ruleset.answer.name, self.engine_.ruleset.answer.type)
        return parse_column(
            declaration, input_parsing.create_input_parser(declaration), pd.Series(labels)
        )


@dataclass(eq=False, repr=False)
class RuleRegressor(RegressorMixin, _RuleEstimator):
    """An interpretable rule-based regressor. Its parameters are options of `rulewright.compile`.

    `options` holds any others, such as the method's own. After `fit`, `engine_` is the rule file.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        frame, target = self._validate_training_data(X, y)
        numeric = to_name_tuple((self.options or {}).get("numeric", ()), "numeric")
        self._compile(frame, target, sample_weight, numeric=[*numeric, target.name])
        answer = self.engine_.ruleset.answer
        if answer.type.is_discrete or get_hit_policy(answer).is_collecting:
            raise self._build_answer_error("a number")
        return self

    def predict(self, X: Any) -> Array:
        return self._predict_labels(X)
