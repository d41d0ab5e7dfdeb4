"""Measure expressions for the limits on their depth, their size and the text that they build."""

from collections.abc import Iterator, Sequence

from rulewright.core import limits
from rulewright.ruleset.ast import Call, Comparison, Condition, Definition, Group, Name, RuleSet

_CHARACTERS_PER_PIECE = 1_000  # A longer constant counts as several pieces.


def exceeds_size_limits(root: object) -> bool:
    """Iterative, since a chain of operators is as deep as it is long."""
    size, stack = 0, [(root, 1)]
    while stack:
        node, depth = stack.pop()
        size += 1
        if size > limits.MAX_EXPRESSION_SIZE or depth > limits.MAX_EXPRESSION_DEPTH:
            return True
        stack += [(child, depth + 1) for child in _list_children(node)]
    return False


def find_oversized_texts(ruleset: RuleSet) -> Iterator[tuple[str, str | None]]:
    """The name and rule id of each step that joins more than `MAX_TEXT_PIECES` texts.

    Names count as what they are built from, since each `let b = a + a` doubles the length.
    """
    piece_counts = {name: 1 for name, own in ruleset.types.items() if own.kind == "text"}
    if not piece_counts:
        return

    def count_pieces(node: object) -> int:
        """For a node that is no text, the largest count within it."""
        match node:
            case Name(name):
                return piece_counts.get(name, 0)
            case str():
                return 1 + len(node) // _CHARACTERS_PER_PIECE
            case Call("+", arguments):
                return sum(map(count_pieces, arguments))
        return max(map(count_pieces, _list_children(node)), default=0)

    for step in ruleset.iterate_steps():
        values: list[tuple[str, str | None, object]] = []
        if isinstance(step, Definition):
            values.append((step.name, None, step.expression))
        else:
            for rule in step.all_rules:
                values += [("", rule.id, condition) for condition in rule.conditions]
                pairs = zip(step.extra_results, rule.extra_values, strict=True)
                values += [(result.name, rule.id, value) for result, value in pairs]
        for name, rule_id, node in values:
            if (count := count_pieces(node)) > limits.MAX_TEXT_PIECES:
                yield step.name, rule_id
            elif name in piece_counts:
                piece_counts[name] = max(piece_counts[name], count)


def _list_children(node: object) -> Sequence[object]:
    match node:
        case Call():
            return node.arguments
        case Condition():
            return node.tests
        case Comparison():
            return node.left, node.right
        case Group():
            return list(node.conditions)
    return ()
