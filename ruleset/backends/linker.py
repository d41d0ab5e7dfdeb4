"""Collect a function of this package, and all that it refers to, as one list of definitions."""

import ast
import inspect
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module

_PACKAGE = "rulewright."
_ANNOTATION_FIELDS = ("annotation", "returns")


class Linker:
    """`is_provided(module, name)` tells whether the target already has a definition."""

    def __init__(
        self, entry_point: Callable[..., object], is_provided: Callable[[str, str], bool]
    ) -> None:
        self._is_provided = is_provided
        self._modules_by_name: dict[str, str] = {}
        self.definitions: list[ast.stmt] = []  # A constant precedes those that use it.
        self.imports: dict[str, ast.stmt] = {}  # Of the standard library, by name.
        self._annotation_names: set[str] = set()
        self._link(entry_point.__module__, entry_point.__name__)

    @property
    def opaque_types(self) -> list[str]:
        """The names from this package that only annotations refer to."""
        return sorted(self._annotation_names - self._modules_by_name.keys())

    @property
    def attribute_names(self) -> set[str]:
        nodes = (node for definition in self.definitions for node in ast.walk(definition))
        return {node.attr for node in nodes if isinstance(node, ast.Attribute)}

    def _link(self, module: str, name: str, is_annotation: bool = False) -> None:
        match _index_module(module).get(name):
            case None:  # A local or built-in name.
                pass
            case ast.ImportFrom(module=str(origin)) if origin.startswith(_PACKAGE):
                self._link(origin, name, is_annotation)
            case _ if self._is_provided(module, name):
                pass
            case ast.Import() | ast.ImportFrom() as statement:
                self.imports[name] = statement
            case _ if is_annotation:
                self._annotation_names.add(name)
            case definition if name not in self._modules_by_name:
                self._modules_by_name[name] = module
                for reference in _list_references(definition):
                    self._link(module, *reference)
                self.definitions.append(definition)
            case _:
                assert self._modules_by_name[name] == module, f"two modules define {name}"


@cache
def _index_module(module: str) -> dict[str, ast.stmt]:
    """The statement that binds each global name."""
    statements: dict[str, ast.stmt] = {}
    for node in ast.parse(inspect.getsource(import_module(module))).body:
        match node:
            case ast.Import():
                statements |= {alias.name: ast.Import([alias]) for alias in node.names}
            case ast.ImportFrom():
                statements |= {a.name: ast.ImportFrom(node.module, [a], 0) for a in node.names}
            case ast.ClassDef():  # The only `if` in a class is `if IN_RUNTIME`.
                node.body = [member for member in node.body if not isinstance(member, ast.If)]
                statements[node.name] = node
            case ast.FunctionDef(name=name) | ast.Assign(targets=[ast.Name(name)]):
                statements[name] = node
    return statements


def _list_references(node: ast.AST, is_annotation: bool = False) -> Iterator[tuple[str, bool]]:
    """Each name that `node` reads, and whether it is in an annotation."""
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
        yield node.id, is_annotation
    for field, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST):
                yield from _list_references(child, is_annotation or field in _ANNOTATION_FIELDS)
