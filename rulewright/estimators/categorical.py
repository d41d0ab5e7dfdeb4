"""Convert the splits that a scikit-learn tree makes on its `categorical_features`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rulewright.core.errors import OptionError, quote_value
from rulewright.core.value_parsing import is_blank
from rulewright.induce.conditions import build_set_predicate
from rulewright.ruleset.ast import BOOLEAN, Condition, IsMissing, Type

_HASH_SPLIT = 2  # SPLIT_CATEGORICAL_HASH in sklearn/tree/_utils.pxd, made by splitter="random".


def build_tree_error(message: str, hint: str) -> OptionError:
    return OptionError(message, hint, code="unsupported-construct")


class CategoricalFeature:
    def __init__(self, name: str, categories: Sequence[Any]) -> None:
        """`categories` is in the order of the tree's codes. NaN is last, and has no code."""
        self.name = name
        values = [c.item() if isinstance(c, np.number | np.bool_) else c for c in categories]
        self._encoded = [v for v in values if not (isinstance(v, float) and math.isnan(v))]
        non_missing = tuple(value for value in self._encoded if not is_blank(value))
        if not all(isinstance(value, str | int | float) for value in non_missing):
            message = f"the categories of {quote_value(name)} are not text, numbers or booleans"
            raise build_tree_error(message, "convert them to text, and refit the tree.")
        is_boolean = bool(non_missing) and isinstance(non_missing[0], bool)
        self.type = BOOLEAN if is_boolean else Type("category", non_missing)
        self._indices = {value: index for index, value in enumerate(self.type.values)}

    def convert_split(self, nodes: Any, node: int) -> tuple[Condition, Condition]:
        """Return the left and right conditions. An unseen category is treated as missing."""
        missing_left = bool(nodes.missing_go_to_left[node])
        left: set[int] = set()
        if self.type == BOOLEAN and missing_left:
            left = {i for value, i in self._indices.items() if value not in self._encoded}
        for code, value in enumerate(self._encoded):
            goes_left = _goes_left(nodes, node, code)
            if is_blank(value) and goes_left != missing_left:
                message = f"the tree distinguishes {value!r} from NaN in {quote_value(self.name)}"
                hint = "rules treat both as missing: replace it with NaN, and refit the tree."
                raise build_tree_error(message, hint)
            if goes_left and not is_blank(value):
                left.add(self._indices[value])
        right = set(self._indices.values()) - left
        return self._convert_side(left, missing_left), self._convert_side(right, not missing_left)

    def _convert_side(self, indices: set[int], includes_missing: bool) -> Condition:
        if not indices:
            return Condition(IsMissing(self.name))
        return Condition(
            build_set_predicate(self.name, self.type, indices), float(includes_missing)
        )


def read_categories(tree: Any, names: Sequence[str]) -> dict[str, CategoricalFeature]:
    if (mask := getattr(tree, "is_categorical_", None)) is None:
        return {}
    if tree._categorical_encoder is None:
        message = "the tree belongs to an ensemble, which holds its categories"
        raise build_tree_error(message, "fit a single tree.")
    selected = [name for name, is_categorical in zip(names, mask, strict=True) if is_categorical]
    pairs = zip(selected, tree._categorical_encoder.categories_, strict=True)
    return {name: CategoricalFeature(name, categories) for name, categories in pairs}


def _goes_left(nodes: Any, node: int, code: int) -> bool:
    """Mirror `goes_left` in sklearn/tree/_utils.pxd."""
    bitset = nodes._left_cat_bitset[node]
    if nodes.split_kind[node] == _HASH_SPLIT:
        from sklearn.tree._utils import _py_mix_uint32

        return bool(_py_mix_uint32(int(bitset[0]) ^ code) & 1)
    return bool(int(bitset[code // 32]) >> code % 32 & 1)
