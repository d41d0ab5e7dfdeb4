"""AST to text, such that parsing the text gives the same AST."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime, time
from functools import lru_cache
from itertools import groupby
from typing import cast

from rulewright.ruleset.ast import (
    DEFAULT_FLOOR,
    Block,
    Call,
    Comments,
    Comparison,
    Condition,
    Definition,
    Example,
    Expression,
    Group,
    Input,
    IsMissing,
    IsTerm,
    Linear,
    Name,
    Notation,
    OneOf,
    Predicate,
    Range,
    Rule,
    RuleSet,
    Term,
    Type,
    Value,
    ValueWeights,
)

LINE_WIDTH = 100
RESERVED_WORDS = frozenset(
    {"and", "decide", "fallback", "false", "if", "in", "inf", "is", "missing"}
    | {"not", "or", "otherwise", "rule", "then", "true"}
)
_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2, "negate": 3, "^": 4}
_BARE_WORD = re.compile(r"[^\W\d]\w*(?:[-.]\w+)*")


@lru_cache(maxsize=4096)
def format_text(text: str) -> str:
    return (
        text if _BARE_WORD.fullmatch(text) and text not in RESERVED_WORDS else _format_string(text)
    )


def _format_string(text: str) -> str:
    """Quote text. Invisible characters are escaped, so that a reader sees all that runs."""
    import json  # Late, since a program that only decides prints nothing.

    quoted = json.dumps(text, ensure_ascii=False)
    if quoted.isprintable():
        return quoted
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in quoted)


def format_number(number: float) -> str:
    return repr(float(number) + 0.0).removesuffix(".0")


def format_value(value: Value | tuple[Value | None, ...] | None) -> str:
    if isinstance(value, str):
        return format_text(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return format_number(value)
    if isinstance(value, time | datetime):
        return value.isoformat(timespec="auto" if value.second or value.microsecond else "minutes")
    if isinstance(value, tuple):  # The conclusions of a block decided `by collect`.
        return f"{{{', '.join(map(format_value, value))}}}"
    return "missing" if value is None else str(value)


def _format_typed_value(value: Value) -> str:
    """A declared value keeps its type: 2.0 is not printed as the integer 2."""
    return repr(value) if isinstance(value, float) else format_value(value)


def _format_mapping(pairs: Iterable[tuple[Value, Value | None]]) -> str:
    return "{" + ", ".join(f"{format_value(k)}: {format_value(v)}" for k, v in pairs) + "}"


def format_outcome(then: Expression | ValueWeights | None) -> str:
    if isinstance(then, tuple):
        return _format_mapping(then)
    return (
        _format_operand(then, 0)
        if isinstance(then, Name | Call | Condition)
        else format_value(then)
    )


def format_conclusions(rule: Rule) -> str:
    """All that follows `then`."""
    if not rule.extra_values:
        return format_outcome(rule.then)
    return ", ".join(map(format_outcome, rule.conclusions))


def format_test(test: Predicate) -> str:
    if isinstance(test, Linear):
        return _format_linear(test)
    if isinstance(test, Comparison):
        return _format_comparison(test)
    if isinstance(test, Group):
        return _format_group(test)
    name = format_text(test.name)
    if isinstance(test, Range):
        if test.high is None:
            return f"{name} {'>=' if test.low_closed else '>'} {format_value(test.low)}"
        upper = f"{name} {'<=' if test.high_closed else '<'} {format_value(test.high)}"
        if test.low is None:
            return upper
        return f"{format_value(test.low)} {'<=' if test.low_closed else '<'} {upper}"
    negation = "not " if test.negated else ""
    match test:
        case IsMissing():
            return f"{name} is {negation}missing"
        case IsTerm(term=term):
            return f"{name} is {negation}{format_text(term)}"
        case OneOf(values=(value,)):
            return f"{name} is {negation}{format_value(value)}"
    return f"{name} {negation}in {{{', '.join(map(format_value, test.values))}}}"


def format_expression(expression: Expression) -> str:
    match expression:
        case Name(name):
            return format_text(name)
        case Condition(Group(negated=False) as group):
            return _format_alternatives(group)
        case Condition():
            return format_condition(expression)
        case Call("negate", (operand,)):
            text = _format_operand(operand, _PRECEDENCE["^"])
            return f"-({text})" if text[0].isdigit() else f"-{text}"  # -2 ^ x is refused.
        case Call(symbol, (left, right)) if symbol in _PRECEDENCE:
            level = _PRECEDENCE[symbol]
            base = _format_operand(left, level + (symbol == "^"))
            return f"{base} {symbol} {_format_operand(right, level + 1)}"
        case Call("points" | "probability" as function, arguments):
            return f"{function}({', '.join(map(format_outcome, arguments))})"
        case Call(function, arguments):
            return f"{function}({', '.join(map(format_expression, arguments))})"
    return _format_string(expression) if isinstance(expression, str) else format_value(expression)


def _format_operand(operand: Expression, min_level: int) -> str:
    """In parentheses if it binds less tightly than `min_level`. A condition always does."""
    text = format_expression(operand)
    level = _PRECEDENCE.get(operand.function, 5) if isinstance(operand, Call) else 5
    if isinstance(operand, Condition):
        level = 5 if operand.fallbacks or operand.if_missing else -1  # Those have parentheses.
    elif isinstance(operand, float | int) and operand < 0:
        level = _PRECEDENCE["negate"]
    return f"({text})" if level < min_level else text


def _format_comparison(test: Comparison) -> str:
    if test.left is test.right is True and not test.negated:
        return "true"
    left, negation = _format_operand(test.left, 0), "not " * test.negated
    # Without parentheses, these would be parsed as another kind of test.
    is_linear = test.operator[0] in "<>" and isinstance(test.right, float) and _is_sum(test.left)
    if is_linear or not isinstance(test.left, Name | Call | Condition):
        left = f"({left})"
    if isinstance(test.right, tuple):
        return f"{left} {negation}in {format_value(test.right)}"
    is_text = isinstance(test.right, str) and test.operator in ("starts with", "contains")
    right = format_expression(cast(str, test.right)) if is_text else format_outcome(test.right)
    return f"{left} {test.operator} {negation}{right}"


def _is_sum(expression: Expression) -> bool:
    """Whether it is printed like the summands of a linear test."""
    match expression:
        case Call("*", (float(), Name())):
            return True
        case Call("+" | "-", (left, Call("*", (float(), Name())))):
            return _is_sum(left)
    return False


def _format_alternatives(group: Group) -> str:
    conjunctions = [" and ".join(map(format_condition, own)) for own in group.alternatives]
    if len(conjunctions) > 1:  # `and` binds more tightly, but a reader need not know that.
        pairs = zip(conjunctions, group.alternatives, strict=True)
        conjunctions = [f"({text})" if len(own) > 1 else text for text, own in pairs]
    return " or ".join(conjunctions)


def _format_group(group: Group) -> str:
    first, *others = group.conditions
    if group.negated and not others and (first.fallbacks or first.if_missing):
        return f"not {format_condition(first)}"
    return f"{'not ' * group.negated}({_format_alternatives(group)})"


def _format_linear(test: Linear) -> str:
    text = ""
    for name, factor in test.summands:
        if isinstance(factor, tuple):
            text += f"{' + ' if text else ''}{format_text(name)} {_format_mapping(factor)}"
        elif text:
            text += (
                f" {'-' if factor < 0 else '+'} {format_number(abs(factor))} * {format_text(name)}"
            )
        else:
            text = f"{format_number(factor)} * {format_text(name)}"
    return f"{text} {test.operator} {format_number(test.bound)}"


def format_condition(condition: Condition) -> str:
    if not condition.fallbacks and not condition.if_missing:
        return format_test(condition.test)
    text = " fallback ".join(map(format_test, condition.tests))
    if condition.if_missing:
        degree = "" if condition.if_missing == 1 else f" {format_number(condition.if_missing)}"
        text += f" or missing{degree}"
    return f"({text})"


def format_conditions(block: Block) -> dict[int, str]:
    """The text of each of a block's conditions, by its `id`."""
    return {key: format_condition(condition) for key, condition in block.conditions.items()}


def format_statistics(rule: Rule) -> str:
    """Such as `confidence 0.94 support 120 {yes: 113, no: 7}`; empty if the rule has none."""
    words = [] if rule.confidence is None else ["confidence", format_number(rule.confidence)]
    if rule.support is not None:
        words += ["support", format_number(rule.support)]
        words += [_format_mapping(rule.counts)] if rule.counts else []
    if rule.spread is not None:
        words += ["spread", format_number(rule.spread)]
    if rule.weight != 1:
        words += ["weight", format_number(rule.weight)]
    return " ".join(words)


def format_ruleset(ruleset: RuleSet) -> str:
    sections = [
        list(_format_header(ruleset)),
        [line for declaration in ruleset.inputs for line in _format_input(declaration)],
        *_format_steps(ruleset),
        [line for example in ruleset.examples for line in _format_example(example)],
        [f"#{comment}" for comment in ruleset.closing_comments],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"


def _format_steps(ruleset: RuleSet) -> Iterator[list[str]]:
    """A section for each block, and one for each run of definitions."""
    for is_block, steps in groupby(ruleset.iterate_steps(), lambda step: isinstance(step, Block)):
        if is_block:
            yield from (list(_format_block(cast(Block, block))) for block in steps)
        else:
            yield [line for step in steps for line in _format_definition(cast(Definition, step))]


def _wrap_declaration(fragments: list[str], comments: Comments, indent: str = "") -> list[str]:
    """Fill lines with the fragments, breaking only between them, and insert the comments."""
    lines = [indent + fragments[0]]
    for fragment in fragments[1:]:
        if len(lines[-1]) + 1 + len(fragment) <= LINE_WIDTH:
            lines[-1] += f" {fragment}"
        else:
            lines.append(f"{indent}    {fragment}")
    if comments.beside is not None:
        lines[0] += f"  #{comments.beside}"
    return [*(f"{indent}#{comment}" for comment in comments.above), *lines]


def _enclose_items(opening: str, items: list[str]) -> list[str]:
    fragments = [f"{item}," for item in items[:-1]] + [f"{''.join(items[-1:])}}}"]
    return [f"{opening} {{{fragments[0]}", *fragments[1:]]


def _format_typed_name(keyword: str, name: str, declaration: Type) -> list[str]:
    opening = f"{keyword} {format_text(name)}: {declaration.kind}".lstrip()
    fragments = [opening]
    if declaration.kind in ("category", "ordered"):
        fragments = _enclose_items(
            opening, [_format_typed_value(value) for value in declaration.values]
        )
    if declaration.low is not None:
        fragments.append(
            f"from {format_value(declaration.low)} to {format_value(declaration.high)}"
        )
    return fragments + format_notation(declaration.notation)


def format_notation(notation: Notation) -> list[str]:
    """One item for each clause, such as `unit "%"`."""
    texts = {"unit": notation.unit, "decimal": notation.decimal}
    clauses = [f"{keyword} {_format_string(text)}" for keyword, text in texts.items() if text]
    if notation.date_order:
        clauses.append(f"written {notation.date_order}")
    if notation.missing:
        clauses.append(f"missing {{{', '.join(map(_format_typed_value, notation.missing))}}}")
    return clauses


def _format_header(ruleset: RuleSet) -> Iterator[str]:
    title = f"ruleset {format_text(ruleset.name)} format {ruleset.format}"
    yield from _wrap_declaration([title], ruleset.comments)
    if ruleset.compiled:
        settings = [
            f"{format_text(key)}: {_format_typed_value(value)}" for key, value in ruleset.compiled
        ]
        yield from _wrap_declaration(_enclose_items("compiled", settings), Comments(), "  ")
    for dropped in ruleset.dropped:
        line = f"dropped {format_text(dropped.column)} because {_format_string(dropped.because)}"
        yield from _wrap_declaration([line], dropped.comments, "  ")


def _format_input(declaration: Input) -> Iterator[str]:
    fragments = _format_typed_name("input", declaration.name, declaration.type)
    fragments += ["fixed"] * declaration.fixed + ["optional"] * declaration.optional
    yield from _wrap_declaration(fragments, declaration.comments)
    yield from _format_terms(declaration.terms)


def _format_definition(definition: Definition) -> Iterator[str]:
    keyword = "output" if definition.is_output else "let"
    line = f"{keyword} {format_text(definition.name)} = {format_expression(definition.expression)}"
    yield from _wrap_declaration([line, *["optional"] * definition.optional], definition.comments)
    yield from _format_terms(definition.terms)


def _format_terms(terms: Iterable[Term]) -> Iterator[str]:
    for term in terms:
        shape = f"{term.shape}({', '.join(map(format_number, term.parameters))})"
        yield from _wrap_declaration(
            [f"term {format_text(term.name)} = {shape}"], term.comments, "  "
        )


def _format_block(block: Block) -> Iterator[str]:
    fragments = _format_typed_name("decide", block.name, block.type)
    for result in block.extra_results:
        fragments[-1] += ","
        fragments += _format_typed_name("", result.name, result.type)
    fragments.append(f"by {block.by}")
    graded = (not c.is_crisp for c in block.conditions.values())
    if block.tnorm != "product" or any(graded):
        fragments.append(f"using {block.tnorm}")
    if block.floor != DEFAULT_FLOOR:
        fragments.append(f"above {format_number(block.floor)}")
    if block.scale != 1:
        fragments.append(f"scale {format_number(block.scale)}")
    if block.offset:
        fragments.append(f"offset {format_number(block.offset)}")
    if block.counted is not None:
        fragments.append(f"counted {_format_string(block.counted)}")
    yield from _wrap_declaration(fragments, block.comments)
    for cost in block.costs:
        line = f"cost {format_value(cost.actual)} as {format_value(cost.decided)}"
        yield from _wrap_declaration([f"{line} {format_number(cost.amount)}"], cost.comments, "  ")
    texts = format_conditions(block)
    default = [block.default] if block.default else []
    is_base = bool(default) and default[0].id == "base"
    for policy in block.policies:
        yield from _format_rule(policy, "policy", texts)
    for rule in (*default, *block.rules) if is_base else (*block.rules, *default):
        yield from _format_rule(rule, "rule", texts)


def _format_rule(rule: Rule, keyword: str, texts: dict[int, str]) -> Iterator[str]:
    fragments = [f"{rule.id} {format_conclusions(rule)}"]
    if rule.conditions:
        first, *others = [texts[id(condition)] for condition in rule.conditions]
        if not others and isinstance(rule.conditions[0].test, Group):
            first = format_expression(rule.conditions[0])
        fragments = [f"{keyword} {format_text(rule.id)}: if {first}"]
        fragments += [*(f"and {other}" for other in others), f"then {format_conclusions(rule)}"]
    yield from _wrap_declaration(fragments, rule.comments, "  ")
    if statistics := format_statistics(rule):
        yield f"    {statistics}"
    reasons = {"because": rule.because, "code": rule.code}
    if annotations := [
        f"{word} {_format_string(text)}" for word, text in reasons.items() if text is not None
    ]:
        yield f"    {' '.join(annotations)}"


def _format_example(example: Example) -> list[str]:
    record = [f"{format_text(name)}: {format_value(value)}" for name, value in example.record]
    gives = ", ".join(f"{format_text(name)} {format_value(value)}" for name, value in example.gives)
    fragments = [
        *_enclose_items(f"example {_format_string(example.title)}:", record),
        f"gives {gives}",
    ]
    return _wrap_declaration(fragments, example.comments)
