"""Preserve the `#` comments of a YAML rule file in the AST, and write them back.

As in a `.rules` file, a full-line comment attaches to the next declaration, and an inline comment
to the enclosing one.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import yaml

from rulewright.ruleset.ast import Comments, RuleSet
from rulewright.ruleset.formats import yaml_io

_CHILD_FIELDS = (
    "dropped",
    "inputs",
    "definitions",
    "terms",
    "blocks",
    "costs",
    "policies",
    "rules",
    "examples",
)
_LINE_BREAK = re.compile("\r\n|[\n\r\x85\u2028\u2029]")
_COMMENT = re.compile("#([^\n\r\x85\u2028\u2029]*)")

KeyPath = tuple[str | int, ...]  # From the document's root to a declaration.


class HashComment(str):
    """A comment in YAML `#` syntax, as opposed to one stored under a `comments` key."""


class _Scalar(NamedTuple):
    start: int
    end: int
    is_key: bool
    declaration: KeyPath


class _SourceMap:
    """The offsets of a document's lines, scalars and declarations."""

    def __init__(self, text: str) -> None:
        self.line_starts = [0, *(match.end() for match in _LINE_BREAK.finditer(text))]
        self.declaration_starts: dict[KeyPath, int] = {}
        self.scalars = list(self._find_scalars(yaml_io.compose_yaml(text), (), (), is_key=False))
        self.scalar_starts = [scalar.start for scalar in self.scalars]

    def _find_scalars(
        self, node: Any, path: KeyPath, owner: KeyPath, is_key: bool
    ) -> Iterator[_Scalar]:
        start = self._get_offset(node.start_mark)
        if isinstance(node, yaml.ScalarNode):
            if node.style in ("|", ">"):  # The indicator's line can end in a comment.
                start = self.line_starts[min(node.start_mark.line + 1, len(self.line_starts) - 1)]
            yield _Scalar(start, self._get_offset(node.end_mark), is_key, owner)
        elif isinstance(node, yaml.SequenceNode):
            for index, item in enumerate(node.value):
                yield from self._find_scalars(item, (*path, index), owner, is_key=False)
        else:
            if not path or path[-1] == "default" or (len(path) > 1 and path[-2] in _CHILD_FIELDS):
                owner, self.declaration_starts[path] = path, start
            for key, value in node.value:
                yield from self._find_scalars(key, path, owner, is_key=True)
                yield from self._find_scalars(value, (*path, key.value), owner, is_key=False)

    def _get_offset(self, mark: Any) -> int:
        return int(self.line_starts[min(mark.line, len(self.line_starts) - 1)] + mark.column)

    def get_line_start(self, offset: int) -> int:
        return self.line_starts[bisect_right(self.line_starts, offset) - 1]

    def is_in_scalar(self, offset: int) -> bool:
        index = bisect_right(self.scalar_starts, offset) - 1
        return index >= 0 and offset < self.scalars[index].end


def attach_comments(ruleset: RuleSet, text: str) -> RuleSet:
    """Add the `#` comments of `text`, the YAML from which `ruleset` was loaded."""
    if "#" not in text:
        return ruleset
    source, closing, cursor = _SourceMap(text), [], 0
    comments_by_path: dict[KeyPath, list[tuple[str, bool]]] = defaultdict(list)
    while match := _COMMENT.search(text, cursor):
        cursor = match.start() + 1
        if source.is_in_scalar(match.start()):
            continue
        comment, cursor = HashComment(match[1].rstrip()), match.end()
        index = bisect_right(source.scalar_starts, match.start())
        following = (source.scalars[i] for i in range(index, len(source.scalars)))
        if index and text[source.get_line_start(match.start()) : match.start()].strip(" \t-"):
            comments_by_path[source.scalars[index - 1].declaration].append((comment, True))
        elif value := next((scalar for scalar in following if not scalar.is_key), None):
            comments_by_path[value.declaration].append((comment, False))
        else:
            closing.append(comment)

    def add_comments(path: KeyPath, comments: Comments) -> Comments:
        for comment, is_inline in comments_by_path.get(path, ()):
            if is_inline and comments.beside is None:
                comments = replace(comments, beside=comment)
            else:
                comments = replace(comments, above=(*comments.above, comment))
        return comments

    commented: RuleSet = _map_comments(ruleset, (), add_comments)
    return replace(commented, closing_comments=(*ruleset.closing_comments, *closing))


def dump_with_comments(ruleset: RuleSet, to_document: Callable[[RuleSet], object]) -> str:
    """The YAML of `to_document(ruleset)`, with each `HashComment` after a `#`."""
    extracted: dict[KeyPath, Comments] = {}

    def extract_comments(path: KeyPath, comments: Comments) -> Comments:
        above, remaining = _partition_comments(comments.above)
        beside = comments.beside if isinstance(comments.beside, HashComment) else None
        if above or beside is not None:
            extracted[path] = Comments(above, beside)
        return Comments(remaining, comments.beside if beside is None else None)

    closing, remaining = _partition_comments(ruleset.closing_comments)
    stripped = replace(_map_comments(ruleset, (), extract_comments), closing_comments=remaining)
    text = yaml_io.dump_yaml(to_document(stripped))
    if extracted:
        text = _insert_comments(text, extracted)
    return text + "".join(f"#{comment}\n" for comment in closing)


def _insert_comments(text: str, extracted: dict[KeyPath, Comments]) -> str:
    source, insertions = _SourceMap(text), []
    for path, comments in extracted.items():
        start = source.get_line_start(source.declaration_starts[path])
        end, above = text.index("\n", start), list(comments.above)
        if comments.beside is not None and source.is_in_scalar(end):  # A scalar wraps here.
            above.append(comments.beside)
        elif comments.beside is not None:
            insertions.append((end, f"  #{comments.beside}"))
        indent = " " * (end - start - len(text[start:end].lstrip(" ")))
        insertions.append((start, "".join(f"{indent}#{comment}\n" for comment in above)))
    chunks, cursor = [], 0
    for offset, insertion in sorted(insertions):
        chunks += [text[cursor:offset], insertion]
        cursor = offset
    return "".join([*chunks, text[cursor:]])


def _partition_comments(comments: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The instances of `HashComment`, and the other comments."""
    hash_comments = tuple(comment for comment in comments if isinstance(comment, HashComment))
    return hash_comments, tuple(
        comment for comment in comments if not isinstance(comment, HashComment)
    )


def _map_comments(
    declaration: Any, path: KeyPath, transform: Callable[[KeyPath, Comments], Comments]
) -> Any:
    """Apply `transform` to the comments of `declaration` and of each declaration in it."""
    changes: dict[str, Any] = {"comments": transform(path, declaration.comments)}
    for name in _CHILD_FIELDS:
        if isinstance(children := getattr(declaration, name, None), tuple):
            changes[name] = tuple(
                _map_comments(child, (*path, name, index), transform)
                for index, child in enumerate(children)
            )
    if default := getattr(declaration, "default", None):
        changes["default"] = _map_comments(default, (*path, "default"), transform)
    return replace(declaration, **changes)
