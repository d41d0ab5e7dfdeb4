"""Row bitsets: row r is bit r % 64 of word r // 64. Padding bits are 0."""

import numpy as np

from rulewright.core.arrays import Array

Word = np.uint64


def pack_bits(mask: Array) -> Array:
    """Pack the last axis of a boolean `mask` into 64-bit words."""
    packed = np.packbits(mask, axis=-1, bitorder="little")
    padding = np.zeros((*packed.shape[:-1], -packed.shape[-1] % 8), np.uint8)
    return np.concatenate([packed, padding], axis=-1).view(Word)


def unpack_row_indices(bits: Array) -> Array:
    return np.flatnonzero(np.unpackbits(bits.view(np.uint8), bitorder="little").view(bool))
