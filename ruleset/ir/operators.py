"""The one definition of each operator: types, missing values, bounds and code for each backend."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache, reduce
from itertools import product
from operator import mul
from typing import Any, Literal, NamedTuple

from rulewright.ruleset.ir.nodes import ExpressionNode, NodeType, Operand, get_type, intern_node
from rulewright.ruleset.ir.value_sets import (
    PRESENT_NUMBERS,
    Interval,
    ScalarFunction,
    ValueSet,
    bound_at_corners,
    bound_by_magnitude,
    bound_increasing,
    enclose_numbers,
    unite_sets,
)

BACKENDS = ("python", "numpy", "javascript", "sql", "pmml")
PYTHON_GLOBALS = {"math": math, "inf": math.inf, "nan": math.nan}

type Template = str | Callable[..., str]


class Operator(NamedTuple):
    """`templates` has an entry for each of BACKENDS; one for an SQL dialect overrides "sql".

    A template is a format string or a function of the operands' code. For PMML it is the name of
    a built-in function. A NumPy template of a variadic operator takes two operands.
    """

    name: str
    parameters: tuple[NodeType, ...]
    result: NodeType
    # From the scalar function and the operands' value sets to a superset of the results.
    bound: Callable[..., ValueSet]
    templates: Mapping[str, Template]
    # On a missing operand, the result is missing, is false, or is left to the templates.
    missing: Literal["propagate", "false", "handled"] = "propagate"
    is_variadic: bool = False  # The last parameter repeats.
    # For a function of the rule language, the predicate under which it has a finite result.
    domain: Callable[..., Operand] | None = None
    # In place of `templates`: the same function in terms of other operators.
    expansion: Callable[..., Operand] | None = None


class Signature(NamedTuple):
    """One overload of a function of the rule language. Types are those of the language."""

    parameters: tuple[str, ...]
    result: str
    operator: str
    is_variadic: bool = False


OPERATORS: dict[str, Operator] = {}
FUNCTIONS: dict[str, list[Signature]] = {}  # What a rule file may call, by name.


def define_operator(operator: Operator) -> None:
    OPERATORS[operator.name] = operator


def define_function(operator: Operator) -> None:
    """Define an operator on numbers that a rule file may call by its name."""
    define_operator(operator)
    signature = Signature(operator.parameters, "number", operator.name, operator.is_variadic)
    FUNCTIONS[operator.name] = [signature]


def apply(name: str, *operands: Operand) -> ExpressionNode:
    if name == "if":
        return intern_node(name, get_type(operands[1]), *operands)
    if name == "lookup":
        return intern_node(name, get_type(operands[1][-1]), *operands)  # type: ignore[index]
    return intern_node(name, OPERATORS[name].result, *operands)


def apply_variadic(name: str, operands: Sequence[Operand]) -> Operand:
    """A single operand is returned as it is."""
    return operands[0] if len(operands) == 1 else apply(name, *operands)


def conjoin(predicates: Sequence[Operand]) -> Operand:
    return apply_variadic("and", [p for p in predicates if p is not True] or [True])


def apply_sigmoid(z: Operand) -> ExpressionNode:
    """The exponent is clamped, so that no backend overflows."""
    power = apply("exp", apply("min", 700.0, apply("negate", z)))
    return apply("/", 1.0, apply("+", 1.0, power))


def get_template(name: str, *backends: str) -> Callable[..., str]:
    """The operator's template for the first of `backends` that has one."""
    templates = OPERATORS[name].templates
    template = next(templates[backend] for backend in backends if backend in templates)
    return template.format if isinstance(template, str) else template


def compile_template(
    name: str, backend: str, operand_count: int, **namespace: Any
) -> ScalarFunction:
    """The operator as a Python function. Only our own templates are evaluated."""
    parameters = [f"x{index}" for index in range(operand_count)]
    source = f"lambda {', '.join(parameters)}: {get_template(name, backend)(*parameters)}"
    function: ScalarFunction = eval(source, PYTHON_GLOBALS | namespace)
    return function


@cache
def get_scalar_function(name: str, operand_count: int) -> ScalarFunction:
    return compile_template(name, "python", operand_count)


def build_infix_template(symbol: str) -> Template:
    separator = f" {symbol} "
    return lambda *operands: f"({separator.join(operands)})"


def build_call_template(function: str) -> Template:
    return lambda *operands: f"{function}({', '.join(operands)})"


def bound_product(function: ScalarFunction, *operands: Interval) -> Interval:
    """Zero times an unbounded end stands for zero times any number."""

    def multiply(a: Interval, b: Interval) -> Interval:
        corners = product(a[:2], b[:2])
        return enclose_numbers([x and y and _multiply_ends(function, x, y) for x, y in corners])

    return reduce(multiply, operands)


def _multiply_ends(function: ScalarFunction, x: float, y: float) -> float:
    return function(x, y) if math.isfinite(x * y) else x * y


def bound_quotient(function: ScalarFunction, dividend: Interval, divisor: Interval) -> Interval:
    if divisor.low > 0 or divisor.high < 0:
        reciprocal = Interval(1 / divisor.high, 1 / divisor.low)
        is_finite = all(map(math.isfinite, (*dividend[:2], *divisor[:2])))
        if is_finite:
            return bound_at_corners(function, dividend, divisor)
        low, high, _ = bound_product(mul, dividend, reciprocal)
        return Interval(low - abs(low) * 1e-14, high + abs(high) * 1e-14)  # Rounded twice.
    return PRESENT_NUMBERS


def _bound_ordering(function: ScalarFunction, a: Interval, b: Interval) -> ValueSet:
    return frozenset({bool(function(a.low, b.high)), bool(function(a.high, b.low))})


def _bound_equality(function: ScalarFunction, a: Interval, b: Interval) -> ValueSet:
    if a.high < b.low or b.high < a.low:
        return frozenset({False})
    return frozenset({True, a.low == a.high == b.low == b.high})


def _bound_missing(function: ScalarFunction, a: Interval) -> ValueSet:
    return frozenset([True] * a.has_missing + [False] * a.has_numbers)


def _bound_logical(function: ScalarFunction, *operands: frozenset[int]) -> ValueSet:
    return frozenset({bool(function(*map(end, operands))) for end in (min, max)})


def _bound_membership(
    function: ScalarFunction, codes: frozenset[int], members: ValueSet
) -> ValueSet:
    return frozenset({code in members for code in codes})


def _bound_choice(
    function: ScalarFunction, test: frozenset[int], yes: ValueSet, no: ValueSet
) -> ValueSet:
    if len(test) < 2:
        return yes if True in test else no
    return unite_sets(yes, no) if isinstance(yes, Interval | frozenset) else None


def _bound_lookup(
    function: ScalarFunction, codes: frozenset[int], table: tuple[float, ...]
) -> ValueSet:
    entries = [table[code] for code in codes]
    return enclose_numbers(entries) if isinstance(table[-1], float) else frozenset(entries)


_UNARY: tuple[NodeType, ...] = ("number",)
_BINARY: tuple[NodeType, ...] = ("number", "number")

for _symbol, _pmml, _bound in (
    ("<", "lessThan", _bound_ordering),
    ("<=", "lessOrEqual", _bound_ordering),
    (">", "greaterThan", _bound_ordering),
    (">=", "greaterOrEqual", _bound_ordering),
    ("==", "equal", _bound_equality),
):
    # In Python, a predicate has no parentheses where it can do without: they are slow to compile.
    _templates = dict.fromkeys(("python", "numpy"), f"{{}} {_symbol} {{}}") | {"pmml": _pmml}
    _templates["javascript"] = f"({{}} {_symbol.replace('==', '===')} {{}})"
    _templates["sql"] = f"({{}} {_symbol.replace('==', '=')} {{}})"
    define_operator(Operator(_symbol, _BINARY, "predicate", _bound, _templates, "false"))

for _symbol, _arithmetic_bound in (
    ("+", bound_increasing),
    ("-", bound_at_corners),
    ("*", bound_product),
    ("/", bound_quotient),
):
    define_operator(
        Operator(
            _symbol,
            _BINARY,
            "number",
            _arithmetic_bound,
            dict.fromkeys(BACKENDS, build_infix_template(_symbol)) | {"pmml": _symbol},
            is_variadic=_symbol in "+*",
        )
    )

for _name, _javascript in (("and", "&&"), ("or", "||")):
    define_operator(
        Operator(
            _name,
            ("predicate", "predicate"),
            "predicate",
            _bound_logical,
            {
                "python": build_infix_template(_name),
                "numpy": build_call_template(f"np.logical_{_name}"),
                "javascript": build_infix_template(_javascript),
                "sql": build_infix_template(_name.upper()),
                "pmml": _name,
            },
            "handled",
            is_variadic=True,
        )
    )

define_operator(
    Operator(
        "not",
        ("predicate",),
        "predicate",
        _bound_logical,
        {
            "python": "not {}",
            "numpy": "np.logical_not({})",
            "javascript": "!{}",
            "sql": "({} IS NOT TRUE)",  # A comparison with NULL is NULL, which stands for false.
            "pmml": "not",
        },
        "handled",
    )
)
define_operator(
    Operator(
        "negate",
        _UNARY,
        "number",
        bound_at_corners,
        dict.fromkeys(BACKENDS, "(-({}))") | {"pmml": "* -1"},
    )
)
define_operator(
    Operator(
        "is_missing",
        _UNARY,
        "predicate",
        _bound_missing,
        {
            "python": "{0} != {0}",
            "numpy": "np.isnan({})",
            "javascript": "Number.isNaN({})",
            "sql": "({} IS NULL)",
            "pmml": "isMissing",
        },
        "handled",
    )
)
define_operator(
    Operator(
        "nan_to_missing",  # Databases order NaN above every number, whereas it must be missing.
        _UNARY,
        "number",
        lambda _, operand: operand,
        dict.fromkeys(BACKENDS, "{}")
        | {"sql": "NULLIF({}, CAST('NaN' AS FLOAT8))", "sqlite": "{}", "pmml": "+ 0"}
        | {"spark": "NULLIF({}, CAST('NaN' AS DOUBLE))", "mysql": "{}"},
    )
)
define_operator(
    Operator(
        "in",
        ("code", "code set"),
        "predicate",
        _bound_membership,
        {
            "python": "{} in {}",
            "numpy": "look_up_codes({}, {})",
            "javascript": "{1}.includes({0})",
            "sql": "({} IN {})",
            "pmml": "isIn",
        },
        "handled",
    )
)
define_operator(
    Operator(
        "if",  # The result has the type of its branches.
        ("predicate", "number", "number"),
        "number",
        _bound_choice,
        {
            "python": "({1} if {0} else {2})",
            "numpy": "select_values({}, {}, {})",
            "javascript": "({} ? {} : {})",
            "sql": "CASE WHEN {} THEN {} ELSE {} END",
            "pmml": "if",
        },
        "handled",
    )
)
define_operator(
    Operator(
        "lookup",  # The result has the type of the table's entries.
        ("code", "table"),
        "number",
        _bound_lookup,
        {
            "python": "{1}[{0}]",
            "numpy": "{1}.take({0})",
            "javascript": "{1}.at({0})",
            "sql": "CASE {} {} END",
            "pmml": "MapValues",
        },
        "handled",
    )
)

for _name, _sql in (("min", "LEAST"), ("max", "GREATEST")):
    define_function(
        Operator(
            _name,
            _BINARY,
            "number",
            bound_increasing,
            {
                "python": build_call_template(_name),
                "numpy": build_call_template(f"np.{_name}imum"),
                "javascript": build_call_template(f"Math.{_name}"),
                "sql": build_call_template(_sql),
                "sqlite": build_call_template(_name.upper()),
                "pmml": _name,
            },
            is_variadic=True,
        )
    )

define_function(
    Operator(
        "abs",
        _UNARY,
        "number",
        bound_by_magnitude,
        {
            "python": "abs({})",
            "numpy": "np.abs({})",
            "javascript": "Math.abs({})",
            "sql": "ABS({})",
            "pmml": "abs",
        },
    )
)
define_function(
    Operator(
        "exp",
        _UNARY,
        "number",
        bound_increasing,
        {
            "python": "math.exp({})",
            "numpy": "np.exp({})",
            "javascript": "Math.exp({})",
            "sql": "EXP({})",
            "postgresql": "CASE WHEN {0} > -600 THEN EXP({0}) ELSE 0 END",  # Underflow is an error.
            "pmml": "exp",
        },
        domain=lambda x: apply("<=", x, 709.0),
    )
)
