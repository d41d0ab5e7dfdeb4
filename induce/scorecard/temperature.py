"""Temperature scaling: calibrate a scorecard by multiplying its log-odds by one factor."""

from dataclasses import replace

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.calibration import find_root
from rulewright.induce.scorecard.additive_model import AdditiveModel
from rulewright.induce.statistics import MIN_TESTED_ROWS, estimate_optimism

_MIN_FACTOR, _MAX_FACTOR = 0.2, 1.25


def calibrate_points(model: AdditiveModel) -> Array:
    """The model's points, with the scores' offset from the base rates rescaled."""
    data = model.data
    space, objective = data.space, data.objective
    if not objective.class_count or len(space.table) < MIN_TESTED_ROWS:
        return model.points
    target = space.table.target.take(data.rows)
    target = replace(target, weights=data.weights[: data.real_row_count])
    y_true = objective.encode_target(target)
    intercept = objective.fit_intercept(y_true, target.weights)
    offsets = model.degrees[:, : data.real_row_count].T @ model.points - intercept
    scores = intercept[None], intercept + offsets
    rates, predicted = (objective.expand_classes(objective.predict(s)) for s in scores)
    length = sum(map(model.space.compute_length, model.rules))
    optimism = estimate_optimism(target, predicted, data.config.scorecard_null_gain_rate * length)
    corrected = rates + (1 - optimism) * (objective.expand_classes(y_true) - rates)
    # Each row is evaluated on the class that the model raises most above its base rate.
    top_classes = np.arange(data.real_row_count), (predicted - rates).argmax(axis=1)

    def compute_gap(factor: float) -> float:
        probabilities = objective.expand_classes(objective.predict(intercept + factor * offsets))
        return float((target.weights * (corrected - probabilities)[top_classes]).sum())

    factor = round(find_root(compute_gap, _MIN_FACTOR, _MAX_FACTOR), 2)
    points: Array = factor * model.points
    points[0] += (1 - factor) * intercept
    return points
