"""Evaluate many conjunctions on many rows, with one bit per conjunction and row.

A bitset is an array of 64-bit words; its bits past the last row are undefined. All atoms with the
same operator and slot take one NumPy call, so the call count does not grow with the rule count.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, zip_longest
from typing import Any, cast

import numpy as np

from rulewright.core.arrays import Array
from rulewright.ruleset.ir.nodes import ExpressionNode, Operand
from rulewright.runtime.backends.array.vector_evaluator import (
    VectorProgram,
    build_code_table,
    get_array_function,
    look_up_codes,
)

_Evaluator = Callable[[Sequence[Array]], Any]  # Maps slots to (atoms, rows), nonzero where true.
_COMPARISONS = ("<", "<=", ">", ">=", "==")
_BUFFER_SIZE = 512  # NumPy copies operands that are shorter than its buffer.
_BIT_MASKS = (1 << np.arange(8, dtype=np.uint8))[:, None]


class ConjunctionEvaluator:
    def __init__(self, conjunctions: Sequence[Sequence[Operand]]) -> None:
        literals = {p: list(_iterate_literals(p)) for p in dict.fromkeys(chain(*conjunctions))}
        required = dict.fromkeys(chain(*literals.values()))
        groups: dict[tuple[str, int] | None, list[Operand]] = defaultdict(list)
        for atom in dict.fromkeys(atom for atom, _ in required):
            groups[_get_group_key(atom)].append(atom)
        self._evaluators = [_compile_group(group_key, atoms) for group_key, atoms in groups.items()]
        # There is a bitset for each atom, then for each negated atom, then one of all rows.
        positive = [(atom, False) for atom in chain(*groups.values())]
        negative = [(atom, True) for atom, negated in required if negated]
        literal_indices = {literal: n for n, literal in enumerate([*positive, *negative])}
        self._bitset_count = len(literal_indices) + 1
        self._negated = np.array([literal_indices[atom, False] for atom, _ in negative], np.intp)
        predicate_indices = {
            predicate: [literal_indices[literal] for literal in conjuncts]
            for predicate, conjuncts in literals.items()
        }
        conjunction_indices = [
            [n for predicate in p for n in predicate_indices[predicate]] for p in conjunctions
        ]
        self._layers = transpose_padded(conjunction_indices, fill_value=len(literal_indices))

    @np.errstate()  # Restores the buffer size on exit.
    def __call__(self, slots: Sequence[Array], row_count: int) -> Array:
        """For each conjunction, the bitset of the rows on which it holds."""
        np.setbufsize(_BUFFER_SIZE)
        bits, offset = np.zeros((self._bitset_count, -(-row_count // 64)), np.uint64), 0
        octets = bits.view(np.uint8)[:, : -(-row_count // 8)]
        for evaluate in self._evaluators:
            packed = np.packbits(evaluate(slots), axis=1)
            octets[offset : offset + len(packed)] = packed
            offset += len(packed)
        np.invert(bits.take(self._negated, axis=0), out=bits[offset:-1])
        octets[-1] = 0xFF
        result: Array = bits.take(self._layers[0], axis=0)
        buffer = np.empty_like(result)
        for layer in self._layers[1:]:
            result &= bits.take(layer, axis=0, out=buffer, mode="clip")
        return result


def transpose_padded(lists: Sequence[Sequence[float]], fill_value: float) -> Array:
    """Pad `lists` to equal length and transpose them, to shape (max length, lists)."""
    padded = list(zip_longest(*lists, fillvalue=fill_value)) or [(fill_value,) * len(lists)]
    return np.array(padded, type(fill_value))


def unpack_bitsets(bitsets: Array, row_count: int) -> Array:
    return np.unpackbits(bitsets.view(np.uint8), axis=-1, count=row_count).view(np.bool_)


def find_first_match(bitsets: Array, row_count: int) -> Array:
    """For each row, the index of the first bitset that contains it, or `len(bitsets)`."""
    unmatched = ~np.bitwise_or.accumulate(bitsets)
    # Count the bitsets before each row's first match, one binary digit at a time. The digit of
    # value n toggles at every n-th bitset.
    counts = np.zeros(row_count, np.min_scalar_type(len(bitsets)))
    for digit in reversed(range(len(bitsets).bit_length())):
        counts += counts
        counts += unpack_bitsets(
            np.bitwise_xor.reduce(unmatched[2**digit - 1 :: 2**digit]), row_count
        ).view("B")
    return counts.astype(np.intp)


def _iterate_literals(predicate: Operand) -> Iterator[tuple[Operand, bool]]:
    """The atoms of a conjunction, each with whether it is negated."""
    if isinstance(predicate, ExpressionNode) and predicate.operator == "and":
        yield from chain(*map(_iterate_literals, predicate.operands))
    elif isinstance(predicate, ExpressionNode) and predicate.operator == "not":
        yield predicate.operands[0], True
    elif predicate is not True:
        yield predicate, False


def _get_group_key(atom: Operand) -> tuple[str, int] | None:
    """The operator and slot of an atom that compares a variable with a constant."""
    if isinstance(atom, ExpressionNode) and (
        atom.operator in _COMPARISONS or atom.operator == "in"
    ):
        subject, constant = atom.operands
        if (
            isinstance(subject, ExpressionNode)
            and subject.operator == "variable"
            and not isinstance(constant, ExpressionNode)
        ):
            return atom.operator, subject.slot
    return None


def _compile_group(group_key: tuple[str, int] | None, atoms: list[Operand]) -> _Evaluator:
    if group_key is None:
        program = VectorProgram(atoms)
        return lambda slots: list(program(slots))
    name, slot = group_key
    constants: list[Any] = [cast(ExpressionNode, atom).operands[1] for atom in atoms]
    if name in _COMPARISONS:
        compare, bounds = get_array_function(name, 2), np.array(constants, float)[:, None]
        return lambda slots: compare(slots[slot], bounds)
    # A lookup is slower than a comparison, so each one evaluates eight code sets.
    table = np.packbits(build_code_table(constants), axis=0, bitorder="little")
    return lambda slots: _unpack_rows(look_up_codes(slots[slot], table), len(atoms))


def _unpack_rows(octets: Array, bit_count: int) -> Array:
    """One row for each of the first `bit_count` bits. `np.unpackbits` is slow on this axis."""
    bits: Array = octets[:, None] & _BIT_MASKS[:bit_count]
    return bits.reshape(-1, octets.shape[1])[:bit_count]
