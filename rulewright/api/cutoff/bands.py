"""The score that a cut-off tests, and the block that holds the cut-offs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rulewright.api.merge.missing_guards import guard_format_1_blocks
from rulewright.core.arrays import Array
from rulewright.core.errors import OptionError, RuleFileError, quote_value
from rulewright.ruleset.ast import (
    FORMAT,
    NUMBER,
    Block,
    Call,
    Comments,
    Comparison,
    Condition,
    Definition,
    Name,
    OneOf,
    Rule,
    RuleSet,
    Type,
    Value,
)
from rulewright.ruleset.ir.hit_policies import find_scored_class, get_hit_policy
from rulewright.ruleset.syntax.parser import parse
from rulewright.ruleset.syntax.printer import format_expression, format_number, format_ruleset
from rulewright.runtime import Engine
from rulewright.runtime.backends.array.columns import EncodedBatch

COMMENT_PREFIX = " Cut-off: "  # Marks a block that a new cut-off may replace.


class ScoreSource(NamedTuple):
    """`sign` times `expression` is the score: higher is further from the `positive` class."""

    block: Block
    positive: Value
    negative: Value
    expression: Call
    sign: int

    @staticmethod
    def from_block(block: Block, positive: Value) -> ScoreSource:
        (negative,) = (label for label in block.type.values if label != positive)
        if not get_hit_policy(block).is_additive:
            expression = Call("probability", (Name(block.name), positive))
            return ScoreSource(block, positive, negative, expression, -1)
        sign = 1 if find_scored_class(block) == negative else -1
        return ScoreSource(block, positive, negative, Call("points", (Name(block.name),)), sign)

    def compute_scores(self, ruleset: RuleSet, batch: EncodedBatch) -> Array:
        """Infinite where a policy gives a class but no points, and NaN without a decision."""
        name = "_" * (1 + max(map(len, ruleset.types)))
        output = Definition(name, self.expression, NUMBER, True, len(ruleset.blocks))
        engine = Engine(replace(ruleset, definitions=(*ruleset.definitions, output)))
        columns: dict[str, Any] = engine.batch_evaluator.compute_outputs(
            batch, [name, self.block.name]
        )
        scores: Array = self.sign * columns[name].astype(float)
        for label, score in ((self.negative, np.inf), (self.positive, -np.inf)):
            scores[np.isnan(scores) & (columns[self.block.name] == label)] = score
        return scores

    def build_condition(self, threshold: float) -> Condition:
        """The test that the score is at least `threshold`."""
        bound = self.sign * threshold + 0.0
        return Condition(Comparison(self.expression, ">=" if self.sign > 0 else "<=", bound))

    def describe_band(self, low: float | None, high: float | None) -> str:
        """The scores from `low` to below `high`. `None` is unbounded."""
        operators = (">=", "<") if self.sign > 0 else ("<=", ">")
        tests = [
            f"{operator} {format_number(self.sign * end + 0.0)}"
            for operator, end in zip(operators, (low, high), strict=True)
            if end is not None
        ]
        return " and ".join(tests)

    def __str__(self) -> str:
        return format_expression(self.expression)


def upgrade_format(ruleset: RuleSet) -> RuleSet:
    """`points` and `probability` need format 2, in which an input must say that it is optional."""
    if ruleset.format > 1:
        return ruleset
    inputs = tuple(replace(declaration, optional=True) for declaration in ruleset.inputs)
    return guard_format_1_blocks(replace(ruleset, inputs=inputs, format=FORMAT))


def is_cutoff_block(block: Block) -> bool:
    return any(line.startswith(COMMENT_PREFIX) for line in block.comments.above)


def find_replaced_block(ruleset: RuleSet, name: str) -> Block | None:
    """The earlier cut-off block called `name`. Any other use of that name is an error."""
    block = next((b for b in ruleset.blocks if b.name == name), None)
    if block and is_cutoff_block(block):
        return block
    if name in ruleset.types:
        message = f"the file already declares {quote_value(name)}, which is not a cut-off block"
        raise OptionError(message, "give the new block another name.", code="name-conflict")
    return None


def write_bands(
    ruleset: RuleSet,
    source: ScoreSource,
    name: str,
    labels: Sequence[str],
    thresholds: Sequence[float],
    description: str,
) -> RuleSet:
    """Add or replace the block `name`. `labels` go from best to worst, around `thresholds`."""
    rules = [
        Rule(f"{name}_{label}", (source.build_condition(threshold),), label)
        for label, threshold in zip(labels, thresholds, strict=False)
    ]
    if source.block.policies and source.expression.function == "points":
        is_unscored = Condition(Comparison(source.expression, "is", None))
        rules[:0] = [
            Rule(
                f"{name}_{label}_by_policy",
                (is_unscored, Condition(OneOf(source.block.name, (value,)))),
                label,
            )
            for label, value in ((labels[0], source.negative), (labels[-1], source.positive))
            if any(policy.then == value for policy in source.block.policies)
        ]
    block = Block(
        name,
        Type("category", tuple(labels)),
        "first",
        tuple(rules),
        Rule("otherwise", (), labels[-1]),
        comments=Comments((COMMENT_PREFIX + description,)),
    )
    blocks = (*ruleset.blocks, block)
    if old := find_replaced_block(ruleset, name):
        blocks = tuple(_keep_edits(old, block) if b is old else b for b in ruleset.blocks)
    try:
        return parse(format_ruleset(replace(ruleset, blocks=blocks)))
    except RuleFileError as error:
        message = f"the cut-off block does not fit the file: {error.message}"
        raise OptionError(message, "give it another name.", code=error.code) from None


def _keep_edits(old: Block, new: Block) -> Block:
    """Keep the policies, comments and reasons of `old`. A rule added by hand is an error."""
    generated = {f"{old.name}_{label}{s}" for label in old.type.values for s in ("", "_by_policy")}
    for rule in old.rules:
        is_extended = len(rule.conditions) > 1 and not rule.id.endswith("_by_policy")
        if rule.id not in generated or is_extended:
            message = f"the hand-written rule {rule.id} of {quote_value(old.name)} would be lost"
            hint = "make it a policy, or give the new block another name."
            raise OptionError(message, hint, code="name-conflict")
    previous = {rule.id: rule for rule in old.all_rules}

    def annotate_rule(rule: Rule) -> Rule:
        source = previous.get(rule.id, rule)
        return replace(rule, because=source.because, code=source.code, comments=source.comments)

    above = [line for line in old.comments.above if not line.startswith(COMMENT_PREFIX)]
    return replace(
        new,
        rules=tuple(map(annotate_rule, new.rules)),
        default=new.default and annotate_rule(new.default),
        policies=old.policies,
        comments=replace(old.comments, above=(*above, *new.comments.above)),
    )
