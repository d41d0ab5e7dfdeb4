"""Convert a fitted scikit-learn decision tree to a rule file with identical predictions."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from rulewright.core import rounding
from rulewright.core.errors import OptionError, quote_value
from rulewright.estimators.base import get_feature_names
from rulewright.estimators.categorical import CategoricalFeature, build_tree_error, read_categories
from rulewright.induce.conditions import add_condition
from rulewright.ruleset.ast import (
    BOOLEAN,
    NUMBER,
    Block,
    Condition,
    Input,
    IsMissing,
    Range,
    Rule,
    RuleSet,
    Type,
)
from rulewright.ruleset.fingerprint import update_fingerprint
from rulewright.runtime import Engine

ConditionPath = tuple[Condition, ...]


def from_sklearn(
    tree: Any,
    names: Sequence[str] | None = None,
    target: str = "target",
    *,
    short: bool = False,
    integers: Collection[str] = (),
) -> Engine:
    """Create one rule per leaf. `names` are the feature names, if the tree has none.

    With `short`, thresholds are easier to read, and agree on all values of up to six digits.
    `integers` names the features with integer values, which get integer thresholds.
    """
    if not isinstance(tree, DecisionTreeClassifier | DecisionTreeRegressor):
        hint = "give a DecisionTreeClassifier or a DecisionTreeRegressor."
        message = f"a {type(tree).__name__} is not a single tree"
        raise OptionError(message, hint, code="wrong-argument-type")
    if not hasattr(tree, "tree_"):
        raise OptionError("the tree has not been fitted", code="not-fitted")
    if tree.n_outputs_ > 1:
        raise build_tree_error(f"the tree has {tree.n_outputs_} outputs", "fit one tree for each.")
    names = get_feature_names(tree) if names is None else list(map(str, names))
    if not len(names) == len(set(names)) == tree.n_features_in_:
        raise OptionError(
            f"names must have {tree.n_features_in_} distinct names", code="invalid-option"
        )
    if target in names:
        message = f"a feature is named {quote_value(target)}"
        raise OptionError(message, "give target another name.", code="duplicate-column")
    integers = [integers] if isinstance(integers, str) else integers
    for name in set(integers).difference(names):
        raise OptionError(f"unknown feature {quote_value(name)} in integers", code="unknown-column")
    categories = read_categories(tree, names)
    types = {name: Type("integer") if name in integers else NUMBER for name in names}
    types |= {name: feature.type for name, feature in categories.items()}
    target_type = _infer_target_type(tree)
    rules = [
        _convert_leaf(f"R{n}", path, tree.tree_, leaf, target_type)
        for n, (leaf, path) in enumerate(_iter_leaves(tree.tree_, types, categories, short), 1)
    ]
    default = None if rules[0].conditions else replace(rules.pop(), id="otherwise")
    block = Block(target, target_type, "first", tuple(rules), default)
    used_names = block.names
    inputs = tuple(Input(name, types[name]) for name in names if name in used_names)
    metadata = ("method", type(tree).__name__), ("rows", int(tree.tree_.n_node_samples[0]))
    return Engine(update_fingerprint(RuleSet(target, inputs, (block,), compiled=metadata), target))


def _infer_target_type(tree: Any) -> Type:
    if isinstance(tree, DecisionTreeRegressor):
        return NUMBER
    classes = tuple(c.item() if isinstance(c, np.generic) else c for c in tree.classes_)
    is_boolean = len(classes) == 2 and isinstance(classes[0], bool)
    return BOOLEAN if is_boolean else Type("category", classes)


def _iter_leaves(
    nodes: Any, types: dict[str, Type], categories: dict[str, CategoricalFeature], short: bool
) -> Iterator[tuple[int, ConditionPath]]:
    names = list(types)
    stack: list[tuple[int, ConditionPath]] = [(0, ())]
    while stack:
        node, path = stack.pop()
        if nodes.children_left[node] < 0:
            yield node, path
            continue
        name, missing_left = names[nodes.feature[node]], float(nodes.missing_go_to_left[node])
        if name in categories:
            left, right = categories[name].convert_split(nodes, node)
        elif math.isinf(nodes.threshold[node]):  # Splits missing from non-missing values.
            left, right = Condition(IsMissing(name, negated=True)), Condition(IsMissing(name))
        else:
            boundary, closed = _convert_threshold(float(nodes.threshold[node]), short)
            if types[name].kind == "integer":
                first_right = math.floor(boundary) + 1 if closed else math.ceil(boundary)
                boundary, closed = float(first_right), False
            left = Condition(Range(name, high=boundary, high_closed=closed), missing_left)
            right = Condition(Range(name, low=boundary, low_closed=not closed), 1 - missing_left)
        stack.append((nodes.children_right[node], add_condition(path, right, types)))
        stack.append((nodes.children_left[node], add_condition(path, left, types)))


def _convert_threshold(threshold: float, short: bool) -> tuple[float, bool]:
    """Return the float64 decision boundary, and whether a value equal to it goes left.

    scikit-learn rounds a value to float32 before it compares, so the boundary lies midway
    between the two float32 numbers on either side of its threshold.
    """
    below = np.float32(threshold)
    if float(below) > threshold:
        below = np.nextafter(below, np.float32(-np.inf))
    above = np.nextafter(below, np.float32(np.inf))
    if short:
        shortest = min(below, above, key=lambda number: len(str(number)))
        return float(str(shortest)), bool(shortest == below)
    midpoint = (float(below) + float(above)) / 2
    return midpoint, bool(np.float32(midpoint) == below)


def _convert_leaf(
    rule_id: str, path: ConditionPath, nodes: Any, leaf: int, target_type: Type
) -> Rule:
    values, weight = nodes.value[leaf, 0].tolist(), float(nodes.weighted_n_node_samples[leaf])
    rule = Rule(rule_id, path, values[0], support=rounding.round_count(weight))
    if not target_type.is_discrete:
        return rule
    counts = zip(
        target_type.values,
        (rounding.round_count(fraction * weight) for fraction in values),
        strict=True,
    )
    return replace(
        rule,
        then=target_type.values[int(np.argmax(values))],
        confidence=round(max(values), 6),
        counts=tuple(count for count in counts if count[1]),
    )
