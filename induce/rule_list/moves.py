"""The proposal distribution of the annealer.

A rule is encoded as integers: its length, then a column and a mask per literal. Each move inserts
one new rule or replaces an existing one.
"""

from typing import Any, NamedTuple

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.bitsets import Word
from rulewright.induce.jit import count_trailing_zeros, popcount, subroutine

DELETED = -1  # The length of a rule that matches no row.


class SearchSpace(NamedTuple):
    """The per-column arrays of a `LiteralSpace`, and the encoded candidate rules."""

    bin_counts: Array
    is_nominal: Array
    has_missing: Array
    literal_lengths: Array
    candidates: Array


@subroutine
def draw_integer(seed: Array, count: int) -> int:
    """A random integer from 0 to `count - 1`, from a linear congruential generator."""
    seed[0] = seed[0] * Word(6364136223846793005) + Word(1442695040888963407)
    return int(np.int64(((seed[0] >> Word(32)) * Word(count)) >> Word(32)))


@subroutine
def propose_move(
    new: Array, count: int, codes: Array, space: SearchSpace, state: Any
) -> tuple[int, bool]:
    """Write a candidate to `new`. Return its index, and whether it is inserted there.

    The list has `count` rules and then the default, which can only be split.
    """
    seed, pool = state.seed, space.candidates
    kind, index = draw_integer(seed, 100), draw_integer(seed, count + 1)
    use_candidate = kind < 14 and len(pool) > 0
    source = pool[draw_integer(seed, len(pool))] if use_candidate else state.rules[index]
    for i in range(new.size):
        new[i] = source[i]
    length = new[0]
    if use_candidate:
        return index, kind < 10 or index == count
    if kind < 20 and index < count:  # Move up. The original loses all its rows and is removed.
        return draw_integer(seed, index + 1), True
    if kind < 23 and index < count:
        new[0] = DELETED
        return index, False
    if kind < 35 and length > 1:  # Drop a literal.
        position = draw_integer(seed, length)
        new[1 + 2 * position], new[2 + 2 * position] = new[2 * length - 1], new[2 * length]
        new[0] -= 1
        return index, False
    if kind >= 75 and index < count:
        _perturb_literal(new, draw_integer(seed, length), space, seed)
        return index, False
    # Add or replace a literal, in the rule itself or in a copy inserted before it.
    replaced = 1 + 2 * length == new.size or (kind >= 58 and length > 0)
    new[0] += not replaced
    position = draw_integer(seed, length) if replaced else length
    bitset_id = state.bitset_ids[index]
    row = _draw_row(state.coverage[bitset_id], state.unmatched[bitset_id], seed)
    _draw_literal(new, position, codes[row], space, seed)
    if index == count:
        return (index if draw_integer(seed, 2) else draw_integer(seed, count + 1)), True
    return index, kind < 43 or 58 <= kind < 61


@subroutine
def _draw_row(coverage: Array, unmatched: Array, seed: Array) -> int:
    """A random row among those that a rule decides."""
    start = draw_integer(seed, coverage.size)
    for step in range(coverage.size):
        word = start + step - coverage.size * (start + step >= coverage.size)
        bits = coverage[word] & unmatched[word]
        if bits:
            rotation = 1 + draw_integer(seed, 63)
            rotated = bits >> Word(rotation) | bits << Word(64 - rotation)
            return int(word * 64 + (count_trailing_zeros(rotated) + rotation) % 64)
    return 0


@subroutine
def _draw_literal(new: Array, position: int, row: Array, space: SearchSpace, seed: Array) -> None:
    """Draw a literal from a candidate rule, or with its threshold at `row`. Negate half of them."""
    if draw_integer(seed, 3) == 0 and len(space.candidates):
        source = space.candidates[draw_integer(seed, len(space.candidates))]
        index = draw_integer(seed, source[0])
        column, mask = source[1 + 2 * index], Word(source[2 + 2 * index])
    else:
        column = draw_integer(seed, row.size)
        mask = Word(1) << Word(row[column])
        if not space.is_nominal[column] and row[column] < space.bin_counts[column]:
            mask = mask - Word(1) | mask * Word(draw_integer(seed, 2))
    if draw_integer(seed, 2):
        bin_count = Word(space.bin_counts[column])
        mask ^= (Word(1) << bin_count) - Word(1) | Word(space.has_missing[column]) << bin_count
    new[1 + 2 * position], new[2 + 2 * position] = column, mask


@subroutine
def _perturb_literal(new: Array, position: int, space: SearchSpace, seed: Array) -> None:
    """Shift a threshold, or toggle one category or the missing bin."""
    column, mask = new[1 + 2 * position], Word(new[2 + 2 * position])
    bin_count = space.bin_counts[column]
    present = (Word(1) << Word(bin_count)) - Word(1)
    if space.has_missing[column] and draw_integer(seed, 4) == 0:
        mask ^= Word(1) << Word(bin_count)
    elif space.is_nominal[column]:
        mask ^= Word(1) << Word(draw_integer(seed, bin_count))
    else:
        is_lower = mask & Word(1)
        step = 1 + draw_integer(seed, 1 + draw_integer(seed, 1 + bin_count // 6))
        step *= 2 * draw_integer(seed, 2) - 1
        edge = min(max(popcount((mask if is_lower else ~mask) & present) + step, 0), bin_count)
        lower = (Word(1) << Word(edge)) - Word(1)
        mask = mask & ~present | (lower if is_lower else present & ~lower)
    new[2 + 2 * position] = mask
