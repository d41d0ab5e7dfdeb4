"""Convert slots to records."""

from collections.abc import Sequence
from itertools import count

from rulewright.core.errors import RecordError, format_suggestion, quote_value
from rulewright.core.value_parsing import UNSEEN
from rulewright.ruleset.ast import Input, RuleSet, Value
from rulewright.ruleset.json_values import to_json_mapping as to_json_mapping
from rulewright.ruleset.json_values import to_json_record as to_json_record
from rulewright.ruleset.json_values import to_json_value as to_json_value
from rulewright.runtime import input_parsing
from rulewright.runtime.backends.scalar.evaluator import RecordEvaluator


def evaluate_slots(evaluator: RecordEvaluator, inputs: Sequence[float]) -> list[float]:
    """Evaluate the slots of all variables from those of the `inputs`."""
    evaluator.evaluate(slots := list(inputs))
    return slots


def find_input(ruleset: RuleSet, name: object) -> Input:
    """The input called `name`, ignoring case and outer spaces if there is no exact match."""
    exact_matches = [declaration for declaration in ruleset.inputs if declaration.name == name]
    key = input_parsing.normalize_text(name)
    matches = exact_matches or [
        i for i in ruleset.inputs if input_parsing.normalize_text(i.name) == key
    ]
    if len(matches) != 1:
        hint = format_suggestion(
            name, [declaration.name for declaration in ruleset.inputs], "The inputs are"
        )
        message = f"there is no input {quote_value(name)}"
        raise RecordError(message, hint, code="unknown-name", column=str(name))
    return matches[0]


def encode_raw_value(declaration: Input, slot: float) -> Value | None:
    """A raw value that parses to `slot`."""
    if declaration.type.is_discrete and slot == UNSEEN:
        parse, candidates = (
            input_parsing.create_input_parser(declaration),
            (f"other{'_' * n}" for n in count()),
        )
        return next(text for text in candidates if parse(text) == UNSEEN)
    value = input_parsing.decode_value(declaration.type, slot)
    is_integer = (
        declaration.type.kind == "integer" and float(slot).is_integer() and abs(slot) < 2**53
    )
    return int(slot) if is_integer else value


def decode_record(ruleset: RuleSet, slots: Sequence[float]) -> dict[str, Value | None]:
    return {
        i.name: encode_raw_value(i, slot) for i, slot in zip(ruleset.inputs, slots, strict=False)
    }
