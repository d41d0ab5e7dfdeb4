"""Tune the knots of a model's ramps together with its points, by damped Gauss-Newton steps."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.scorecard.additive_model import AdditiveModel
from rulewright.induce.scorecard.inverse_hessian import compute_gram_matrices
from rulewright.induce.scorecard.ramps import Ramp
from rulewright.induce.scorecard.rule_space import Factor

_MAX_SHIFT = 0.45  # Of a knot in one step, in widths of its ramp. Below 0.5, knots cannot cross.
_SHIFT_DECIMALS = 4  # Rounding keeps BLAS rounding errors from accumulating over steps.
_STEP_SIZES = (1, 0.4, 0.1)


def list_ramps(model: AdditiveModel) -> list[Ramp]:
    """The distinct rising ramps that `model` tests or negates, sorted."""
    return sorted({f.to_rising() for rule in model.rules for f in rule if isinstance(f, Ramp)})


def replace_ramps(model: AdditiveModel, replacements: Mapping[Ramp, Factor]) -> AdditiveModel:
    """Substitute ramps and their negations. The points stay."""
    negate = model.space.negate
    mapping = {**replacements, **{old.negate(): negate(new) for old, new in replacements.items()}}
    rules = [[mapping.get(f, f) if isinstance(f, Ramp) else f for f in r] for r in model.rules]
    return model.replace_rules([tuple(sorted(rule)) for rule in rules])


def tune_knots(model: AdditiveModel, max_steps: int) -> AdditiveModel:
    if not list_ramps(model):
        return model
    for _ in range(max_steps):
        shifts, point_steps = compute_step(model)
        for step_size in _STEP_SIZES:
            updated = apply_step(model, step_size * shifts, step_size * point_steps)
            if updated.loss <= model.loss:
                break
        else:
            break
        model, reduction = updated, model.loss - updated.loss
        if reduction < model.data.config.fuzzy_tolerance * model.data.loss_scale:
            break
    return model.recompute_hessian().fit_points(2)


def harden_ramps(model: AdditiveModel, max_loss_increase: float) -> AdditiveModel:
    """Replace each ramp by the threshold at its midpoint, if that fits about as well."""
    space = model.space.ramps
    for ramp in list_ramps(model):
        crisp = replace_ramps(model, {ramp: space.to_crisp(ramp)}).fit_points(1)
        if space.is_step(ramp) or crisp.loss < model.loss + max_loss_increase:
            model = crisp.recompute_hessian()
    return model


def merge_ramps(model: AdditiveModel, max_loss_increase: float) -> AdditiveModel:
    """Replace similar ramps of a column by their mean, so that rules share their terms."""
    space, config, original = model.space.ramps, model.data.config, model
    tried: set[tuple[Ramp, Ramp]] = set()
    while True:
        distances = {
            (first, second): space.measure_distance(first, second)
            for first, second in combinations(list_ramps(model), 2)
            if first.column == second.column and (first, second) not in tried
        }
        if min(distances.values(), default=1) > config.fuzzy_merge_distance:
            return model if model is original else tune_knots(model, config.fuzzy_interim_steps)
        tried.add(pair := min(distances, key=distances.__getitem__))
        mean = Ramp(pair[0].column, *np.mean(pair, axis=0)[1:].tolist())
        merged = replace_ramps(model, dict.fromkeys(pair, mean))
        if all(len(set(items)) == len(items) for items in (merged.rules, *merged.rules)):
            merged = merged.fit_points(2)
            model = merged if merged.loss < model.loss + max_loss_increase else model


def apply_step(model: AdditiveModel, shifts: Array, point_steps: Array) -> AdditiveModel:
    pairs = zip(list_ramps(model), shifts.round(_SHIFT_DECIMALS), strict=True)
    moved = {ramp: _shift_knots(model, ramp, shift) for ramp, shift in pairs}
    return replace_ramps(model, moved).add_to_points(point_steps)


def _shift_knots(model: AdditiveModel, ramp: Ramp, shifts: Array) -> Ramp:
    values = model.space.ramps.bin_values[ramp.column]
    knots = np.array(ramp[1:]) + shifts * (ramp.end - ramp.start)
    moved = Ramp(ramp.column, *knots.clip(values[0], values[-1]).tolist())
    return moved if moved.is_rising else ramp


def compute_step(model: AdditiveModel) -> tuple[Array, Array]:
    """The (ramps, 2) knot shifts, in widths, and the (rules, outputs) point steps.

    The Hessian has one block of points per output. They are eliminated by the Schur complement.
    """
    ramps = list_ramps(model)
    derivatives, loadings = _differentiate_degrees(model, ramps)
    count, row_hessians = len(model.rules), model.grad_hess[:, 1::2]
    gram = compute_gram_matrices(np.vstack([model.degrees, derivatives]), row_hessians)
    inverse = np.linalg.inv(gram[:, :count, :count] + model.ridge * np.eye(count))
    coupling = gram[:, :count, count:] @ loadings  # (outputs, rules, knots)
    response, point_gradients = inverse @ coupling, model.point_gradients.T[..., None]
    hessian = (loadings.mT @ gram[:, count:, count:] @ loadings - coupling.mT @ response).sum(0)
    degree_gradients = (derivatives @ model.grad_hess)[:, ::2].T[..., None]
    gradient = (loadings.mT @ degree_gradients - response.mT @ point_gradients).sum(axis=0)[:, 0]
    # A knot at the limit of its column's range stays there while the gradient points outward.
    limits = np.array([model.space.ramps.bin_values[ramp.column][[0, -1]] for ramp in ramps])
    is_at_limit = (limits == np.array(ramps)[:, 1:]).ravel()
    free = ~is_at_limit | (gradient * np.tile([1, -1], len(ramps)) > 0)
    config = model.data.config
    damping = (
        config.fuzzy_damping * model.data.loss_scale
        + config.fuzzy_relative_damping * hessian.diagonal()
    )
    shifts = np.zeros(len(gradient))
    shifts[free] = np.linalg.solve((hessian + np.diag(damping))[np.ix_(free, free)], gradient[free])
    shifts = shifts.clip(-_MAX_SHIFT, _MAX_SHIFT)
    point_steps = (inverse @ point_gradients)[..., 0] - response @ shifts
    return shifts.reshape(-1, 2), point_steps.T


def _differentiate_degrees(model: AdditiveModel, ramps: list[Ramp]) -> tuple[Array, Array]:
    """For each use of a knot in a rule, the derivative of the rule's degrees. Also the
    (outputs, uses, knots) loadings, which map these to the derivatives of the scores."""
    space = model.space
    uses = [
        (index, factor, rule[:position] + rule[position + 1 :])
        for index, rule in enumerate(model.rules)
        for position, factor in enumerate(rule)
        if isinstance(factor, Ramp)
    ]
    derivatives = np.empty((len(uses), 2, len(space.codes)))
    loadings = np.zeros((model.points.shape[1], len(uses), len(ramps)))
    for use, (index, ramp, others) in enumerate(uses):
        by_bin = space.ramps.compute_knot_derivatives(ramp.to_rising())
        by_bin.take(space.codes[:, ramp.column], axis=1, out=derivatives[use], mode="clip")
        if others:
            derivatives[use] *= space.compute_degrees(others)
        sign = 1 if ramp.is_rising else -1
        loadings[:, use, ramps.index(ramp.to_rising())] = sign * model.points[index]
    return derivatives.reshape(2 * len(uses), -1), np.kron(loadings, np.eye(2))
