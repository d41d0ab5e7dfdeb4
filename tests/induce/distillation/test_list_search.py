"""The decision list's search: optimality, threshold refinement, and the teacher's first stage."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import rulewright
from rulewright.api.train.job import TrainingJob
from rulewright.induce.distillation.config import SearchConfig
from rulewright.induce.distillation.embedding import RowEmbedding
from rulewright.induce.distillation.kernel_ridge import KernelRidge
from rulewright.induce.distillation.literal_space import Literal, LiteralSpace, match_rows
from rulewright.induce.distillation.loss import Objective
from rulewright.induce.distillation.training_set import DistillationSet
from rulewright.induce.rule_list.packing import pack_rows
from rulewright.induce.rule_list.search import ListSearch, SearchLimits

CONFIG = SearchConfig(max_synthetic_rows=128)


def encode_table(frame):
    job = TrainingJob.from_options(frame, "y")
    return job.config.encode_dataset(job.prepared_data.dataset)


def find_minimum_cost(data, min_support):
    """Enumerate all lists of up to two rules of up to two literals, on columns of three bins."""
    rows, config = pack_rows(data, np.ones(2), np.random.default_rng(0)), data.config
    is_valid = np.unpackbits(rows.valid_rows.view(np.uint8), bitorder="little") > 0
    contributions, slots = rows.contributions.repeat(64, axis=0), rows.slots.repeat(64, axis=0)
    class_weights = [(contributions[:, :2] * (slots == code)).sum(axis=1) for code in (0, 1)]
    row_stats = np.column_stack([*class_weights, contributions[:, 2]])[is_valid]
    literals = [
        Literal(column, mask)
        for column, is_nominal in enumerate(data.space.is_nominal)
        for mask in (range(1, 7) if is_nominal else (0b001, 0b011, 0b110, 0b100))
    ]
    rules = [*combinations(literals, 1), *combinations(literals, 2)]
    coverage = np.array([match_rows(rule, rows.codes[is_valid]) for rule in rules], float)
    penalties = config.list_penalty * np.array(list(map(data.space.compute_length, rules)))

    def compute_costs(stats, penalty=None):
        counts, total = stats[..., :2], stats[..., :2].sum(axis=-1).clip(1e-9)
        loss = config.error_weight * counts.min(axis=-1)
        loss += config.gini_weight * 2 * counts.prod(axis=-1) / total
        rates = (counts + 0.5) / (total[..., None] + 1)
        loss -= config.log_loss_weight * (counts * np.log(rates)).sum(axis=-1)
        is_feasible = stats[..., 2] >= (1e-6 if penalty is None else min_support)
        return np.where(
            is_feasible, loss / data.loss_scale + (0 if penalty is None else penalty), np.inf
        )

    total, first = row_stats.sum(axis=0), coverage @ row_stats
    second = np.stack([(1 - coverage) * column @ coverage.T for column in row_stats.T], axis=-1)
    one_rule = compute_costs(first, penalties) + compute_costs(total - first)
    two_rules = compute_costs(first, penalties)[:, None] + compute_costs(second, penalties)
    two_rules += compute_costs((total - first)[:, None] - second)
    return min(compute_costs(total), one_rule.min(), two_rules.min())


@pytest.mark.parametrize("seed", range(6))
def test_annealing_finds_the_exhaustive_optimum(seed):
    rng = np.random.default_rng(seed)
    a, b, c = rng.integers(3, size=(3, 90))
    probabilities = rng.beta(0.4, 0.4, (2, 3, 3))
    is_positive = rng.random(90) < (probabilities[0, a, b] + probabilities[1, b, c]) / 2
    frame = pd.DataFrame({"a": a / 2, "b": b / 2, "c": np.array(list("pqr"))[c], "y": is_positive})
    data = DistillationSet.from_table(encode_table(frame), 1000, rng, CONFIG)
    limits = SearchLimits(3, 2, 2.5, np.zeros(3, np.int64))

    result = ListSearch(data, limits, 1, np.random.default_rng(0)).anneal(effort=1)

    assert result.cost == pytest.approx(find_minimum_cost(data, limits.min_support), abs=0.01)


def test_kernel_held_out_scores_match_refits_without_the_row():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(40, 2)), columns=["a", "b"])
    table = encode_table(frame.assign(y=frame.a - frame.b**2 + rng.normal(0, 0.3, 40)))
    space, weights = LiteralSpace(table, []), rng.choice([0.5, 1.5], 40)
    weights /= weights.mean()
    embedding, y_true = RowEmbedding(space, np.arange(40), 0.3), table.target.values[:, None]
    config = SearchConfig(kernel_gammas=(1.0,), kernel_ridges=(0.5,))

    model = KernelRidge(embedding, Objective(0), space.codes, y_true, weights, config)

    points = embedding.transform(space.codes)
    distances = ((points[:, None] - points) ** 2).sum(axis=2)
    kernel, centered = np.exp(-distances / distances.mean()), y_true[:, 0] - weights @ y_true / 40
    expected = []
    for others in ~np.eye(40, dtype=bool):
        matrix = kernel[others][:, others] + np.diag(0.5 / weights[others])
        expected.append(kernel[~others][0, others] @ np.linalg.solve(matrix, centered[others]))
    assert np.corrcoef(model.held_out_scores[:, 0], expected)[0, 1] > 0.9995


@pytest.mark.parametrize("is_regression", [False, True])
def test_thresholds_between_bin_boundaries_are_recovered(is_regression):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({name: rng.integers(2000, size=30_000) for name in ("income", "debt")})
    is_approved = (frame.income >= 1237) & (frame.debt < 811)
    frame["y"] = is_approved * 10 + rng.normal(size=30_000) if is_regression else is_approved

    engine = rulewright.compile(frame, "y", effort=0.1)

    expected = 10 * is_approved if is_regression else is_approved
    assert np.abs(engine.predict_batch(frame).astype(float) - expected).max() < 0.5


def test_noise_with_five_classes_gets_no_rules():
    rng = np.random.default_rng(2)
    frame = pd.DataFrame(rng.lognormal(0, 0.5, (1000, 30))).add_prefix("x")
    rng.random(2000)  # These labels have a split that passes a two-class significance test.
    frame["y"] = rng.integers(0, 5, 1000).astype(str)

    assert not rulewright.compile(frame, "y", categorical=["y"]).ruleset.answer.rules
