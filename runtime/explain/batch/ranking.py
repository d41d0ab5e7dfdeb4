"""The array counterpart of `reasons`: rank the reasons of one block on a chunk of rows."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, Literal, NamedTuple

import numpy as np

from rulewright.core.arrays import Array
from rulewright.ruleset.ast import Call, Name, Rule
from rulewright.ruleset.explain.plan.blocks import BlockPlan
from rulewright.ruleset.explain.portable.losses import GroupOptimum, get_optima
from rulewright.ruleset.explain.portable.near_misses import MAX_NEAR_MISSES
from rulewright.ruleset.ir.aggregations import TIE_TOLERANCE
from rulewright.ruleset.ir.hit_policies import AGGREGATED
from rulewright.ruleset.ir.points_lost import Direction, quantize
from rulewright.runtime.backends.array.blocks import BatchBlockEvaluator, BlockResults
from rulewright.runtime.explain.batch.conditions import ChunkConditions, mark_failed


class ReasonBatch(NamedTuple):
    """One reason for each of some rows. A row's reasons are ranked by the order of the batches."""

    rows: Array
    rules: Array  # Indices into the block's outcomes.
    kind: Literal["fired", "missed", "undecided", "conflict", "default"]
    code_rules: Array | None = None  # The outcome that has the reason's code, if any.


class BlockRanker:
    """`limit` is the number of reasons that the caller needs for a row; `None` for all."""

    def __init__(
        self,
        plan: BlockPlan,
        evaluator: BatchBlockEvaluator,
        results: BlockResults,
        chunk: ChunkConditions,
        limit: int | None,
    ) -> None:
        self._plan, self._results, self._chunk, self._limit = plan, results, chunk, limit
        self.block, self._program, self.rules = (
            evaluator.block,
            evaluator.program,
            evaluator.outcomes,
        )
        self._hit_policy = self._program.hit_policy
        self._outcomes = chunk.compute(self._program.outcome)

    def is_policy(self, outcome: int) -> bool:
        return 0 < outcome - self._program.default_index <= 2 * len(self.block.policies)

    def find_fired_rows(self, outcome: int) -> Array:
        """A mask of the rows in whose trace that outcome's rule fired."""
        is_fired: Array = self._outcomes == outcome
        if self._results.activations and outcome < len(self.block.rules):
            is_fired |= (self._outcomes == AGGREGATED) & (self._degrees[outcome] > 0)
        is_base = outcome == self._program.default_index and self._program.base is not None
        return is_fired | (self._outcomes == AGGREGATED) if is_base else is_fired

    def rank(self, directions: dict[Direction, Array]) -> Iterator[ReasonBatch]:
        """`directions` has a mask of the rows to which a later threshold gives each direction."""
        outcomes, program = self._outcomes, self._program
        rows = np.flatnonzero(outcomes >= program.undecided_policy_index)
        yield ReasonBatch(rows, outcomes[rows], "undecided")
        is_pending = outcomes < program.undecided_policy_index
        batches = self._rank_single_rules()
        if (outcomes == AGGREGATED).any():
            batches += self._rank_aggregated(directions)
        for batch in batches:
            is_pending[batch.rows] = False
            yield batch
        if self._hit_policy.is_ordered:
            yield from self._rank_nearest_conflicts(batches[0])
        yield from self._rank_without_support(np.flatnonzero(is_pending))

    def _rank_single_rules(self) -> list[ReasonBatch]:
        end = self._program.undecided_policy_index
        rows = np.flatnonzero((self._outcomes >= 0) & (self._outcomes < end))
        is_supporting = np.array([self._can_support(rule) for rule in self.rules[:end]])
        rows = rows[is_supporting[self._outcomes[rows]]]
        return [ReasonBatch(rows, self._outcomes[rows], "fired", self._outcomes[rows])]

    def _can_support(self, rule: Rule | None) -> bool:
        """A computed conclusion is never equal to a class."""
        if rule is None or not rule.conditions:
            return False
        return not (self._hit_policy.codes and isinstance(rule.then, Name | Call))

    def _rank_aggregated(self, directions: dict[Direction, Array]) -> Iterator[ReasonBatch]:
        is_pending = self._outcomes == AGGREGATED
        for direction, mask in self._complete_directions(directions).items():
            for batch in self._rank_losses(np.flatnonzero(mask), direction):
                is_pending[batch.rows] = False
                yield batch
        if not (rows := np.flatnonzero(is_pending)).size or not self.block.rules:
            return
        degrees = self._degrees[:, rows]
        if self._hit_policy.is_exclusive:
            for columns, rules in islice(_iterate_maxima(degrees > 0, 0 * degrees), self._limit):
                yield ReasonBatch(rows[columns], rules, "conflict")
            return
        weights, is_supporting = self._compute_weights(rows, degrees)
        maxima = _iterate_maxima(is_supporting & (degrees > 0), abs(weights))
        for columns, rules in islice(maxima, self._limit):
            yield ReasonBatch(rows[columns], rules, "fired", rules)

    def _compute_weights(self, rows: Array, degrees: Array) -> tuple[Array, Array | bool]:
        """As `compute_weight` and `_is_supporting`, with shape (rules, rows)."""
        hit_policy, labels = self._hit_policy, self._results.results[rows]
        if hit_policy.is_collecting:
            return 0 * degrees, True
        if hit_policy.is_vote:
            margins = np.array([hit_policy.compute_class_margins(r) for r in self.block.rules])
            if not hit_policy.codes:
                return degrees * margins, True
            return degrees * margins[:, labels], self._mark_supporting(rows)
        points = np.array([hit_policy.compute_contribution(r) for r in self.block.rules])
        if points.shape[1] > 1:
            weights = degrees * (points[:, labels] - points[:, self._runner_ups[rows]])
            return weights, weights > 0
        weights, lowering = degrees * points, self._chunk.lowering
        for index, rule in enumerate(self.block.rules):
            if name := lowering.conclusions.get((rule.id, self.block.name)):
                amounts = self._chunk.slots[lowering.slots[name]][rows]
                weights[index] = degrees[index] * np.nan_to_num(amounts)
        return weights, weights > 0 if hit_policy.codes else True

    def _mark_supporting(self, rows: Array) -> Array:
        """As `supports_label`, with shape (rules, rows)."""
        hit_policy, labels = self._hit_policy, self._results.results[rows]
        if hit_policy.is_collecting:
            return np.zeros((len(self.block.rules), rows.size), bool)
        if hit_policy.is_additive and hit_policy.codes:
            margins = np.array([hit_policy.compute_class_margins(r) for r in self.block.rules])
            return margins[:, labels] > 0
        conclusions = np.array([hit_policy.encode_conclusion(r) for r in self.block.rules])
        is_equal: Array = conclusions[:, None] == labels
        return is_equal & (labels >= 0) if hit_policy.codes else is_equal

    def _complete_directions(self, directions: dict[Direction, Array]) -> dict[Direction, Array]:
        """Give the remaining rows the direction of the label's lead over the runner-up."""
        if not self._plan.groups:
            return {}
        labels, class_count = self._results.results, len(self._hit_policy.codes)
        is_pending = (self._outcomes == AGGREGATED) & ~np.isnan(labels)
        masks = {direction: mask & is_pending for direction, mask in directions.items()}
        if class_count:
            for mask in masks.values():
                is_pending &= ~mask
            pairs = np.where(is_pending, labels * class_count + self._runner_ups, -1)
            for pair in np.flatnonzero(np.bincount(pairs[is_pending])).tolist():
                label, runner_up = divmod(pair, class_count)
                direction = tuple((c == label) - (c == runner_up) for c in range(class_count))
                masks[direction] = masks.get(direction, False) | (pairs == pair)
        return masks

    def _rank_losses(self, rows: Array, direction: Direction) -> Iterator[ReasonBatch]:
        if not (optima := get_optima(self._plan, direction)):
            return
        losses = [self._compute_losses(optimum, rows) for optimum in optima]
        points, rules, is_missed, code_rules = map(np.array, zip(*losses, strict=True))
        maxima = _iterate_maxima(points > TIE_TOLERANCE, quantize(points))
        for columns, groups in islice(maxima, self._limit):
            for kind in ("fired", "missed"):
                mask = is_missed[groups, columns] == (kind == "missed")
                entries = groups[mask], columns[mask]
                yield ReasonBatch(rows[entries[1]], rules[entries], kind, code_rules[entries])

    def _compute_losses(self, optimum: GroupOptimum, rows: Array) -> tuple[Array, ...]:
        """The fields `points`, `rule`, `is_missed` and `code` of `PointsLoss`."""
        indices, margins = np.array(optimum.group.rule_indices), np.array(optimum.margins)[:, None]
        excess = self._degrees[indices].take(rows, axis=1) - np.array(optimum.degrees)[:, None]
        costs = excess * margins
        is_preferred = (costs > 0) & (margins > 0)
        positions = _find_argmax(np.where(is_preferred | ~is_preferred.any(axis=0), costs, -np.inf))
        rules, is_missed = indices[positions], margins[positions, 0] < 0
        code_rules = rules
        for index, rule_excess in zip(indices[::-1], excess[::-1], strict=True):
            if self.block.rules[index].code:
                code_rules = np.where(is_missed & (rule_excess > 0), index, code_rules)
        return costs.sum(axis=0), rules, is_missed, code_rules

    def _rank_nearest_conflicts(self, fired: ReasonBatch) -> Iterator[ReasonBatch]:
        if self._limit == 1:
            return
        for outcome, positions in group_positions(fired.rules):
            if indices := self._plan.rules[outcome].conflicts:
                rows = fired.rows[positions]
                shortfalls, distances = self._measure_shortfalls(indices, rows)
                columns, nearest = next(_iterate_maxima(shortfalls > 0, -shortfalls, -distances))
                yield ReasonBatch(rows[columns], np.take(indices, nearest), "missed")

    def _rank_without_support(self, rows: Array) -> Iterator[ReasonBatch]:
        """The default rule, and the near misses."""
        near_misses, has_near_miss = [], np.zeros(rows.size, bool)
        if rows.size and self.block.rules:
            shortfalls, distances = self._measure_shortfalls(range(len(self.block.rules)), rows)
            is_relevant = (shortfalls > 0) & ~self._mark_supporting(rows)
            is_candidate = np.where(is_relevant.any(axis=0), is_relevant, shortfalls > 0)
            has_near_miss = is_candidate.any(axis=0)
            maxima = islice(_iterate_maxima(is_candidate, -shortfalls, -distances), MAX_NEAR_MISSES)
            near_misses = [ReasonBatch(rows[columns], rules, "missed") for columns, rules in maxima]
        if default := self.block.default:
            index, is_annotated = self._program.default_index, bool(default.because or default.code)
            rows = rows[self.find_fired_rows(index)[rows] & (is_annotated | ~has_near_miss)]
            yield ReasonBatch(rows, rules := np.full(rows.size, index), "default", rules)
        yield from near_misses

    def _measure_shortfalls(self, indices: Sequence[int], rows: Array) -> tuple[Array, Array]:
        """Shape (indices, rows): the sums of 1 - degree, and of failed conditions' distances."""
        chunk, lowering = self._chunk, self._chunk.lowering
        shortfalls, distances = np.empty((2, len(indices), rows.size))
        for position, index in enumerate(indices):
            rule = self.block.rules[index]
            degrees = [chunk.compute(lowering.lower_degree(c))[rows] for c in rule.conditions]
            shortfalls[position] = len(degrees) - sum(degrees)
            if not all(condition.is_crisp for condition in rule.conditions):
                is_fired = chunk.compute(lowering.lower_firing_degree(self.block, rule))[rows] > 0
                shortfalls[position, is_fired] = 0
            columns = list(map(chunk.evaluate, rule.conditions))
            is_failed = mark_failed(np.array([column.degrees[rows] for column in columns]))
            relative = [column.relative_distances[rows] for column in columns]
            distances[position] = (is_failed * relative).sum(axis=0)
        return shortfalls, quantize(distances)

    @cached_property
    def _degrees(self) -> Array:
        """Shape (rules, rows)."""
        assert self._results.activations
        return self._results.activations.to_matrix()

    @cached_property
    def _runner_ups(self) -> Array:
        labels, class_count = self._results.results, len(self._hit_policy.codes)
        if class_count <= 2:
            return (class_count - 1 - labels).clip(0, class_count - 1)
        probabilities: Any = self._results.probabilities
        return np.where(np.arange(class_count) == labels[:, None], -1, probabilities).argmax(axis=1)


def group_positions(keys: Array) -> Iterator[tuple[int, Array]]:
    """Each distinct value of the non-negative `keys`, and the indices at which it occurs."""
    counts = np.bincount(keys)
    order = keys.astype(np.min_scalar_type(counts.size)).argsort(kind="stable")
    ends = counts.cumsum()
    for key in np.flatnonzero(counts).tolist():
        yield key, order[ends[key] - counts[key] : ends[key]]


def _find_argmax(keys: Array) -> Array:
    return _find_first(keys == keys.max(axis=0))


def _find_first(masks: Array) -> Array:
    """As `masks.argmax(axis=0)`, which is far slower."""
    ranks = np.arange(len(masks), 0, -1, dtype=np.min_scalar_type(len(masks)))
    first: Array = len(masks) - (masks * ranks[:, None]).max(axis=0).astype(np.intp)
    return first


def _iterate_maxima(is_candidate: Array, *keys: Array) -> Iterator[tuple[Array, Array]]:
    """A partial sort of each column, by descending `keys` and then by index.

    Each item has the columns that have a further candidate, and the index of that candidate.
    """
    primary = np.where(is_candidate, keys[0], -np.inf)
    while True:
        maxima = primary.max(axis=0)
        is_best, columns = primary == maxima, np.flatnonzero(maxima > -np.inf)
        for key in keys[1:]:
            is_best &= key == np.where(is_best, key, -np.inf).max(axis=0)
        indices = _find_first(is_best)[columns]
        yield columns, indices
        if not columns.size:
            return
        primary[indices, columns] = -np.inf
