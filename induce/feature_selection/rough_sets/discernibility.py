"""The discernibility matrix and function (Skowron and Rauszer 1992), and all reducts.

A column set is represented as an integer bitmask.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.feature_selection.rough_sets.conflicts import Conflicts

_MAX_EXTRA_CLAUSES = 1_000


def decode_mask(mask: int) -> list[int]:
    return [column for column in range(mask.bit_length()) if mask >> column & 1]


def sort_by_size(masks: Iterable[int]) -> list[list[int]]:
    """Decode `masks`, and sort them by size and then lexicographically."""
    return sorted(map(decode_mask, masks), key=lambda columns: (len(columns), columns))


def iter_matrix(codes: Array, signatures: Array) -> Iterator[tuple[int, int, int]]:
    """Yield each pair of rows with different signatures, and the columns that discern them."""
    for row, signature in enumerate(signatures):
        others = row + np.flatnonzero(signatures[row:] != signature)
        masks = np.packbits(codes.T[others] != codes.T[row], axis=1, bitorder="little")
        for other, bits in zip(others.tolist(), masks, strict=True):
            yield row, other, int.from_bytes(bits.tobytes(), "little")


def absorb_clauses(clauses: Iterable[int]) -> list[int]:
    """Apply the absorption law: drop each clause that is a superset of another."""
    kept: list[int] = []
    for clause in sorted(set(clauses), key=int.bit_count):
        if all(subset & ~clause for subset in kept):
            kept.append(clause)
    return kept


def find_all_reducts(conflicts: Conflicts, limit: int) -> tuple[list[list[int]], bool]:
    """Return at most `limit` reducts, and whether the list is complete.

    Dualize and advance (Gunopulos et al. 2003) avoids the quadratic matrix: enumerate the minimal
    hitting sets of the known clauses and test each on the table. A sufficient set is a reduct; an
    insufficient one yields a new clause.
    """
    clauses: list[int] = []
    reducts: set[int] = set()
    while len(reducts) <= limit and len(clauses) < limit + _MAX_EXTRA_CLAUSES:
        learned: list[int] = []
        for solution in islice(_iter_hitting_sets(clauses), limit + 1):
            if solution in reducts or not all(solution & clause for clause in learned):
                continue
            if (remaining := conflicts.refine(decode_mask(solution))).is_nonempty:
                learned.append(_find_violated_clause(remaining, solution))
            else:
                reducts.add(solution)
        if not learned and len(reducts) <= limit:
            return [decode_mask(reduct) for reduct in reducts], True
        clauses = sorted(clauses + learned, key=int.bit_count)
    return sort_by_size(reducts)[:limit], False


def _find_violated_clause(conflicts: Conflicts, selected: int) -> int:
    """Return a minimal clause that is disjoint from `selected`."""
    clause = 0
    for column in conflicts.columns:
        if selected >> column & 1:
            continue
        if (remaining := conflicts.refine([column])).is_nonempty:
            conflicts = remaining
        else:
            clause |= 1 << column
    return clause


def _iter_hitting_sets(clauses: Sequence[int]) -> Iterator[int]:
    """Yield each minimal hitting set of `clauses` once, by depth-first search (MMCS).

    A set is minimal if each column has a `critical` clause, which no other column hits.
    """
    hit_by: dict[int, int] = {}
    for position, clause in enumerate(clauses):
        for column in decode_mask(clause):
            hit_by[column] = hit_by.get(column, 0) | 1 << position
    stack: list[tuple[int, int, int, list[int]]] = [(0, 0, (1 << len(clauses)) - 1, [])]
    while stack:
        selected, excluded, uncovered_clauses, critical = stack.pop()
        if not uncovered_clauses:
            yield selected
            continue
        choices = clauses[(uncovered_clauses & -uncovered_clauses).bit_length() - 1] & ~excluded
        excluded |= choices
        for column in sorted(
            decode_mask(choices), key=lambda c: (hit_by[c] & uncovered_clauses).bit_count()
        ):
            excluded &= ~(1 << column)
            new_critical = [
                *(mask & ~hit_by[column] for mask in critical),
                hit_by[column] & uncovered_clauses,
            ]
            if all(new_critical):
                new_unhit = uncovered_clauses & ~hit_by[column]
                stack.append((selected | 1 << column, excluded, new_unhit, new_critical))
