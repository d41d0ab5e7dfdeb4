"""The registry of learners by method name. Each is imported on first use."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from importlib import import_module
from typing import Any

from rulewright.core.errors import OptionError, format_suggestion, quote_value
from rulewright.induce.learner import Learner

DEFAULT_METHOD = "list"
METHODS = {
    "list": "rule_list.learner.DecisionListLearner",
    "scorecard": "scorecard.learner.ScorecardLearner",
    "fuzzy-scorecard": "scorecard.learner.FuzzyScorecardLearner",
    "woe-scorecard": "woe.learner.WoeScorecard",
    "id3": "tree.id3.Id3",
    "c45": "tree.c45.C45",
    "c45-rules": "tree.c45_rules.C45Rules",
    "cart": "tree.cart.Cart",
    "chaid": "tree.chaid.Chaid",
    "exhaustive-chaid": "tree.chaid.ExhaustiveChaid",
    "quest": "tree.quest.Quest",
    "fuzzy-tree": "fuzzy.learners.FuzzyTree",
    "fuzzy-rules": "fuzzy.learners.FuzzyRules",
    "fuzzy-blend": "fuzzy.learners.FuzzyBlend",
}
# What corresponds to each parameter of scikit-learn's trees.
SKLEARN_EQUIVALENTS = {
    "criterion": '`impurity`, with the method "cart"',
    "ccp_alpha": '`cp`, with the method "cart"; it is alpha as a fraction of the root\'s risk',
    "random_state": "`seed`",
    "min_samples_leaf": "`min_support`",
    "min_samples_split": "`min_split`, with a tree method",
    "max_leaf_nodes": "`max_rules`",
    "monotonic_cst": "`monotone`",
    "class_weight": '`priors`, or weight="balanced"',
    "sample_weight": "`weight`",
}


def create_learner(name: str, options: Mapping[str, Any]) -> Learner:
    check_options(name, options)
    return _load_class(name)(**options)


def get_option_names(name: str) -> list[str]:
    return [option.name for option in fields(_load_class(name))]


def check_options(name: str, options: Iterable[str], shared: Iterable[str] = ()) -> None:
    """Reject `options` that the method lacks. `shared` adds candidates for spelling hints."""
    supported = get_option_names(name)
    for option in options:
        if option not in supported:
            raise build_option_error(option, name, shared)


def build_option_error(option: str, name: str, shared: Iterable[str] = ()) -> OptionError:
    """The error for an `option` that the method `name` lacks. It lists the methods that have it."""
    if option in SKLEARN_EQUIVALENTS:
        message = f"{quote_value(option)} is scikit-learn's name"
        return OptionError(message, f"use {SKLEARN_EQUIVALENTS[option]}.", code="unknown-option")
    methods = ", ".join(
        other
        for other in METHODS
        if option in get_option_names(other)
        or option in _load_class(other).capabilities - {"numbers"}
    )
    supported = get_option_names(name) if name in METHODS else []  # Else a learner instance.
    hint = (
        f"it applies to {methods}." if methods else format_suggestion(option, [*supported, *shared])
    )
    if supported:
        hint = f"{hint} The method's own options are {', '.join(supported)}.".strip()
    code = "unsupported-option" if methods else "unknown-option"
    return OptionError(
        f"the option {quote_value(option)} does not apply to {name}", hint, code=code
    )


def _load_class(name: str) -> type[Learner]:
    if not isinstance(name, str) or name not in METHODS:
        hint = format_suggestion(name, METHODS, "Choose from")
        raise OptionError(f"unknown method {quote_value(name)}", hint, code="invalid-option")
    module, _, class_name = METHODS[name].rpartition(".")
    learner: type[Learner] = getattr(import_module(f"rulewright.induce.{module}"), class_name)
    return learner
