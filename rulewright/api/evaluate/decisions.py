"""The decisions that a file gives, where a later block such as a cut-off follows the scored one."""

from dataclasses import dataclass, replace

import numpy as np

from rulewright.api.evaluate.labeled_data import LabeledData
from rulewright.api.evaluate.metrics import safe_divide
from rulewright.api.evaluate.predictions import LabeledPredictions, LabeledRun
from rulewright.core.arrays import Array
from rulewright.ruleset.ast import Block, Call, Comparison, Name, Value
from rulewright.ruleset.ir.hit_policies import find_scored_class


@dataclass(frozen=True)
class DecisionBand:
    label: Value | None  # `None` is no decision.
    rows: float
    selection_rate: float
    positive_rate: float | None  # The actual rate of the scored block's positive class.


@dataclass(frozen=True, eq=False)
class FinalDecisions:
    block: Block
    results: Array  # For each labeled row.
    rows: LabeledPredictions

    @staticmethod
    def from_run(table: LabeledData, run: LabeledRun) -> FinalDecisions:
        """Those of the last block, if it gives a class that depends on `table.block`."""
        ruleset, rows = table.engine.ruleset, run.predictions
        answer = ruleset.answer
        is_dependent = table.block.name in ruleset.find_dependencies([answer.name])
        has_classes = answer.type.is_discrete and answer.name in run.output_slots
        if answer is table.block or not (is_dependent and has_classes):
            return FinalDecisions(table.block, rows.y_pred, rows)
        return FinalDecisions(answer, run.output_slots[answer.name][table.weights > 0], rows)

    def compute_selection_rates(self, indices: Array) -> dict[Value, float]:
        if not self.block.type.is_discrete:
            return {}
        weights = self._sum_weights(indices)
        return dict(zip(self.block.type.values, (weights / weights.sum()).tolist(), strict=False))

    def apply_cutoff(self, scored: Block) -> LabeledPredictions | None:
        """`rows` as a cut-off classifies them: its first label is one class, the rest the other."""
        if (code := _find_accepted_code(self.block, scored)) is None:
            return None
        y_pred = np.where(self.results == 0, code, 1 - code)
        return replace(self.rows, y_pred=np.where(self.results < 0, self.results, y_pred))

    def build_bands(self) -> tuple[DecisionBand, ...]:
        weights, code = self._sum_weights(slice(None)), self.rows.positive_code
        positives = self._sum_weights(self.rows.y_true == code)
        return tuple(
            DecisionBand(
                label,
                weights.item(index),
                float(weights[index] / weights.sum()),
                None if code is None else safe_divide(positives[index], weights[index]),
            )
            for index, label in enumerate([*self.block.type.values, None])
            if label is not None or weights[index]
        )

    def _sum_weights(self, selection: Array | slice) -> Array:
        """By class, then for no decision."""
        class_count, results = len(self.block.type.values), self.results[selection]
        codes = np.where(results < 0, class_count, results)
        return np.bincount(codes, self.rows.weights[selection], class_count + 1)


def _find_accepted_code(cutoff: Block, scored: Block) -> int | None:
    """The class of `scored` that the score test for the first label of `cutoff` selects."""
    classes = scored.type.values
    if cutoff is scored or len(classes) != 2:
        return None
    rules = [rule for rule in cutoff.rules if rule.then == cutoff.type.values[0]]
    for test in (condition.test for rule in rules for condition in rule.conditions):
        match test:
            case Comparison(
                Call("points" | "probability", (Name(scored.name), *labels)),
                "<" | "<=" | ">" | ">=" as operator,
                float() | int(),
            ):
                code = classes.index(labels[0] if labels else find_scored_class(scored))
                return code if operator.startswith(">") else 1 - code
    return None
