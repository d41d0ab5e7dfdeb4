"""The estimators' base class, which converts X, y and the parameters to a training job."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from rulewright.api.train.job import TrainingJob
from rulewright.core.arrays import Array
from rulewright.core.errors import DataError, OptionError, quote_value
from rulewright.data.reading import read_table
from rulewright.runtime import input_parsing


class TableEstimator(BaseEstimator):
    """Every parameter but `random_state` and `options` is the option of `compile` of that name."""

    _fitted_labels: Sequence[Any] = ()  # The column labels at `fit`; empty for an array.

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.target_tags.required = True
        return tags

    def _validate_training_data(self, X: Any, y: Any) -> tuple[pd.DataFrame, pd.Series[Any]]:
        """Return the features, and the target under a name that no feature has."""
        frame = self._convert_to_frame(X, reset=True)
        if y is None:
            message = f"{type(self).__name__} requires y to be passed, but the target y is None"
            raise DataError(message, code="invalid-target")
        name = (
            y_name if isinstance(y_name := getattr(y, "name", None), str) and y_name else "target"
        )
        while input_parsing.normalize_text(name) in map(
            input_parsing.normalize_text, frame.columns
        ):
            name += "_"
        values: Array = column_or_1d(y, warn=True)
        check_consistent_length(frame, values)
        if pd.isna(values).any():
            message = "y contains NaN or another missing value"
            raise DataError(message, "drop those rows.", code="invalid-target")
        return frame, pd.Series(check_array(values, dtype=None, ensure_2d=False), name=name)

    def _create_job(
        self, frame: pd.DataFrame, target: pd.Series[Any], **overrides: Any
    ) -> TrainingJob:
        params = self.get_params(deep=False)
        seed, extra_options = params.pop("random_state"), params.pop("options", None) or {}
        if not isinstance(extra_options, Mapping):
            raise OptionError(
                f"options must be a dict, got {quote_value(extra_options)}", code="invalid-option"
            )
        for option in extra_options.keys() & {*params, "target", "seed"}:
            raise OptionError(
                f"{quote_value(option)} cannot be set in options", code="conflicting-options"
            )
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        table = frame.copy(deep=False)
        table[target.name] = target.to_numpy()
        return TrainingJob.from_options(
            table, str(target.name), **{**params, **extra_options, **overrides, "seed": seed}
        )

    def _validate_features(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        return self._convert_to_frame(X, reset=False)

    def _convert_to_frame(self, X: Any, reset: bool) -> pd.DataFrame:
        """Convert `X` to a DataFrame. A table keeps its dtypes; array columns are x0, x1, ..."""
        if reset:
            self._fitted_labels = []
        if not isinstance(X, pd.DataFrame) and not hasattr(X, "__arrow_c_stream__"):
            # Use dtype object: NumPy would convert the numbers in mixed rows to strings.
            rows = pd.DataFrame(X).to_numpy() if _has_rows_with_text(X) else X
            X = check_array(rows, dtype=None, ensure_all_finite=False, estimator=self)
            frame = pd.DataFrame(X, copy=False).infer_objects()
        else:
            frame = read_table(X)
            if reset:
                self._fitted_labels = list(frame.columns)
            X = frame = frame if reset else self._align_columns(frame)
        validate_data(self, X, reset=reset, skip_check_array=True)
        return frame.set_axis(get_feature_names(self), axis="columns")

    def _align_columns(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Match columns by label. scikit-learn checks labels only if they are all strings."""
        expected, actual = list(map(str, self._fitted_labels)), list(map(str, frame.columns))
        if sorted(expected) == sorted(actual):
            if expected != actual:
                frame = frame.set_axis(actual, axis="columns")[expected]
            return frame.set_axis(list(self._fitted_labels), axis="columns")
        is_unlabelled = frame.columns.equals(pd.RangeIndex(len(actual)))
        has_names = hasattr(self, "feature_names_in_")
        is_checked = has_names and all(isinstance(label, str) for label in frame.columns)
        if len(expected) == len(actual) and not (is_checked or (has_names and is_unlabelled)):
            message = (
                f"X has the columns {quote_value(actual)}, but fit had {quote_value(expected)}"
            )
            hint = "rename them, or pass an array to match by position."
            raise DataError(message, hint, code="unknown-column")
        return frame


def get_feature_names(estimator: Any) -> list[str]:
    numbered = (f"x{n}" for n in range(estimator.n_features_in_))
    return list(getattr(estimator, "feature_names_in_", numbered))


def _has_rows_with_text(X: Any) -> bool:
    is_rows = isinstance(X, list) and all(isinstance(row, list | tuple) for row in X)
    return is_rows and any(isinstance(value, str) for row in X for value in row)
