"""The parse tree. It is lightweight because a large file has millions of nodes.

A node is a tuple: the name of its rule in the grammar, then its children, whose types the grammar
fixes. Nodes that are spelled alike are equal, whatever their position.
"""

from collections.abc import Iterator
from typing import Any

SyntaxNode = tuple[Any, ...]


class Token(str):
    """Replaces Lark's own token, which takes several times as long to make."""

    __slots__ = ("kind", "start_pos", "type")

    kind: str  # What it looks like: NUMBER, WORD, OPERATOR and so on.
    start_pos: int
    type: str  # The terminal that the grammar takes it for.


def iterate_tokens(node: SyntaxNode) -> Iterator[Token]:
    for child in node:
        if isinstance(child, Token):
            yield child
        elif isinstance(child, tuple):
            yield from iterate_tokens(child)


def get_first_token(node: SyntaxNode) -> Token:
    return next(iterate_tokens(node))
