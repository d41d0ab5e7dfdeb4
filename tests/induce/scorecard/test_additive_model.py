from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from rulewright.api.train.job import TrainingJob
from rulewright.induce.bitsets import pack_bits
from rulewright.induce.distillation.config import SearchConfig
from rulewright.induce.distillation.training_set import DistillationSet
from rulewright.induce.scorecard.additive_model import AdditiveModel
from rulewright.induce.scorecard.inverse_hessian import InverseHessian
from rulewright.induce.scorecard.knot_tuning import tune_knots
from rulewright.induce.scorecard.ramps import Ramp, RampSpace
from rulewright.induce.scorecard.rule_pool import sum_covered
from rulewright.induce.scorecard.rule_space import RuleSpace


@pytest.mark.parametrize("row_count", [1, 64, 131])
def test_coverage_sums_match_matrix_products(row_count):
    rng = np.random.default_rng(row_count)
    row_masks, values = rng.random((5, row_count)) < 0.4, rng.normal(size=(row_count, 6))
    sums = np.zeros((5, 6))

    sum_covered(pack_bits(row_masks), values, sums)

    assert sums == pytest.approx(row_masks @ values)


def test_updated_inverse_hessian_matches_direct_inversion():
    rng = np.random.default_rng(4)
    degrees, row_hessians = rng.normal(size=(6, 150)).clip(0, 1), rng.random((150, 3))
    degrees[0] = 1
    remaining = degrees[[0, 1, 3, 4, 5]]
    gradients, active = rng.normal(size=(5, 3)), rng.random((5, 3)) < 0.7

    hessian = InverseHessian.from_degrees(degrees[:5], row_hessians, 0.1)
    hessian = hessian.add_rule(degrees[:5], degrees[5]).remove_rule(2)

    steps = hessian.solve_step(gradients, active)
    for k, free in enumerate(active.T):
        matrix = (remaining * row_hessians[:, k]) @ remaining.T + 0.1 * np.eye(5)
        assert hessian.inverse[k] == pytest.approx(np.linalg.inv(matrix))
        assert steps[free, k] == pytest.approx(
            np.linalg.solve(matrix[free][:, free], gradients[free, k])
        )
        assert not steps[~free, k].any()


@pytest.mark.parametrize("class_count", [0, 2, 3])
def test_tuning_recovers_the_generating_knots(class_count):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(41, size=(600, 2)), columns=["x", "z"])
    frame["y"] = rng.choice(list("abc")[:class_count], 600) if class_count else rng.random(600)
    job = TrainingJob.from_options(frame, "y")
    table = job.config.encode_dataset(job.prepared_data.dataset)
    config = SearchConfig(max_synthetic_rows=0, teacher_round_range=(1, 1), fuzzy_tolerance=0)
    data = DistillationSet.from_table(table, 600, rng, config)
    x, z = (frame[name].to_numpy()[data.rows] for name in "xz")
    degrees = np.interp(x, [10, 25], [0, 1]) * np.interp(z, [15, 35], [1, 0])
    points = np.array([4, -2, 0][: data.objective.output_count])
    y_true = data.objective.predict(degrees[:, None] * points - 1)
    space = RuleSpace(replace(data, y_true=y_true), RampSpace(data.space, 7))
    model = AdditiveModel.from_intercept(space, 1e-4).add_rule((Ramp(0, 5, 30), Ramp(1, 30, 5)), 0)

    tuned = tune_knots(model.fit_points(5), 40)

    assert np.array(tuned.rules[1]) == pytest.approx(np.array([[0, 10, 25], [1, 35, 15]]), abs=0.2)
