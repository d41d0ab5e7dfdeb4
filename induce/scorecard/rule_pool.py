"""The crisp conjunctions that the trees and the teacher propose. Greedy refinement misses those
whose literals are useless alone."""

import numpy as np

from rulewright.core.arrays import Array
from rulewright.induce.bitsets import Word, pack_bits
from rulewright.induce.distillation.literal_space import match_rows
from rulewright.induce.jit import count_trailing_zeros, in_place_kernel
from rulewright.induce.scorecard.additive_model import AdditiveModel
from rulewright.induce.scorecard.rule_space import Product, RuleSpace, rank_gains

_MAX_SIZE = 4_000_000  # Rules times rows.


class RulePool:
    def __init__(self, space: RuleSpace, max_conditions: int) -> None:
        rules = [rule for rule in space.data.candidates if 1 < len(rule) <= max_conditions]
        stride = 1 + len(rules) * len(space.codes) // _MAX_SIZE
        self._rules = [tuple(sorted(rule)) for rule in rules[::stride]]
        masks = (match_rows(rule, space.codes) for rule in ((), *self._rules))
        self._coverages = np.array([*map(pack_bits, masks)])[1:]  # 2-D even if empty.
        self._lengths = np.array([*map(space.literals.compute_length, self._rules)])

    def find_best(self, model: AdditiveModel, penalty: float, count: int) -> list[Product]:
        """The `count` rules of most penalized gain, with only the intercept refitted."""
        total = model.rule_grad_hess[0]
        inside = np.zeros((len(self._rules), len(total)))
        sum_covered(self._coverages, model.grad_hess, inside)
        fractions = inside[:, 1::2] / total[1::2]
        gradients = inside[:, ::2] - fractions * total[::2]
        gains = gradients**2 / (inside[:, 1::2] * (1 - fractions) + model.ridge)
        order = rank_gains(gains.sum(axis=1) / 2 - penalty * self._lengths)
        return [self._rules[index] for index in order[:count]]


@in_place_kernel
def sum_covered(coverages: Array, values: Array, result: Array) -> None:
    """Add `coverages @ values` to `result`. Each coverage is a row bitset."""
    for word in range(Word(coverages.shape[1])):
        for index in range(Word(len(coverages))):
            bits, rule_sums = coverages[index, word], result[index]
            while bits:
                row = values[word * Word(64) + Word(count_trailing_zeros(bits))]
                bits &= bits - Word(1)
                for k in range(Word(rule_sums.size)):
                    rule_sums[k] += row[k]
