"""Test rules against the `monotone` constraints that their header records."""

import json

import numpy as np

from rulewright.induce.monotone import find_direction
from rulewright.ruleset.ast import Block, RuleSet
from rulewright.workbench.evaluation import TableRun

_MAX_ROWS = 1000
_MAX_VALUES = 100
_TOLERANCE = 1e-9


def count_monotone_violations(run: TableRun, block: Block) -> int:
    """Sweep each constrained input over its quantiles in a sample of rows; count the reversals."""
    ruleset, batch, evaluator = run.engine.ruleset, run.encoding.batch, run.engine.batch_evaluator
    block_index = run.labels[block.name].block_index
    rows = np.random.default_rng(0).permutation(run.row_count)[:_MAX_ROWS]
    violation_count = 0
    for slot, direction in read_monotone_directions(ruleset, block).items():
        variable = run.get_variable(ruleset.inputs[slot].name)
        if not (present := variable.values[~variable.is_missing]).size:
            continue
        grid = np.unique(np.quantile(present, np.linspace(0, 1, _MAX_VALUES), method="nearest"))
        sweep = batch.take(rows.repeat(grid.size))
        sweep.slots[slot] = np.tile(grid, rows.size)
        if block.type.is_discrete:
            results = evaluator.compute_probabilities(sweep, block_index)[:, -1]
        else:
            results = evaluator.compute_outputs(sweep, [block.name])[block.name]
        steps = direction * np.diff(results.reshape(rows.size, grid.size).astype(float))
        violation_count += int(np.count_nonzero(steps < -_TOLERANCE))
    return violation_count


def read_monotone_directions(ruleset: RuleSet, block: Block) -> dict[int, int]:
    """By input slot: 1 for an increasing constraint, and -1 for a decreasing one."""
    try:
        monotone = json.loads(str(dict(ruleset.compiled).get("monotone")))
    except ValueError:
        return {}
    if not isinstance(monotone, dict) or len(block.type.values) > 2:
        return {}
    return {
        slot: direction
        for slot, declaration in enumerate(ruleset.inputs)
        if (direction := find_direction(block.type.values, monotone.get(declaration.name)))
    }
