"""The public name of the message catalog, which the exports share with the runtime."""

from rulewright.ruleset.explain.messages import MESSAGES

__all__ = ["MESSAGES"]
