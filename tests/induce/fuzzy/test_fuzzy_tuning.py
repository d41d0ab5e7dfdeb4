"""The tuning gradient, compared with finite differences of the loss on the runtime's degrees."""

import numpy as np
import pytest
from oracles import load_worked_frame

from rulewright.api.train.job import TrainingJob
from rulewright.core import rounding
from rulewright.induce.fuzzy import tuning
from rulewright.induce.fuzzy.learners import FuzzyTree
from rulewright.induce.preprocessing.binned_dataset import bin_dataset


def compute_runtime_loss(base, variance):
    target = base.table.target
    ((_, degrees),) = base.iter_degrees(base.table)
    activations = degrees.T * [rule.weight for rule in base.rules]
    fired = activations.any(axis=1)
    predicted = (
        activations[fired] @ base.compute_outputs() / activations[fired].sum(axis=1, keepdims=True)
    )
    if not target.classes:
        return ((predicted[:, 0] - target.values[fired]) ** 2).sum() / (2 * variance) / len(fired)
    return -np.log(predicted[np.arange(len(predicted)), target.codes[fired]] + 1e-3).sum() / len(
        fired
    )


@pytest.mark.parametrize(
    ("target", "shape", "tnorm"),
    [
        ("species", "triangle", "product"),
        ("species", "trapezoid", "min"),
        ("species", "sigmoid", "lukasiewicz"),
        ("petal_width", "sigmoid", "product"),
    ],
)
def test_gradient_matches_finite_differences(target, shape, tnorm, monkeypatch):
    table = bin_dataset(
        TrainingJob.from_options(
            load_worked_frame("iris"), target, method="cart"
        ).prepared_data.dataset
    )
    method = FuzzyTree(shape=shape, tnorm=tnorm, prune=False, max_depth=3)
    vote = tuning.DifferentiableVote(base := method.induce_rules(method.create_rule_base(table), 0))
    monkeypatch.setattr(rounding, "round_to_precision", lambda value, unit: value)
    rng = np.random.default_rng(0)
    sizes = len(vote.edges.is_width), len(base.rules), len(base.rules)
    point = tuning.TuningOffsets(*(rng.normal(0, 0.2, size) for size in sizes))
    gradient = vote.compute_gradient(point, vote.load_batch(np.arange(len(table))))
    for name, values in point._asdict().items():
        step = rng.normal(0, 1e-7, len(values))
        loss_plus, loss_minus = (
            compute_runtime_loss(
                vote.build_rule_base(point._replace(**{name: perturbed})),
                getattr(vote, "_variance", None),
            )
            for perturbed in (values + step, values - step)
        )
        assert getattr(gradient, name) @ step == pytest.approx(
            (loss_plus - loss_minus) / 2, rel=1e-3, abs=0
        )
