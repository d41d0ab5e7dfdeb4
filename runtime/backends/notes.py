"""Select the names that a note lists, for one record or for arrays."""

from typing import Any

from rulewright.core.value_parsing import MISSING
from rulewright.ruleset.ir.lowering import Lowering


def is_missing_source(lowering: Lowering, name: str, value: Any, in_policy: bool) -> Any:
    """`value` is a slot's value, or an array of them. In a policy, an unseen value is present."""
    if lowering.codes[name]:
        return value == MISSING if in_policy else value < 0
    return value == "" if lowering.types[name].kind == "text" else value != value
