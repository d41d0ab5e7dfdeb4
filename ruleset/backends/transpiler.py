"""Translate a subset of Python to JavaScript. Any other syntax is an error.

A list, tuple or generator is an array, a dict a plain object, and a dataclass or named tuple a
class. `templates/builtins.js` defines the built-in functions and methods. Code in the subset must
also keep to these rules, which syntax does not show:

- `==` and `<` compare scalars of one type, and `+` joins only text.
- A negative index is a constant, and `%` has a positive left operand or is compared with 0.
- A dict is iterated never, and looked up by `get` or `in` only with keys that the code chooses.
- An f-string or `format` has only text and integers, unless it has a format specification.
"""

import ast
import json
from collections.abc import Iterable, Iterator, Sequence

_OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.And: "&&",
    ast.Or: "||",
    ast.Eq: "===",
    ast.NotEq: "!==",
    ast.Is: "===",
    ast.IsNot: "!==",
}
_BUILTIN_METHODS = {
    *("add", "append", "extend", "format", "get", "index", "isprintable", "join", "ljust", "pop"),
    *("removeprefix", "removesuffix", "replace", "startswith", "strip", "update"),
}
_RENAMED = {"self": "this", "default": "default_", "arguments": "arguments_", "new": "new_"}


def transpile(definitions: Sequence[ast.stmt]) -> str:
    transpiler = _Transpiler({d.name for d in definitions if isinstance(d, ast.ClassDef)})
    return "\n".join(line for node in definitions for line in transpiler.translate_definition(node))


def _indent(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def _list_assigned_names(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield _RENAMED.get(node.id, node.id)
    children = [node.iter, *node.ifs] if isinstance(node, ast.comprehension) else None
    for child in children or ast.iter_child_nodes(node):
        yield from _list_assigned_names(child)


class _Transpiler(ast.NodeVisitor):
    """A visit gives the lines of a statement, or the code of an expression."""

    def __init__(self, class_names: set[str]) -> None:
        self._class_names = class_names

    def generic_visit(self, node: ast.AST) -> str:
        raise NotImplementedError(f"outside the portable subset: {ast.unparse(node)}")

    def translate_definition(self, node: ast.stmt) -> list[str]:
        if isinstance(node, ast.FunctionDef):  # Its only possible decorator is a cache.
            return self._translate_function(f"function {node.name}", node, node.args.args)
        if isinstance(node, ast.ClassDef):
            return [f"class {node.name} {{", *_indent(self._translate_members(node)), "}"]
        return [f"const {self.visit(node)[0]}"]

    def _translate_members(self, node: ast.ClassDef) -> Iterator[str]:
        fields = [member for member in node.body if isinstance(member, ast.AnnAssign)]
        names = [self.visit(field.target) for field in fields]
        defaults = [f.value for f in fields if f.value and not isinstance(f.value, ast.Call)]
        yield f"constructor({self._format_parameters(names, defaults)}) {{"
        yield from (f"  this.{name} = {name};" for name in names)
        yield "}"
        for member in node.body:
            if isinstance(member, ast.FunctionDef):  # Its only possible decorator is `property`.
                head = f"get {member.name}" if member.decorator_list else member.name
                yield from self._translate_function(head, member, member.args.args[1:])

    def _translate_function(
        self, head: str, node: ast.FunctionDef, parameters: Sequence[ast.arg]
    ) -> list[str]:
        names = [_RENAMED.get(parameter.arg, parameter.arg) for parameter in parameters]
        variables = sorted(set(_list_assigned_names(node)) - set(names))
        return [
            f"{head}({self._format_parameters(names, node.args.defaults)}) {{",
            *([f"  let {', '.join(variables)};"] if variables else []),
            *self._translate_body(node.body),
            "}",
        ]

    def _format_parameters(self, names: list[str], defaults: Sequence[ast.expr]) -> str:
        suffixes = [""] * (len(names) - len(defaults)) + [f" = {self.visit(d)}" for d in defaults]
        return ", ".join(map(str.__add__, names, suffixes, strict=True))

    def _translate_body(self, body: Sequence[ast.stmt]) -> list[str]:
        return _indent(line for statement in body for line in self.visit(statement))

    def _join(self, nodes: Iterable[ast.expr]) -> str:
        return ", ".join(map(self.visit, nodes))

    def _translate_test(self, node: ast.expr) -> str:
        """The truth value of `node`: an empty list is false, and NaN is true."""
        if isinstance(node, ast.BoolOp):
            operator = f" {_OPERATORS[type(node.op)]} "
            return f"({operator.join(map(self._translate_test, node.values))})"
        is_boolean = isinstance(node, ast.Compare) or isinstance(getattr(node, "op", 0), ast.Not)
        return str(self.visit(node)) if is_boolean else f"bool({self.visit(node)})"

    def visit_Expr(self, node: ast.Expr) -> list[str]:
        return [] if isinstance(node.value, ast.Constant) else [f"{self.visit(node.value)};"]

    def visit_Assign(self, node: ast.Assign) -> list[str]:
        [target] = node.targets
        return [f"{self.visit(target)} = {self.visit(node.value)};"]

    def visit_AnnAssign(self, node: ast.AnnAssign) -> list[str]:
        return [f"{self.visit(node.target)} = {self.visit(node.value)};"] if node.value else []

    def visit_AugAssign(self, node: ast.AugAssign) -> list[str]:
        return [f"{self.visit(node.target)} {_OPERATORS[type(node.op)]}= {self.visit(node.value)};"]

    def visit_Return(self, node: ast.Return) -> list[str]:
        return [f"return {self.visit(node.value) if node.value else 'null'};"]

    def visit_Break(self, node: ast.Break) -> list[str]:
        return ["break;"]

    def visit_Continue(self, node: ast.Continue) -> list[str]:
        return ["continue;"]

    def visit_If(self, node: ast.If) -> list[str]:
        lines = [f"if ({self._translate_test(node.test)}) {{", *self._translate_body(node.body)]
        return [*lines, *["} else {"] * bool(node.orelse), *self._translate_body(node.orelse), "}"]

    def visit_For(self, node: ast.For) -> list[str]:
        head = f"for ({self.visit(node.target)} of {self.visit(node.iter)}) {{"
        return [
            self.generic_visit(node) if node.orelse else head,
            *self._translate_body(node.body),
            "}",
        ]

    def visit_While(self, node: ast.While) -> list[str]:
        head = f"while ({self._translate_test(node.test)}) {{"
        return [
            self.generic_visit(node) if node.orelse else head,
            *self._translate_body(node.body),
            "}",
        ]

    def visit_Constant(self, node: ast.Constant) -> str:
        return json.dumps(node.value)

    def visit_Name(self, node: ast.Name) -> str:
        return _RENAMED.get(node.id, node.id)

    def visit_Attribute(self, node: ast.Attribute) -> str:
        return f"{self.visit(node.value)}.{node.attr}"

    def visit_NamedExpr(self, node: ast.NamedExpr) -> str:
        return f"({self.visit(node.target)} = {self.visit(node.value)})"

    def visit_Starred(self, node: ast.Starred) -> str:
        return f"...{self.visit(node.value)}"

    def visit_List(self, node: ast.List | ast.Tuple) -> str:
        return f"[{self._join(node.elts)}]"

    def visit_Tuple(self, node: ast.Tuple) -> str:
        return self.visit_List(node)

    def visit_Set(self, node: ast.Set) -> str:
        return f"set([{self._join(node.elts)}])"

    def visit_Dict(self, node: ast.Dict) -> str:
        if not all(isinstance(key, ast.Constant | None) for key in node.keys):
            return self.generic_visit(node)
        entries = (
            f"{self.visit(key)}: {self.visit(value)}" if key else f"...{self.visit(value)}"
            for key, value in zip(node.keys, node.values, strict=True)
        )
        return f"{{ {', '.join(entries)} }}"

    def visit_JoinedStr(self, node: ast.JoinedStr) -> str:
        return f'("" + {" + ".join(map(self.visit, node.values))})'

    def visit_FormattedValue(self, node: ast.FormattedValue) -> str:
        if node.conversion != -1:
            return self.generic_visit(node)
        value = self.visit(node.value)
        return f"format({value}, {self.visit(node.format_spec)})" if node.format_spec else value

    def visit_UnaryOp(self, node: ast.UnaryOp) -> str:
        if isinstance(node.op, ast.Not):
            return f"!{self._translate_test(node.operand)}"
        is_minus = isinstance(node.op, ast.USub)
        return f"(-{self.visit(node.operand)})" if is_minus else self.generic_visit(node)

    def visit_BinOp(self, node: ast.BinOp) -> str:
        left, right = self.visit(node.left), self.visit(node.right)
        if isinstance(node.left, ast.Set) and isinstance(node.op, ast.BitOr):
            return f"set([...{left}, ...{right}])"
        return f"({left} {_OPERATORS[type(node.op)]} {right})"

    def visit_BoolOp(self, node: ast.BoolOp) -> str:
        *others, code = map(self.visit, node.values)
        for operand in reversed(others):
            code = f"{'$and' if isinstance(node.op, ast.And) else '$or'}({operand}, () => {code})"
        return str(code)

    def visit_Compare(self, node: ast.Compare) -> str:
        operands, parts = [self.visit(n) for n in (node.left, *node.comparators)], []
        for left, operator, right in zip(operands, node.ops, operands[1:], strict=False):
            if isinstance(operator, ast.In | ast.NotIn):
                parts.append(f"{'!' * isinstance(operator, ast.NotIn)}$contains({right}, {left})")
            else:
                parts.append(f"{left} {_OPERATORS[type(operator)]} {right}")
        return f"({' && '.join(parts)})"

    def visit_IfExp(self, node: ast.IfExp) -> str:
        test = self._translate_test(node.test)
        return f"({test} ? {self.visit(node.body)} : {self.visit(node.orelse)})"

    def visit_Lambda(self, node: ast.Lambda) -> str:
        return f"(({', '.join(a.arg for a in node.args.args)}) => {self.visit(node.body)})"

    def visit_Subscript(self, node: ast.Subscript) -> str:
        value, index = self.visit(node.value), node.slice
        if isinstance(index, ast.Slice) and not index.step:
            bounds = filter(None, [index.lower or ast.Constant(0), index.upper])
            return f"{value}.slice({self._join(bounds)})"
        is_negative = isinstance(index, ast.UnaryOp)
        return (
            f"{value}.at({self.visit(index)})" if is_negative else f"{value}[{self.visit(index)}]"
        )

    def visit_Call(self, node: ast.Call) -> str:
        """Keyword arguments become one last object, which only built-in functions accept."""
        function, arguments = node.func, list(node.args)
        if node.keywords:
            keys: list[ast.expr | None] = [ast.Constant(keyword.arg) for keyword in node.keywords]
            arguments.append(ast.Dict(keys, [keyword.value for keyword in node.keywords]))
        if isinstance(function, ast.Attribute) and function.attr in _BUILTIN_METHODS:
            return f"$methods.{function.attr}({self._join([function.value, *arguments])})"
        name = self.visit(function)
        if node.keywords and name not in ("max", "min", "sorted"):
            return self.generic_visit(node)
        return f"{'new ' * (name in self._class_names)}{name}({self._join(arguments)})"

    def _translate_comprehension(self, item: ast.expr, loops: list[ast.comprehension]) -> str:
        code = f"[{self.visit(item)}]"
        for loop in reversed(loops):
            for test in reversed(loop.ifs):
                code = f"{self._translate_test(test)} ? {code} : []"
            code = f"$flatMap({self.visit(loop.iter)}, ({self.visit(loop.target)}) => {code})"
        return code

    def visit_ListComp(self, node: ast.ListComp) -> str:
        return self._translate_comprehension(node.elt, node.generators)

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> str:
        return self._translate_comprehension(node.elt, node.generators)

    def visit_SetComp(self, node: ast.SetComp) -> str:
        return f"set({self._translate_comprehension(node.elt, node.generators)})"

    def visit_DictComp(self, node: ast.DictComp) -> str:
        assert node.value  # Python 3.15 has none in `{**a for a in b}`, which the subset excludes.
        entries = self._translate_comprehension(ast.Tuple([node.key, node.value]), node.generators)
        return f"Object.fromEntries({entries})"
