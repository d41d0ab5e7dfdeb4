"""A rule file as frozen, typed values. docs/language.md gives their meaning."""

from collections.abc import Iterable, Iterator
from datetime import date, time
from typing import Literal

from rulewright.core.frozen import frozen

FORMAT = 2  # The latest. Earlier formats load too.
DEFAULT_FLOOR = 0.001

Value = str | bool | int | float | date | time  # A `datetime` is a `date` too.
ValueWeights = tuple[tuple[Value, float], ...]
Kind = Literal[
    "number", "integer", "date", "boolean", "category", "ordered", "text", "time", "datetime"
]
TermShape = Literal["triangle", "trapezoid", "sigmoid", "band"]
ComparisonOperator = Literal["<", "<=", ">", ">="]
HitPolicyName = Literal[
    "first", "best", "vote", "vote on conclusions", "score", "unique", "collect"
]
DecimalMark = Literal[".", ","]
DateOrder = Literal["day-first", "month-first"]
TNorm = Literal["product", "min", "lukasiewicz"]


@frozen
class Comments:
    """The comment lines above a declaration, and the one at the end of its first line."""

    above: tuple[str, ...] = ()
    beside: str | None = None


NO_COMMENTS = Comments()


@frozen
class Notation:
    """How the cells of a column are written. `None` means that it is not recorded."""

    missing: tuple[str | int | float, ...] = ()  # Codes for a missing value, such as -999.
    unit: str | None = None
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None

    @property
    def fields(self) -> tuple[tuple[str | int | float, ...], str | None, str | None, str | None]:
        return self.missing, self.unit, self.decimal, self.date_order


NO_NOTATION = Notation()


@frozen
class Type:
    kind: Kind
    values: tuple[Value, ...] = ()
    notation: Notation = NO_NOTATION
    low: Value | None = None  # `from low to high`, inclusive.
    high: Value | None = None

    @property
    def is_discrete(self) -> bool:
        return bool(self.values)


NUMBER = Type("number")
INTEGER = Type("integer")
TEXT = Type("text")
BOOLEAN = Type("boolean", (False, True))


@frozen
class Term:
    name: str
    shape: TermShape
    parameters: tuple[float, ...]
    comments: Comments = NO_COMMENTS


@frozen
class Input:
    name: str
    type: Type
    fixed: bool = False
    terms: tuple[Term, ...] = ()
    comments: Comments = NO_COMMENTS
    optional: bool = False  # In format 1, every input is optional without saying so.


@frozen
class Range:
    """`x <= 5` or `30 < x <= 55`. An end that is `None` is unbounded, and never closed."""

    name: str
    low: Value | None = None
    high: Value | None = None
    low_closed: bool = False
    high_closed: bool = False


@frozen
class OneOf:
    """`x is a`, `x in {a, b}`, and their negations."""

    name: str
    values: tuple[Value, ...]
    negated: bool = False


@frozen
class IsTerm:
    """`x is low`, where `low` is a fuzzy term of `x`."""

    name: str
    term: str
    negated: bool = False


@frozen
class IsMissing:
    name: str
    negated: bool = False


@frozen
class Linear:
    """`0.5 * x + colour {red: 1.2} <= 3`: numbers have a coefficient, categories a score each."""

    summands: tuple[tuple[str, float | ValueWeights], ...]
    operator: ComparisonOperator
    bound: float


@frozen
class Name:
    """In an expression, the value of an input, definition or block result."""

    name: str


@frozen
class Call:
    """A function or operator: "+", "-", "*", "/", "^" or "negate"."""

    function: str
    arguments: tuple[Expression, ...]


@frozen
class Comparison:
    """A test of an expression. `right` is a tuple for `in`, and `None` for `is missing`."""

    left: Expression
    operator: ComparisonOperator | Literal["is", "in", "contains", "starts with"]
    right: Expression | tuple[Value, ...] | None
    negated: bool = False  # `is not` or `not in`.


@frozen
class Group:
    """A disjunction of conjunctions, or its negation. `tnorm` is its block's, unless crisp."""

    alternatives: tuple[tuple[Condition, ...], ...]
    negated: bool = False
    tnorm: TNorm = "product"

    @property
    def conditions(self) -> Iterator[Condition]:
        return (condition for alternative in self.alternatives for condition in alternative)


SimpleTest = Range | OneOf | IsTerm | IsMissing  # It tests one name.
ComputedPredicate = Linear | Comparison  # It tests a value that is computed from names.
Predicate = SimpleTest | ComputedPredicate | Group


@frozen
class Condition:
    """A test, the tests that replace it when its value is missing, and the degree if all are."""

    test: Predicate
    if_missing: float = 0.0
    fallbacks: tuple[Predicate, ...] = ()

    @property
    def tests(self) -> tuple[Predicate, ...]:
        return (self.test, *self.fallbacks)

    @property
    def leaves(self) -> Iterator[Condition]:
        """The conditions at any depth that are no `Group`."""
        if isinstance(self.test, Group):
            yield from (leaf for condition in self.test.conditions for leaf in condition.leaves)
        else:
            yield self

    @property
    def names(self) -> tuple[str, ...]:
        if not self.fallbacks and isinstance(self.test, SimpleTest):
            return (self.test.name,)
        return tuple(dict.fromkeys(name for test in self.tests for name in list_names(test)))

    @property
    def is_crisp(self) -> bool:
        if isinstance(self.test, IsTerm) or self.if_missing not in (0, 1):
            return False
        if isinstance(self.test, Group):
            return all(condition.is_crisp for condition in self.test.conditions)
        return not self.fallbacks or IsTerm not in map(type, self.fallbacks)

    @property
    def size(self) -> int:
        match self.test:
            case Range(low=low, high=high):
                return (low is not None) + (high is not None)
            case Group() as group:
                return sum(condition.size for condition in group.conditions)
            case Comparison(left=left, right=right):
                return 1 + count_operators(left) + count_operators(right)
        return len(list_names(self.test))


Expression = Name | Call | Condition | Value  # A `Condition` has a boolean value.


def list_names(node: object) -> tuple[str, ...]:
    """The names that a test or expression reads directly. A constant has none."""
    match node:
        case Name() | Range() | OneOf() | IsTerm() | IsMissing():
            return (node.name,)
        case Condition():
            return node.names
        case Linear():
            return tuple(name for name, _ in node.summands)
        case Comparison():
            return list_names(node.left) + list_names(node.right)
        case Call() | Group():
            children = node.arguments if isinstance(node, Call) else node.conditions
            return tuple(name for child in children for name in list_names(child))
    return ()


def count_operators(node: object) -> int:
    if isinstance(node, Call):
        return 1 + sum(map(count_operators, node.arguments))
    return node.size if isinstance(node, Condition) else 0


@frozen
class Definition:
    """A `let` or an `output`. It follows the first `position` blocks."""

    name: str
    expression: Expression
    type: Type
    is_output: bool = False
    position: int = 0
    optional: bool = False
    terms: tuple[Term, ...] = ()
    comments: Comments = NO_COMMENTS


@frozen
class Result:
    """One of the values that a block's rules set."""

    name: str
    type: Type


@frozen
class Rule:
    """A rule, a policy, or (with no conditions, and that word as its id) `otherwise` or `base`."""

    id: str
    conditions: tuple[Condition, ...]
    then: Value | ValueWeights | Name | Call
    confidence: float | None = None
    support: float | None = None
    counts: ValueWeights = ()
    spread: float | None = None
    weight: float = 1.0
    because: str | None = None
    code: str | None = None
    comments: Comments = NO_COMMENTS
    extra_values: tuple[Expression | None, ...] = ()  # For the block's `extra_results`.

    @property
    def conclusions(self) -> tuple[Expression | ValueWeights | None, ...]:
        return (self.then, *self.extra_values)


def collect_conditions(rules: Iterable[Rule]) -> dict[int, Condition]:
    """Each condition object once, by its `id`. A tree's rules share most of theirs."""
    return {id(c): c for rule in rules for c in rule.conditions}


@frozen
class Cost:
    """The price of deciding `decided` when the truth is `actual`."""

    actual: Value
    decided: Value
    amount: float
    comments: Comments = NO_COMMENTS


@frozen
class Block:
    name: str
    type: Type
    by: HitPolicyName
    rules: tuple[Rule, ...] = ()
    default: Rule | None = None
    policies: tuple[Rule, ...] = ()
    costs: tuple[Cost, ...] = ()
    tnorm: TNorm = "product"
    floor: float = DEFAULT_FLOOR
    scale: float = 1.0
    counted: str | None = None
    comments: Comments = NO_COMMENTS
    extra_results: tuple[Result, ...] = ()
    offset: float = 0.0  # In a score of two classes: the `points(block)` of even odds.

    @property
    def results(self) -> tuple[Result, ...]:
        """The first is the block's label."""
        return (Result(self.name, self.type), *self.extra_results)

    @property
    def all_rules(self) -> tuple[Rule, ...]:
        return (*self.policies, *self.rules, *([self.default] if self.default else []))

    @property
    def conditions(self) -> dict[int, Condition]:
        return collect_conditions(self.all_rules)

    @property
    def names(self) -> set[str]:
        """The inputs, definitions and earlier results that this block reads directly."""
        computed = (r for r in self.all_rules if r.extra_values or isinstance(r.then, Name | Call))
        nodes = [*self.conditions.values(), *(value for r in computed for value in r.conclusions)]
        return {name for node in nodes for name in list_names(node)}


@frozen
class Example:
    """A test that travels with the file. `None` is a missing value, or no decision."""

    title: str
    record: tuple[tuple[str, Value | None], ...]
    gives: tuple[tuple[str, Value | tuple[Value, ...] | None], ...]
    comments: Comments = NO_COMMENTS


@frozen
class Dropped:
    """A column of the training table that the compiler left out."""

    column: str
    because: str
    comments: Comments = NO_COMMENTS


@frozen
class Size:
    rules: int
    conditions: int
    surrogates: int = 0


@frozen
class RuleSet:
    name: str
    inputs: tuple[Input, ...]
    blocks: tuple[Block, ...]
    examples: tuple[Example, ...] = ()
    compiled: tuple[tuple[str, Value], ...] = ()
    dropped: tuple[Dropped, ...] = ()
    comments: Comments = NO_COMMENTS
    closing_comments: tuple[str, ...] = ()
    format: int = 1
    definitions: tuple[Definition, ...] = ()

    def iterate_steps(self) -> Iterator[Definition | Block]:
        """The definitions and blocks, in the order of the file."""
        for position, block in enumerate(self.blocks):
            yield from (d for d in self.definitions if d.position == position)
            yield block
        yield from (d for d in self.definitions if d.position >= len(self.blocks))

    @property
    def types(self) -> dict[str, Type]:
        """By name: the inputs, the block results and the definitions."""
        results = (result for block in self.blocks for result in block.results)
        named: list[Input | Result | Definition] = [*self.inputs, *results, *self.definitions]
        return {declaration.name: declaration.type for declaration in named}

    @property
    def outputs(self) -> tuple[Result, ...]:
        """Every block result and `output`, in the order of the file."""
        outputs: list[Result] = []
        for step in self.iterate_steps():
            if isinstance(step, Block):
                outputs += step.results
            elif step.is_output:
                outputs.append(Result(step.name, step.type))
        return tuple(outputs)

    def find_dependencies(self, names: Iterable[str]) -> set[str]:
        """These names, and all that they are computed from, directly or not."""
        dependencies = set(names)
        for step in reversed(list(self.iterate_steps())):
            if isinstance(step, Definition):
                if step.name in dependencies:
                    dependencies.update(list_names(step.expression))
            elif any(result.name in dependencies for result in step.results):
                dependencies |= {step.name, *step.names}
        return dependencies

    @property
    def answer(self) -> Block:
        return self.blocks[-1]

    def rules(self) -> Iterator[Rule]:
        for block in self.blocks:
            yield from block.all_rules

    @property
    def size(self) -> Size:
        rules = list(self.rules())
        conditions = [condition for rule in rules for condition in rule.conditions]
        return Size(
            len(rules), sum(c.size for c in conditions), sum(len(c.fallbacks) for c in conditions)
        )
