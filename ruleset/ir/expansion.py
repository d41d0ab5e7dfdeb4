"""Expand composite operators, and assign each repeated subexpression to a variable (CSE)."""

from collections import Counter
from collections.abc import Callable

from rulewright.ruleset.ir.nodes import ExpressionNode, Operand
from rulewright.ruleset.ir.operators import OPERATORS, apply, get_scalar_function

_MAX_DEPTH = 24  # Deeper expressions would exceed the recursion limit of a printer or compiler.


def expand_expression(root: Operand, assign: Callable[[Operand], ExpressionNode]) -> Operand:
    """`assign` creates a variable for a subexpression. They are assigned in dependency order."""
    variables: dict[ExpressionNode, Operand] = {}

    def expand_operands(node: Operand) -> Operand:
        """Each composite operator is expanded alone, over variables, which bounds the depth."""
        if not isinstance(node, ExpressionNode) or node.operator == "variable":
            return node
        if node not in variables:
            operands = list(map(expand_operands, node.operands))
            if expansion := OPERATORS[node.operator].expansion:
                operands = [assign(o) if _is_compound(o) else o for o in operands]
                value = _share_subexpressions(expansion(*operands), assign)
            else:
                value = apply(node.operator, *operands)
            variables[node] = assign(value) if use_counts[node] > 1 else value
        return variables[node]

    use_counts = _count_uses(root)
    return expand_operands(root)


def _share_subexpressions(root: Operand, assign: Callable[[Operand], ExpressionNode]) -> Operand:
    use_counts, results = _count_uses(root), dict[ExpressionNode, Operand]()

    def share(node: Operand, depth: int) -> Operand:
        if not isinstance(node, ExpressionNode) or node.operator == "variable":
            return node
        if node not in results:
            value = _fold_constants(node.operator, [share(o, depth + 1) for o in node.operands])
            is_shared = use_counts[node] > 1 or depth % _MAX_DEPTH == 0
            results[node] = assign(value) if is_shared and _is_compound(value) else value
        return results[node]

    return share(root, 1)


def _fold_constants(operator: str, operands: list[Operand]) -> Operand:
    if operator == "if" and isinstance(operands[0], bool):
        return operands[1] if operands[0] else operands[2]
    if any(isinstance(operand, ExpressionNode) for operand in operands):
        return apply(operator, *operands)
    return get_scalar_function(operator, len(operands))(*operands)


def _is_compound(operand: Operand) -> bool:
    return isinstance(operand, ExpressionNode) and operand.operator != "variable"


def _count_uses(root: Operand) -> Counter[ExpressionNode]:
    counts, stack = Counter[ExpressionNode](), [root]
    while stack:
        if isinstance(node := stack.pop(), ExpressionNode):
            counts[node] += 1
            stack += node.operands if counts[node] == 1 else ()
    return counts
