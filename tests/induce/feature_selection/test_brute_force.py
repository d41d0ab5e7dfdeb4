"""Rough-set results on random tables, compared with the definitions evaluated on every subset."""

from collections import Counter, defaultdict
from fractions import Fraction
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from rulewright.api.rough_sets import RoughSets

NAMES = ("a", "b", "c", "d", "e")
SUBSETS = [subset for size in range(6) for subset in combinations(NAMES, size)]


def make_random_table(seed):
    rng = np.random.default_rng(seed)
    row_count = rng.integers(8, 40)
    values = np.array(["u", "v", None], object)
    frame = pd.DataFrame(
        {
            name: rng.permutation(np.resize(values[: rng.integers(2, 4)], row_count))
            for name in NAMES
        }
    )
    frame["y"] = np.where(
        rng.random(row_count) < seed % 4 / 4, rng.choice([*"pqr"], row_count), "p"
    )
    frame.loc[(frame.a == "u") & (frame.b == "v"), "y"] = "q"
    return frame.assign(w=rng.integers(1, 4, row_count) if seed % 2 else 1)


class BruteForceReference:
    def __init__(self, frame, model):
        self.rows, self.model = frame.fillna("?").to_dict("records"), model
        self.full_signatures = self.compute_signatures(NAMES)

    def count_labels(self, columns, labels):
        blocks = defaultdict(Counter)
        for row, label in zip(self.rows, labels, strict=True):
            blocks[tuple(row[name] for name in columns)][label] += row["w"]
        return blocks

    def compute_signatures(self, columns):
        labels = [row["y"] for row in self.rows]
        blocks, overall = self.count_labels(columns, labels), self.count_labels((), labels)[()]

        def is_positive(label, block):
            fraction = Fraction(block[label], block.total())
            return {
                "pawlak": fraction == 1,
                "bdtrs": fraction > Fraction(overall[label], overall.total()),
                "mpbrs": block[label] == max(block.values()),
            }[self.model]

        row_blocks = [blocks[tuple(row[name] for name in columns)] for row in self.rows]
        return [
            frozenset(label for label in block if is_positive(label, block)) for block in row_blocks
        ]

    def compute_quality(self, columns):
        blocks = self.count_labels(columns, self.full_signatures).values()
        return Fraction(sum(max(b.values()) for b in blocks), sum(b.total() for b in blocks))

    def find_sufficient_sets(self):
        return [
            subset for subset in SUBSETS if self.compute_signatures(subset) == self.full_signatures
        ]


def filter_minimal(sets):
    return {subset for subset in sets if not any(set(other) < set(subset) for other in sets)}


@pytest.fixture(params=[(m, s) for m in ("pawlak", "bdtrs", "mpbrs") for s in range(10)], ids=str)
def case(request):
    model, seed = request.param
    frame = make_random_table(seed)
    return BruteForceReference(frame, model), lambda **options: RoughSets(
        frame, "y", model=model, weight="w", **options
    )


def test_reducts_core_and_function_match_definitions(case):
    reference, analyze = case
    rough, sufficient = analyze(), reference.find_sufficient_sets()
    reducts, clauses = filter_minimal(sufficient), rough.discernibility_function()
    assert (set(rough.reducts().found), rough.reducts().complete) == (reducts, True)
    assert rough.reduct() in reducts
    assert set(rough.core()) == set(NAMES).intersection(*reducts)
    assert [s for s in SUBSETS if all(set(s) & set(c) for c in clauses)] == sufficient
    assert filter_minimal(clauses) == set(clauses)
    limited = rough.reducts(limit=1)
    assert limited.found[0] in reducts
    assert (len(limited.found), limited.complete) == (1, len(reducts) == 1)


def test_matrix_entries_list_discerning_columns(case):
    reference, analyze = case
    rough = analyze()
    first_rows = [block[0] - 1 for block in rough.blocks()]
    assert list(rough.discernibility_matrix()) == [
        (
            i + 1,
            j + 1,
            tuple(name for name in NAMES if reference.rows[i][name] != reference.rows[j][name]),
        )
        for i, j in combinations(first_rows, 2)
        if reference.full_signatures[i] != reference.full_signatures[j]
    ]


def test_approximate_reduct_is_minimal_within_epsilon(case):
    reference, analyze = case
    rough, min_quality = analyze(), 1 - Fraction(3, 10) * (1 - reference.compute_quality(()))
    assert rough.reduct(0.3) in filter_minimal(
        [s for s in SUBSETS if reference.compute_quality(s) >= min_quality]
    )
    assert [rough.quality(s) for s in SUBSETS] == pytest.approx(
        list(map(reference.compute_quality, SUBSETS))
    )


def test_reducts_include_keep_columns_and_are_sorted_by_cost(case):
    reference, analyze = case
    costs = {"a": 7, "b": 0.5, "c": 2}
    rough = analyze(keep_columns=["e"], column_costs=costs)
    reducts, actual = (
        filter_minimal([s for s in reference.find_sufficient_sets() if "e" in s]),
        rough.reducts().found,
    )
    assert set(actual) == reducts
    assert rough.reduct() in reducts
    totals = [sum(costs.get(name, 1) for name in reduct) for reduct in actual]
    assert totals == sorted(totals)
