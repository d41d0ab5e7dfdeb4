"""Statistical feature selection: keep each column that passes any of five tests.

docs/rough-sets.md describes the tests and their ablation.
"""

from collections.abc import Sequence

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.feature_selection.rough_sets.decision_table import label_blocks
from rulewright.induce.feature_selection.statistical.basis_functions import BasisFunctions
from rulewright.induce.feature_selection.statistical.resampled_importance import compute_importance
from rulewright.induce.feature_selection.statistical.residual_tests import ResidualTests
from rulewright.induce.feature_selection.statistical.sample import SelectionSample
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset

_MIN_ROWS = 100  # Below this, the tests have too little power.
_MAX_CANDIDATES = 100  # For held-out importance, by marginal p-value.
# The false positive rates of these thresholds are about 1%, 4% and 1%.
_MIN_Z_SCORE, _MAIN_ALPHA, _INTERACTION_ALPHA = 2.0, 0.04, 0.01
_STRICT_Z_SCORE, _STRICT_ALPHA = 4.0, 0.01
_MIN_DEPENDENCE = 0.9

_UNRELATED = "validation found no link with the target"
_REDUNDANT = "validation found that it adds nothing to the kept columns"


def find_irrelevant_columns(table: BinnedDataset, keep: Sequence[int], seed: int) -> dict[int, str]:
    """Map the index of each dropped column to the reason. The indices in `keep` are kept."""
    if len(table.columns) <= max(len(keep), 1) or len(table) < _MIN_ROWS:
        return {}
    rng, columns = np.random.default_rng(seed), np.arange(len(table.columns))
    sample = SelectionSample.from_table(table, rng)
    if sample.effective_rows < _MIN_ROWS or (sample.responses == sample.responses[0]).all():
        return {}
    basis = BasisFunctions.from_sample(sample)
    p_marginal = ResidualTests(sample, basis).test_columns(columns)

    candidates = np.sort(p_marginal.argsort(kind="stable")[:_MAX_CANDIDATES])
    z_scores = np.zeros(len(columns))
    z_scores[candidates], dependence = compute_importance(sample, candidates, rng)
    kept = (z_scores > _MIN_Z_SCORE) | np.isin(columns, keep)

    ranked = columns[kept][(-z_scores[kept]).argsort(kind="stable")]
    tests = ResidualTests(sample, basis, ranked.tolist())
    p_interaction = tests.test_interactions()
    kept |= p_interaction < _INTERACTION_ALPHA
    kept[~kept] = tests.test_columns(columns[~kept]) < _MAIN_ALPHA

    # In a higher-order interaction, only the last column that is split on shows a gain.
    is_important = z_scores > _STRICT_Z_SCORE
    is_significant = np.minimum(p_marginal, p_interaction) < _STRICT_ALPHA / len(columns)
    kept[candidates] |= (
        dependence[(is_important & ~is_significant)[candidates]] > _MIN_DEPENDENCE
    ).any(axis=0)

    if not (kept & (is_important | is_significant)).any():
        return {}  # No column is significant, so the tests have no power on this table.
    kept[_find_resolving_columns(sample, columns[kept], candidates[~kept[candidates]])] = True
    dropped = columns[~kept].tolist()
    return {i: _REDUNDANT if p_marginal[i] < _STRICT_ALPHA else _UNRELATED for i in dropped}


def _find_resolving_columns(sample: SelectionSample, kept: Array, others: Array) -> list[int]:
    """Return each of `others` that makes the decision table on `kept` consistent, beyond chance.

    In a full factorial table, a column can be indispensable but affect only a few rows.
    """
    row_count = len(sample.weights)
    blocks = label_blocks(sample.codes[kept], row_count)
    outcomes = sample.responses @ np.arange(1, sample.responses.shape[1] + 1)
    labeled_blocks = label_blocks([blocks, np.unique(outcomes, return_inverse=True)[1]], row_count)
    conflict_count = labeled_blocks.max() - blocks.max()

    def resolves_conflicts(codes: Array) -> bool:
        discern_rate = 1 - ((np.bincount(codes) / row_count) ** 2).sum()
        return bool(
            discern_rate**conflict_count < _STRICT_ALPHA / len(others)
            and label_blocks([blocks, codes], row_count).max()
            == label_blocks([labeled_blocks, codes], row_count).max()
        )

    return [index for index in others.tolist() if resolves_conflicts(sample.codes[index])]
