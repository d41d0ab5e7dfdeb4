"""The compiler's feature selection stage as a scikit-learn transformer."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from rulewright.core.arrays import Array
from rulewright.estimators.base import TableEstimator
from rulewright.induce.pipeline import reduce_dataset


@dataclass(eq=False, repr=False)
class RoughSetSelector(SelectorMixin, TableEstimator):
    """Keep the columns that `rulewright.compile` would learn from, given the same options.

    After `fit`, `dropped_` gives the reason for each of the others.
    """

    reduce: str = "auto"
    _: KW_ONLY
    epsilon: float | None = None
    keep_columns: Sequence[str] | None = None
    column_costs: Mapping[str, float] | None = None
    categorical: Sequence[str] | Mapping[str, Any] | None = None
    ordered: Mapping[str, Sequence[Any]] | None = None
    ignore: Sequence[str] | None = None
    options: Mapping[str, Any] | None = None
    random_state: Any = 0

    def fit(self, X: Any, y: Any) -> Self:
        frame, target = self._validate_training_data(X, y)
        job = self._create_job(
            frame, target, method="cart"
        )  # Never trained; CART accepts any target.
        dataset = job.prepared_data.dataset
        table, dropped = reduce_dataset(job.config.encode_dataset(dataset), job.config)
        self.support_ = np.asarray(frame.columns.isin([column.name for column in table.columns]))
        self.dropped_ = {entry.column: entry.because for entry in (*dataset.dropped, *dropped)}
        return self

    def transform(self, X: Any) -> Any:
        """Return a DataFrame for a pandas `X`, so that later steps keep its names and dtypes."""
        if isinstance(X, pd.DataFrame):
            return self._validate_features(X).loc[:, self.support_]
        check_is_fitted(self)
        names = X.column_names if hasattr(X, "column_names") else getattr(X, "columns", ())
        labels = self._fitted_labels
        if hasattr(X, "select") and set(names) == set(labels):  # Polars or Arrow: reorder.
            X = X[labels] if hasattr(X, "get_column") else X.select(labels)
        return super().transform(X)

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
