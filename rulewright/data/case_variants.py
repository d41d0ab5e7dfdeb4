"""Decide whether case variants, such as AA and aa, are the same category value."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rulewright.core.arrays import Array
from rulewright.core.value_parsing import BOOLEAN_TOKENS, MISSING_TOKENS, normalize_text
from rulewright.data.locale_detection import is_text, parse_plain_numbers

_SIGNIFICANCE_LEVEL = 0.001
_MIN_ROW_COUNT = 3
_QUANTILE_COUNT = 4
_MAX_LEVEL_COUNT = 50
_MAX_CODE_LENGTH = 4


def find_distinct_variants(
    texts: Sequence[str], indices: Array, covariates: Iterable[pd.Series[Any]], is_target: bool
) -> set[str]:
    """The case-folded texts whose variants a G-test against a column of `covariates` tells apart.

    `indices` has each row's index in `texts`, or -1.
    """
    variants: dict[str, dict[str, int]] = defaultdict(dict)
    variant_indices = []
    for text in texts:
        spellings = variants[normalize_text(text)]
        variant_indices.append(spellings.setdefault(" ".join(text.split()), len(spellings)))
    present_keys = {key for key in variants if key not in MISSING_TOKENS and key}
    candidates = [
        key for key in present_keys if len(variants[key]) > 1 and key not in BOOLEAN_TOKENS
    ]
    if (
        len(present_keys) == 1
        and candidates
        and (is_target or len(candidates[0]) <= _MAX_CODE_LENGTH)
    ):
        return set(candidates)  # Merging would leave a constant.
    if is_target:  # The case of an ordinary word may only correlate with the data source.
        candidates = [
            key for key in candidates if not _has_only_standard_casings(key, variants[key])
        ]
    if not candidates:
        return set()
    keys = np.array([*map(normalize_text, texts), ""], object)
    row_variants = np.array([*variant_indices, 0])[indices]
    levels = [codes for codes in map(_discretize, covariates) if codes.max() < _MAX_LEVEL_COUNT]
    threshold = _SIGNIFICANCE_LEVEL / (len(candidates) * max(len(levels), 1))  # Bonferroni.
    masks = {key: (keys == key)[indices] for key in candidates}
    return {
        key
        for key, mask in masks.items()
        if any(_compute_p_value(row_variants[mask], codes[mask]) < threshold for codes in levels)
    }


def _has_only_standard_casings(key: str, spellings: Iterable[str]) -> bool:
    standard_spellings = {key, key.upper(), key.title(), key.capitalize()}
    return len(key) > _MAX_CODE_LENGTH and standard_spellings.issuperset(spellings)


def _discretize(column: pd.Series[Any]) -> Array:
    """A code from 0 for each row: its quartile if the column is continuous, else its value."""
    numbers = parse_plain_numbers(column) if is_text(column) or column.dtype.kind in "fiu" else None
    if numbers is None or pd.Index(numbers).nunique() <= 2 * _QUANTILE_COUNT:
        return np.asarray(column.astype(str).factorize()[0] + 1)
    quantiles = np.ceil(pd.Series(numbers).rank(pct=True) * _QUANTILE_COUNT)
    return np.nan_to_num(quantiles).astype(np.intp)


def _compute_p_value(variants: Array, levels: Array) -> float:
    from scipy.special import chdtrc, xlogy

    counts = np.zeros((variants.max() + 1, levels.max() + 1))
    np.add.at(counts, (variants, levels), 1)
    counts = counts[counts.sum(axis=1) >= _MIN_ROW_COUNT]
    counts = counts[:, counts.sum(axis=0) > 0]
    if min(counts.shape) < 2:
        return 1.0
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    degrees_of_freedom = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    return float(chdtrc(degrees_of_freedom, 2 * xlogy(counts, counts / expected).sum()))
