"""The core and one greedy reduct, by partition refinement without a discernibility matrix."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.feature_selection.rough_sets.conflicts import Conflicts
from rulewright.induce.feature_selection.rough_sets.interactions import find_relevant_columns

_TIE_TOLERANCE = 1e-9
_MAX_SCORED_ROWS = 2_000  # Columns are scored on a sample; sufficiency uses all rows.


def find_indispensable(
    conflicts: Conflicts, columns: Sequence[int]
) -> Iterator[tuple[int, Conflicts]]:
    """Yield each indispensable column, with the conflicts that remain without it.

    Divide and conquer shares refinements between columns and prunes sufficient halves.
    """
    if conflicts.is_nonempty and len(columns) == 1:
        yield columns[0], conflicts
    elif conflicts.is_nonempty and columns:
        first, second = columns[: len(columns) // 2], columns[len(columns) // 2 :]
        yield from find_indispensable(conflicts.refine(second), first)
        yield from find_indispensable(conflicts.refine(first), second)


def find_core(conflicts: Conflicts) -> list[int]:
    return [index for index, _ in find_indispensable(conflicts, conflicts.columns)]


def find_greedy_reduct(
    conflicts: Conflicts, costs: Array, keep: Sequence[int] = (), epsilon: float = 0
) -> list[int]:
    """Return a minimal sufficient superset of `keep`, not necessarily of minimum cost.

    Its error may be `epsilon` times the error of the empty column set.
    """
    max_error = epsilon * conflicts.compute_error() * (1 + _TIE_TOLERANCE) if epsilon else 0
    search = _ReductSearch(costs, max_error)
    start = [*keep] if epsilon else sorted({*keep, *find_core(conflicts)})
    conflicts = conflicts.refine(start)
    candidates = [search.run_greedy(conflicts, [])]
    relevant = find_relevant_columns(conflicts) if len(candidates[0]) > 1 else []
    if not {*relevant} <= {*candidates[0]}:
        candidates.append(search.run_greedy(conflicts, relevant))
    return sorted(start + min(candidates, key=lambda columns: costs[columns].sum()))


@dataclass(frozen=True, eq=False)
class _ReductSearch:
    costs: Array
    max_error: float

    def is_sufficient(self, conflicts: Conflicts) -> bool:
        if self.max_error:
            return conflicts.compute_error() <= self.max_error
        return not conflicts.is_nonempty

    def run_greedy(self, conflicts: Conflicts, seeds: list[int]) -> list[int]:
        """Select forward from `seeds`, then eliminate backward by descending cost and recency."""
        added: list[int] = []
        stages = [conflicts]
        while not self.is_sufficient(stages[-1]):
            pending = seeds[len(added) :]
            added.append(pending[0] if pending else self.select_column(stages[-1], added))
            stages.append(stages[-1].refine(added[-1:]))
        for column in sorted(added, key=self.costs.item)[::-1]:
            position = added.index(column)
            del stages[position + 1 :]  # These may depend on `column`.
            others = added[len(stages) - 1 : position] + added[position + 1 :]
            # A subsample often proves cheaply that `column` is required.
            trials = stages[-1].subsample(_MAX_SCORED_ROWS), stages[-1]
            if all(self.is_sufficient(trial.refine(others)) for trial in trials):
                added.remove(column)
        return added

    def select_column(self, conflicts: Conflicts, added: list[int]) -> int:
        """Return the column that discerns the most pairs per unit cost. Ties go to the first."""
        pairs, remaining = conflicts.subsample(_MAX_SCORED_ROWS).count_pairs()
        scores = (pairs - remaining) / self.costs
        scores[added] = -np.inf
        return int(np.argmax(scores >= scores.max() - _TIE_TOLERANCE * abs(scores.max())))
