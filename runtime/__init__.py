"""The inference engine: load a rule file, decide and explain. One record needs only Lark."""

from rulewright.runtime.backends.scalar.evaluator import Decision
from rulewright.runtime.engine import Engine, load, loads

__all__ = ["Decision", "Engine", "load", "loads"]
