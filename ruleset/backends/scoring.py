"""The `score` and `reason_N` columns that SQL and PMML share with `decide_batch`."""

import warnings
from collections.abc import Callable

from rulewright.core.errors import ExportError, RulewrightWarning
from rulewright.ruleset.ast import RuleSet
from rulewright.ruleset.backends.common import CodeGenerator
from rulewright.ruleset.explain.lowering.columns import ReasonColumns
from rulewright.ruleset.explain.reason_columns import check_reason_count
from rulewright.ruleset.ir.nodes import Operand
from rulewright.ruleset.ir.program import find_scorecard

_DEFAULT_REASON_COUNT = 4


class ScoringGenerator(CodeGenerator):
    def __init__(self, ruleset: RuleSet, reason_count: int, *backends: str) -> None:
        self._reason_count = reason_count
        super().__init__(ruleset, *backends)

    def extend_program(self) -> None:
        self.score: Operand | None = None
        if (index := find_scorecard(self.ruleset)) is not None:
            points = self.program.blocks[index].lower_points(None)
            self.score = self.program.builder.assign_expanded("score", points)
        self.reasons = ReasonColumns(self.program, self._reason_count)


def generate_with_reasons(
    ruleset: RuleSet, reason_count: int | None, generate: Callable[[int], str]
) -> str:
    """By default a file with reason codes or a score has reasons, if the target can hold them."""
    if reason_count is not None:
        check_reason_count(reason_count)
        return generate(reason_count)
    if find_scorecard(ruleset) is None and not any(rule.code for rule in ruleset.rules()):
        return generate(0)
    try:
        return generate(_DEFAULT_REASON_COUNT)
    except ExportError as error:
        if error.code != "limit-exceeded":
            raise
        text, message = generate(0), f"the export has no reasons: with them, {error.message}"
        warnings.warn(message, RulewrightWarning, stacklevel=4)
        return text
