"""Refit a model that was selected on a sample to all rows of its table, in constant memory.

This is stochastic Newton descent with step sizes 1/t, which is asymptotically efficient in one
pass. The given model counts as the first chunk.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.scorecard.additive_model import AdditiveModel
from rulewright.induce.scorecard.knot_tuning import apply_step, compute_step, list_ramps
from rulewright.induce.scorecard.rule_space import RuleSpace

_CHUNK_SIZE = 20_000
_MAX_POINT_STEP = 2.0  # Bounds the effect of a chunk in which a rule covers few rows.


def refit_knots(model: AdditiveModel) -> AdditiveModel:
    if not list_ramps(model):
        return model
    original = model.space
    for step_size, space in _iter_chunks(original):
        model = model.with_space(space)
        shifts, point_steps = compute_step(model)
        model = apply_step(model, step_size * shifts, step_size * _clip_steps(point_steps))
    return model.with_space(original)


def refit_points(model: AdditiveModel) -> Array:
    """The refitted points. Those that are 0 stay 0."""
    trainable_mask = model.points != 0
    trainable_mask[0] = True
    for step_size, space in _iter_chunks(model.space):
        model = model.with_space(space).recompute_hessian()
        steps = _clip_steps(model.compute_newton_step(trainable_mask))
        model = model.add_to_points(step_size * steps)
    return model.points


def _clip_steps(steps: Array) -> Array:
    return steps / max(abs(steps).max() / _MAX_POINT_STEP, 1)


def _iter_chunks(space: RuleSpace) -> Iterator[tuple[float, RuleSpace]]:
    """Each chunk's step size and rows. Chunks are interleaved, since the table may be sorted."""
    data, table = space.data, space.literals.table
    count = math.ceil(len(table) / _CHUNK_SIZE)
    for index in range(count):
        rows = np.arange(index, len(table), count)
        target = table.target.take(rows)
        y_true = data.objective.encode_target(target)
        chunk = replace(data, codes=data.space.codes[rows], y_true=y_true, weights=target.weights)
        yield 1 / (index + 2), RuleSpace(chunk, space.ramps)
