"""Resolve a whole file: its header, inputs, terms and examples, and each block in turn."""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import batched
from typing import Any, get_args

from rulewright.core import limits
from rulewright.core.errors import RuleFileError, format_suggestion, quote_value
from rulewright.ruleset.ast import (
    BOOLEAN,
    FORMAT,
    Block,
    Definition,
    Dropped,
    Example,
    Input,
    Kind,
    RuleSet,
    Term,
    TermShape,
    Type,
    Value,
)
from rulewright.ruleset.limit_checks import LimitViolation, find_limit_violations
from rulewright.ruleset.syntax.blocks import BlockResolver
from rulewright.ruleset.syntax.comments import CommentIndex
from rulewright.ruleset.syntax.conditions import ConditionResolver
from rulewright.ruleset.syntax.notation import resolve_notation
from rulewright.ruleset.syntax.parse_tree import SyntaxNode, Token, get_first_token, iterate_tokens
from rulewright.ruleset.syntax.source import SourceText
from rulewright.ruleset.syntax.type_checker import Scope

_PARAMETERS: dict[TermShape, tuple[str, ...]] = {
    "triangle": ("start", "peak", "end"),
    "trapezoid": ("start", "top start", "top end", "end"),
    "sigmoid": ("slope", "centre"),
    "band": ("slope", "start", "end"),
}
_INFINITIES = ("-inf", "inf", "+inf")
_COMMENTED_KINDS = ("dropped", "term", "cost", "rule", "default")


class FileResolver:
    def __init__(self, source: SourceText, tree: SyntaxNode) -> None:
        self.source = source
        _, self.header, *self.nodes = tree
        if (version := self.header[3]) not in map(str, range(1, FORMAT + 1)):
            raise source.create_error(
                version,
                f"there is no format {version}",
                f"write {FORMAT}.",
                code="unsupported-format",
            )
        self.scope = Scope(source, int(version))
        self.conditions = ConditionResolver(self.scope)
        outer = tree[1:]
        inner = [
            c for node in outer for c in node if isinstance(c, tuple) and c[0] in _COMMENTED_KINDS
        ]
        self.comments = CommentIndex(source.text, [node[1] for node in (*outer, *inner)])

    def resolve_ruleset(self) -> RuleSet:
        ruleset = self._build_ruleset()
        for violation in find_limit_violations(ruleset):
            raise self._locate_violation(violation)
        return ruleset

    def _locate_violation(self, violation: LimitViolation) -> RuleFileError:
        """Point at the input, block, rule or number that goes past a limit."""
        named = {
            self.source.parse_name(n[2]): n
            for n in (
                *self._select_nodes("input"),
                *self._select_nodes("block"),
                *self._select_nodes("definition"),
            )
        }
        node = self.header if violation.name is None else named[violation.name]
        rules = (part for part in node if isinstance(part, tuple) and part[0] == "rule")
        node = next(
            (rule for rule in rules if self.source.parse_name(rule[2]) == violation.rule_id), node
        )
        numbers = (token for token in iterate_tokens(node) if token.kind == "NUMBER")
        matches = (
            n for n in numbers if violation.number and abs(float(n)) == abs(violation.number)
        )
        return self.source.create_error(
            next(matches, get_first_token(node)),
            violation.message,
            violation.hint,
            code="limit-exceeded",
        )

    def _build_ruleset(self) -> RuleSet:
        _, keyword, name, version, compiled, *dropped = self.header
        inputs = tuple(map(self._resolve_input, self._select_nodes("input")))
        blocks, definitions = self._resolve_steps()
        if not blocks:
            hint = "add a block such as `decide approved: category {yes, no} by first`."
            raise self.source.create_error(
                keyword, "the file decides nothing", hint, code="invalid-value"
            )
        settings = compiled[2:] if compiled else ()
        outputs = [result.name for block in blocks for result in block.results]
        outputs += [definition.name for definition in definitions if definition.is_output]
        names = {declaration.name for declaration in inputs}, set(outputs)
        return RuleSet(
            self.source.parse_name(name),
            inputs,
            blocks,
            examples=tuple(
                self._resolve_example(node, *names) for node in self._select_nodes("example")
            ),
            compiled=tuple(
                (self.source.parse_name(k), self.source.parse_value(v)) for _, k, v in settings
            ),
            dropped=tuple(
                Dropped(
                    self.source.parse_name(column),
                    self.source.parse_name(reason),
                    self.comments.get_comments(word),
                )
                for _, word, column, reason in dropped
            ),
            comments=self.comments.get_comments(keyword),
            closing_comments=tuple(self.comments.closing),
            format=int(version),
            definitions=definitions,
        )

    def _select_nodes(self, kind: str) -> list[SyntaxNode]:
        return [node for node in self.nodes if node[0] == kind]

    def _parse_new_name(self, token: Token) -> str:
        name = self.source.parse_name(token)
        if name in self.scope.types or name in self.scope.pending:
            raise self.source.create_error(
                token, f"{quote_value(name)} is declared twice", code="duplicate-declaration"
            )
        return name

    def _resolve_input(self, node: SyntaxNode) -> Input:
        _, keyword, name, type_node, *rest = node
        flags = [part for part in rest if isinstance(part, Token)]
        for flag in (flag for flag in flags if flag == "optional"):
            self.scope.require_format_2(flag, "`optional`")
        input_type = self._resolve_type(type_node, get_args(Kind), "a type", takes_range=True)
        terms = self._resolve_terms(input_type, rest[len(flags) :])
        self.scope.declare(name := self._parse_new_name(name), input_type, terms)
        comments = self.comments.get_comments(keyword)
        return Input(name, input_type, "fixed" in flags, terms, comments, "optional" in flags)

    def _resolve_terms(self, value_type: Type, nodes: Iterable[SyntaxNode]) -> tuple[Term, ...]:
        terms: dict[str, Term] = {}
        for _, word, label, *shape in nodes:
            if value_type.kind not in ("number", "integer"):
                raise self.scope.create_error(word, "only a number or integer input can have terms")
            if (term := self._resolve_term(word, label, *shape)).name in terms:
                message = f"the term {quote_value(term.name)} is declared twice"
                raise self.scope.create_error(label, message, code="duplicate-declaration")
            terms[term.name] = term
        return tuple(terms.values())

    def _resolve_type(
        self, node: SyntaxNode, kinds: tuple[Kind, ...], description: str, takes_range: bool = False
    ) -> Type:
        _, word, value_set, *clauses = node
        kind = self.source.parse_choice(word, kinds, description)
        if (kind in ("category", "ordered")) != (value_set is not None):
            requirement = (
                "takes no list of values" if value_set else "needs its values, like {low, high}"
            )
            raise self.scope.create_error(word, f"`{kind}` {requirement}")
        if kind in ("text", "time", "datetime"):
            self.scope.require_format_2(word, f"`{kind}`")
        if clauses:
            self.scope.require_format_2(clauses[0][1], f"`{clauses[0][1]}`")
        notation = resolve_notation(self.source, kind, [c for c in clauses if c[1] != "from"])
        values = (
            self._resolve_values(value_set) if value_set else BOOLEAN.values * (kind == "boolean")
        )
        value_type = Type(kind, values, notation)
        for _, keyword, *ends in (clause for clause in clauses if clause[1] == "from"):
            if not takes_range or values or kind == "text" or value_type.low is not None:
                message = "`from` applies once, to an input that is a number, date or time"
                raise self.scope.create_error(keyword, message, code="misplaced-clause")
            bounds: list[Any] = [self.scope.resolve_constant(value_type, end, "") for end in ends]
            low, high = bounds
            if low > high:
                message = "a range runs from low to high"
                raise self.scope.create_error(keyword, message, "swap its ends.", "invalid-value")
            value_type = replace(value_type, low=low, high=high)
        return value_type

    def _resolve_values(self, node: SyntaxNode) -> tuple[Value, ...]:
        families: dict[Value, type] = {}
        for token in node[1:]:
            value = self.source.parse_value(token)
            family = float if type(value) is int else type(value)
            hint = "put them all in quotes to make them text."
            if token.kind in ("TIME", "DATETIME"):
                raise self.scope.create_error(token, "a category cannot list times", hint)
            if family is not next(iter(families.values()), family):
                raise self.scope.create_error(
                    token, "a category's values must be of one type", hint
                )
            if value in families:
                raise self.scope.create_error(
                    token, f"{quote_value(value)} is listed twice", code="duplicate-declaration"
                )
            families[value] = family
        return tuple(families)

    def _resolve_term(self, keyword: Token, label: Token, word: Token, *tokens: Token) -> Term:
        shape = self.source.parse_choice(word, tuple(_PARAMETERS), "a shape")
        usage = f"write {shape}({', '.join(_PARAMETERS[shape])})."
        if len(tokens) != len(_PARAMETERS[shape]):
            raise self.source.create_error(
                word,
                f"a {shape} has {len(_PARAMETERS[shape])} numbers",
                usage,
                code="invalid-value",
            )
        is_smooth = shape in ("sigmoid", "band")
        numbers = tuple(
            float(token)
            if not is_smooth and token in _INFINITIES
            else self.source.parse_number(token)
            for token in tokens
        )
        positions = numbers[1:] if is_smooth else numbers
        if list(positions) != sorted(positions):
            raise self.source.create_error(
                word, f"the points of a {shape} must not go down", usage, code="invalid-value"
            )
        if is_smooth and (numbers[0] == 0 or (shape == "band" and numbers[0] < 0)):
            requirement = "be positive" if shape == "band" else "not be 0"
            raise self.source.create_error(
                tokens[0], f"the slope must {requirement}", code="invalid-value"
            )
        if not is_smooth and (numbers[1] == math.inf or numbers[-2] == -math.inf):
            raise self.source.create_error(
                word, f"this {shape} never reaches its top", usage, code="invalid-value"
            )
        return Term(
            self.source.parse_name(label), shape, numbers, self.comments.get_comments(keyword)
        )

    def _resolve_steps(self) -> tuple[tuple[Block, ...], tuple[Definition, ...]]:
        """The blocks and definitions. All are declared first, to detect a forward reference."""
        nodes = [node for node in self.nodes if node[0] in ("block", "definition")]
        for node in self._select_nodes("definition")[limits.MAX_DEFINITIONS :]:
            message = f"the file has more than the limit of {limits.MAX_DEFINITIONS} definitions"
            raise self.scope.create_error(node, message, code="limit-exceeded")
        for node in nodes:
            if node[0] == "block":
                self._declare_results(node)
            else:
                self.scope.pending.add(self._parse_new_name(node[2]))
        blocks: list[Block] = []
        definitions, rule_ids = [], set[str]()
        for node in nodes:
            if node[0] == "definition":
                definitions.append(self._resolve_definition(node, len(blocks)))
                continue
            blocks.append(
                BlockResolver(self.conditions, self.comments, rule_ids, node).resolve_block()
            )
            for result in blocks[-1].results:
                self.scope.blocks[result.name] = blocks[-1]
                self.scope.pending.remove(result.name)
        return tuple(blocks), tuple(definitions)

    def _declare_results(self, node: SyntaxNode) -> None:
        _, _, first_name, first_type, (_, *extras), *_ = node
        if extras:
            self.scope.require_format_2(extras[0], "a second result")
        for token in extras[2 * limits.MAX_RESULTS - 2 :]:
            message = f"the block has more than the limit of {limits.MAX_RESULTS} results"
            raise self.scope.create_error(token, message, code="limit-exceeded")
        kinds: tuple[Kind, ...] = ("category", "ordered", "boolean", "number")
        for token, type_node in batched([first_name, first_type, *extras], 2, strict=True):
            name = self._parse_new_name(token)
            self.scope.declare(name, self._resolve_type(type_node, kinds, "a type of result"))
            self.scope.pending.add(name)
            kinds = get_args(Kind)

    def _resolve_definition(self, node: SyntaxNode, position: int) -> Definition:
        _, keyword, token, logic, optional, *term_nodes = node
        self.scope.require_format_2(keyword, f"`{keyword}`")
        self.conditions.start_declaration()
        expression, inferred = self.conditions.expressions.resolve(logic)
        value_type = Type(inferred.kind, inferred.values)
        terms = self._resolve_terms(value_type, term_nodes)
        self.scope.declare(name := self.source.parse_name(token), value_type, terms)
        self.scope.pending.remove(name)
        comments = self.comments.get_comments(keyword)
        return Definition(
            name,
            expression,
            value_type,
            keyword == "output",
            position,
            bool(optional),
            terms,
            comments,
        )

    def _resolve_example(self, node: SyntaxNode, inputs: set[str], blocks: set[str]) -> Example:
        _, keyword, title, record, *gives = node
        return Example(
            self.source.parse_name(title),
            self._resolve_assignments(record[2:], inputs, "input"),
            self._resolve_assignments(gives, blocks, "block"),
            self.comments.get_comments(keyword),
        )

    def _resolve_assignments(
        self, pairs: Iterable[SyntaxNode], names: set[str], description: str
    ) -> tuple[tuple[str, Any], ...]:
        values: dict[str, Any] = {}
        for _, key, token in pairs:
            if (name := self.source.parse_name(key)) not in names:
                hint = format_suggestion(name, sorted(names), f"The {description}s are")
                raise self.source.create_error(
                    key, f"there is no {description} {quote_value(name)}", hint, code="unknown-name"
                )
            if name in values:
                raise self.source.create_error(
                    key, f"{quote_value(name)} is given twice", code="duplicate-declaration"
                )
            values[name] = self._resolve_example_value(name, token)
        return tuple(values.items())

    def _resolve_example_value(self, name: str, node: Token | SyntaxNode) -> object:
        if isinstance(node, Token) and node.type == "MISSING":
            return None
        is_collection = self.scope.is_collection(name)
        if isinstance(node, Token):
            value = self.scope.resolve_value(name, node)
            return (value,) if is_collection else value
        if not is_collection:
            raise self.scope.create_error(node[-1], f"{quote_value(name)} has a single value")
        return tuple(
            self.scope.resolve_value(name, token) for token in node[1:] if node[0] == "set"
        )
