"""The search kernels against NumPy reference implementations."""

import numpy as np
import pandas as pd
import pytest

from rulewright.api.train.job import TrainingJob
from rulewright.induce.bitsets import pack_bits, unpack_row_indices
from rulewright.induce.distillation.config import SearchConfig
from rulewright.induce.distillation.literal_space import Literal, match_rows
from rulewright.induce.distillation.refinement import find_best_refinements
from rulewright.induce.distillation.training_set import DistillationSet
from rulewright.induce.rule_list.annealing import AnnealingConfig, AnnealingState, anneal
from rulewright.induce.rule_list.moves import SearchSpace
from rulewright.induce.rule_list.packing import pack_rows
from rulewright.induce.rule_list.search import decode_rules


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=300), "z": rng.integers(6, size=300) * 1.0})
    frame["kind"] = rng.choice(list("pqrst"), 300)
    frame["y"] = np.where(frame.x + (frame.kind < "r") + rng.normal(size=300) > 0.5, "a", "b")
    frame.loc[::9, "x"], frame.loc[::11, "kind"] = None, None
    job = TrainingJob.from_options(frame, "y")
    return DistillationSet.from_table(
        job.config.encode_dataset(job.prepared_data.dataset), 1000, rng, SearchConfig()
    )


def enumerate_masks(space, column):
    bin_counts = int(space.bin_counts[column])
    lower = [(1 << edge) - 1 for edge in range(bin_counts + 1)]
    masks = (
        range(1 << bin_counts)
        if space.is_nominal[column]
        else lower + [lower[-1] ^ m for m in lower]
    )
    return [mask | missing_bit << bin_counts for mask in masks for missing_bit in (0, 1)]


def test_refinement_matches_exhaustive_search(data):
    space, codes = data.space, data.space.codes
    gradients = np.random.default_rng(1).normal(size=len(codes))
    grad_hess = np.column_stack([gradients - gradients.mean(), np.ones(len(codes))])

    def compute_gain(column, mask):
        gradient, rows = grad_hess[match_rows((Literal(column, mask),), codes)].sum(axis=0)
        return gradient**2 / (rows * (1 - rows / len(codes)) + 1) / 2

    rows, columns = np.arange(len(codes)), np.arange(3)
    gains, masks = find_best_refinements(
        space, codes, rows, grad_hess, columns, grad_hess.sum(axis=0), 1.0, 0.0
    )

    for column in columns.tolist():
        assert gains[column] == pytest.approx(compute_gain(column, int(masks[column])))
        assert gains[column] == pytest.approx(
            max(compute_gain(column, m) for m in enumerate_masks(space, column))
        )


def test_incremental_annealing_stats_match_recomputation(data):
    space, rows = data.space, pack_rows(data, np.ones(2), np.random.default_rng(2))
    metadata = space.bin_counts, space.is_nominal, space.has_missing, space.literal_lengths
    search_space = SearchSpace(*metadata, candidates=np.zeros((0, 7), np.int64))
    state = AnnealingState.allocate(rows, 2, 12, 3, seed=3)
    config = AnnealingConfig(True, 1.2, 0.6, 0.15, 0.1, 1.0, 0, 0.0, 3.0, 1.0, 500.0, 1e9)

    anneal(rows, search_space, config, None, state, np.zeros_like(state.rules))

    rules = decode_rules(state.rules)
    uncovered = np.unpackbits(rows.valid_rows.view(np.uint8), bitorder="little") > 0
    contributions, slots = rows.contributions.repeat(64, axis=0), rows.slots.repeat(64, axis=0)
    assert len(rules) >= 3
    for index, rule in enumerate([*rules, ()]):
        covered = uncovered & match_rows(rule, rows.codes)
        class_weights = np.bincount(slots[covered].ravel(), contributions[covered, :2].ravel(), 2)
        expected = [*class_weights, contributions[covered, 2].sum()]
        assert state.stats[index] == pytest.approx(expected, abs=1e-6)
        uncovered &= ~covered


@pytest.mark.parametrize("row_count", [1, 63, 64, 65])
def test_bitset_stores_row_r_at_bit_r(row_count):
    row_masks = np.random.default_rng(row_count).random((3, row_count)) < 0.5

    for row_mask, bits in zip(row_masks, pack_bits(row_masks), strict=True):
        indices = np.flatnonzero(row_mask).tolist()
        assert len(bits) == (row_count + 63) // 64
        assert sum(w << 64 * i for i, w in enumerate(bits.tolist())) == sum(2**r for r in indices)
        assert unpack_row_indices(bits).tolist() == indices
