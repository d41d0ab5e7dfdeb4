"""Grid-based rule generation (Wang and Mendel 1992; Chi, Yan and Pham 1996 for classes)."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import repeat

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.fuzzy import losses
from rulewright.induce.fuzzy.rule_selection import select_rules
from rulewright.induce.fuzzy.rulebase import CandidateRule, RuleBase
from rulewright.induce.preprocessing.target import Target

_MAX_SEARCH_STARTS = 8
_MAX_CANDIDATES = 1_000
_MAX_SAMPLE_ROWS = 2_000  # For the column search and the rule selection.


def generate_all_rules(base: RuleBase) -> Iterator[CandidateRule]:
    """Yield one rule per occupied cell of the grid over all columns with at least two terms."""
    columns = [i for i, variable in enumerate(base.variables) if len(variable) > 1]
    terms = _assign_terms(base)
    if columns:
        cells = np.column_stack([terms[i] for i in columns])
        for row in np.unique(cells, axis=0, return_index=True)[1].tolist():
            yield _build_cell_rule(terms, columns, row)


def generate_selected_rules(
    base: RuleBase, max_depth: int, max_rules: int, seed: int
) -> list[CandidateRule]:
    """Forward-select rules from the cells of several low-dimensional grids."""
    rows = np.random.default_rng(seed).permutation(len(base.table))[:_MAX_SAMPLE_ROWS]
    base = replace(base, table=base.table.take(rows))
    terms = _assign_terms(base)
    occupied: list[tuple[int, list[int], int]] = []  # (row count, columns, first row) per cell.
    for columns, cells in _search_grids(base.table.target, terms, max_depth):
        _, first_rows, sizes = np.unique(cells, return_index=True, return_counts=True)
        occupied += zip(sizes.tolist(), repeat(columns), first_rows.tolist())
    largest = sorted(occupied, key=lambda cell: -cell[0])[:_MAX_CANDIDATES]
    candidates = [_build_cell_rule(terms, columns, row) for _, columns, row in largest]
    return select_rules(replace(base, rules=candidates), max_rules)


def _assign_terms(base: RuleBase) -> list[Array]:
    """Return each row's maximum-membership term, per column."""
    pairs = zip(base.variables, base.table.columns, strict=True)
    return [variable.best_terms.astype(np.uint16)[column.codes] for variable, column in pairs]


def _build_cell_rule(terms: Sequence[Array], columns: Sequence[int], row: int) -> CandidateRule:
    """Build the rule for the grid cell that contains `row`."""
    return CandidateRule(tuple([(i, (terms[i].item(row),)) for i in columns]))


def _refine_cells(cells: Array, terms: Array) -> Array:
    """Split `cells` by one more column's `terms`, and number the occupied cells consecutively."""
    keys = cells * (terms.max() + 1) + terms
    return np.asarray(((np.bincount(keys) > 0).cumsum() - 1).take(keys))


def _search_grids(
    target: Target, terms: Sequence[Array], max_depth: int
) -> Iterator[tuple[list[int], Array]]:
    """Yield column subsets with each row's cell index.

    Greedy forward search by description length, restarted from each of the best single columns.
    """
    row_count = len(target.values)
    penalty = losses.compute_rule_penalty(row_count) / 2  # Halved: a cell may not be selected.

    def compute_description_length(cells: Array) -> float:
        stats = losses.compute_group_stats(target, cells)
        impurity = losses.compute_impurity(target, stats)
        if not target.classes:  # The Gaussian code length of the residuals.
            impurity = row_count / 2 * math.log2(impurity / row_count + 1e-6)
        return impurity + penalty * len(stats)

    def rank_columns(columns: list[int], cells: Array) -> list[int]:
        """Return the other columns that reduce the description length, best first."""
        others = [index for index in range(len(terms)) if index not in columns]
        lengths = {i: compute_description_length(_refine_cells(cells, terms[i])) for i in others}
        threshold = compute_description_length(cells) - 1e-9
        return sorted([i for i in lengths if lengths[i] < threshold], key=lengths.__getitem__)

    root_cells = np.zeros(row_count, np.intp)
    seen: set[frozenset[int]] = set()
    for first in rank_columns([], root_cells)[:_MAX_SEARCH_STARTS]:
        columns: list[int] = []
        cells, best = root_cells, [first]
        while best and len(columns) < max_depth:
            columns, cells = [*columns, best[0]], _refine_cells(cells, terms[best[0]])
            if frozenset(columns) in seen:  # An earlier search continued from this set.
                break
            seen.add(frozenset(columns))
            yield columns, cells
            best = rank_columns(columns, cells)
