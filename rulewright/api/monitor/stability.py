"""The population stability index (PSI): bins from a reference sample, and a significance test."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from rulewright.api.evaluate.drift import compute_proportion_p_value
from rulewright.api.formatting import format_label, format_metric
from rulewright.api.monitor.chunks import ParsedColumn, Status
from rulewright.core.arrays import Array
from rulewright.ruleset.ast import Type
from rulewright.runtime.input_parsing import decode_output

MIN_SHARE = 1e-4  # The floor of a bin's share, since the logarithm of 0 is infinite.
_QUANTILES = np.arange(1, 10) / 10
_MAX_SAMPLE_SIZE = 100_000
_MAX_VALUE_BINS = 20  # Sparse bins would inflate PSI, so the other values share one.
_MIN_EXPECTED_COUNT = 5  # Of a bin in the chi-squared test.
_STATUS_BINS = (Status.MISSING, Status.UNSEEN, Status.UNPARSABLE)


class SystematicSample:
    """Every n-th value of a stream. n doubles whenever the sample exceeds _MAX_SAMPLE_SIZE."""

    def __init__(self) -> None:
        self._stride, self._seen_count = 1, 0
        self.values: Array = np.empty(0)

    def add(self, values: Array) -> None:
        selected = values[-self._seen_count % self._stride :: self._stride]
        self.values = np.concatenate([self.values, selected]) if self.values.size else selected
        self._seen_count += values.size
        while self.values.size > _MAX_SAMPLE_SIZE:
            self.values, self._stride = self.values[::2], self._stride * 2


@dataclass(frozen=True, eq=False)
class Binning:
    """Right-closed deciles, categories or the commonest values; then _STATUS_BINS."""

    type: Type
    keys: Array  # The upper edges, or the commonest texts or codes.

    @staticmethod
    def from_sample(value_type: Type, values: Array) -> Binning:
        if _is_pooled(value_type):
            commonest = Counter(values.tolist()).most_common(_MAX_VALUE_BINS)
            return Binning(value_type, np.array([value for value, _ in commonest], object))
        if value_type.is_discrete or not (values := values[np.isfinite(values)]).size:
            return Binning(value_type, np.empty(0))
        edges = np.unique(np.quantile(values, _QUANTILES, method="inverted_cdf"))
        if edges[0] == values.max():  # Else nearly all values, and all lower ones, share one bin.
            lower = values[values < edges[0]]
            edges = np.array(
                [lower.max() if lower.size else np.nextafter(edges[0], -np.inf), *edges]
            )
        return Binning(value_type, edges)

    @property
    def bin_count(self) -> int:
        category_count = 0 if _is_pooled(self.type) else len(self.type.values)
        return (category_count or self.keys.size + 1) + len(_STATUS_BINS)

    def assign_bins(self, column: ParsedColumn) -> Array:
        if is_pooled := _is_pooled(self.type):
            bins = pd.Index(self.keys).get_indexer(pd.Index(column.values.astype(object)))
            bins[bins < 0] = self.keys.size
        elif self.type.is_discrete:
            bins = column.values.astype(np.intp)
        else:
            bins = self.keys.searchsorted(column.values)
        for index, status in enumerate(_STATUS_BINS, self.bin_count - len(_STATUS_BINS)):
            if not (is_pooled and status == Status.UNSEEN):  # It is one more rare value.
                bins[column.statuses == status] = index
        return bins

    def list_labels(self) -> list[str]:
        if _is_pooled(self.type):
            values = (decode_output(self.type, key) for key in self.keys)
            labels = [*map(format_label, values), "(other)"]
        elif self.type.is_discrete:
            labels = list(map(format_label, self.type.values))
        elif edges := list(map(self._format_edge, self.keys.tolist())):
            inner = (f"above {low}, to {high}" for low, high in pairwise(edges))
            labels = [f"up to {edges[0]}", *inner, f"above {edges[-1]}"]
        else:
            labels = ["(present)"]
        return [*labels, *(f"({status.name.lower()})" for status in _STATUS_BINS)]

    def _format_edge(self, edge: float) -> str:
        if self.type.kind in ("number", "integer"):
            return format_metric(edge)
        return format_label(decode_output(self.type, edge))


def _is_pooled(value_type: Type) -> bool:
    return value_type.kind == "text" or len(value_type.values) > _MAX_VALUE_BINS


def compute_psi(reference_counts: Array, counts: Array) -> float:
    expected, actual = (np.maximum(c / c.sum(), MIN_SHARE) for c in (reference_counts, counts))
    return float(((actual - expected) * np.log(actual / expected)).sum())


def compute_homogeneity_p_value(reference_counts: Array, counts: Array) -> float:
    """The chi-squared test of the well-filled bins and a binomial test of each bin, combined.

    PSI is inflated in a small sample, and the chi-squared test is invalid for sparse bins.
    """
    table = np.array([reference_counts, counts])
    table = table[:, table.any(axis=0)]
    (reference_size, size), totals = table.sum(axis=1).tolist(), table.sum(axis=0)
    p_value = totals.size * min(
        compute_proportion_p_value(count, size, expected / reference_size, reference_size)
        for expected, count in table.T.tolist()
    )
    dense = table[:, totals * min(size, reference_size) >= _MIN_EXPECTED_COUNT * totals.sum()]
    if dense.shape[1] > 1 and dense.any(axis=1).all():
        expected_counts = np.outer(dense.sum(axis=1), dense.sum(axis=0)) / dense.sum()
        statistic = ((dense - expected_counts) ** 2 / expected_counts).sum()
        p_value = min(p_value, float(chdtrc(dense.shape[1] - 1, statistic)))
    return float(min(1.0, 2 * p_value))
