"""Resolve one `decide` block: its settings, costs, policies and rules."""

from typing import Any, cast, get_args

from rulewright.core.errors import quote_value
from rulewright.ruleset.ast import (
    Block,
    Call,
    Condition,
    Cost,
    Expression,
    HitPolicyName,
    IsTerm,
    Name,
    Result,
    Rule,
    TNorm,
    Value,
    ValueWeights,
)
from rulewright.ruleset.ir.hit_policies import HIT_POLICIES
from rulewright.ruleset.syntax.comments import CommentIndex
from rulewright.ruleset.syntax.conditions import ConditionResolver
from rulewright.ruleset.syntax.parse_tree import SyntaxNode, Token


class BlockResolver:
    def __init__(
        self,
        conditions: ConditionResolver,
        comments: CommentIndex,
        rule_ids: set[str],
        node: SyntaxNode,
    ) -> None:
        self.conditions, self.comments, self.rule_ids = conditions, comments, rule_ids
        self.scope, self.source = conditions.scope, conditions.source
        _, self.keyword, name, _, results, policy_token, on_conclusions, *self.items = node
        names = map(self.source.parse_name, (name, *results[1::2]))
        self.results = [Result(name, self.scope.types[name]) for name in names]
        self.name, self.type = self.results[0].name, self.results[0].type
        self.by = self._resolve_hit_policy(policy_token, on_conclusions)
        self.hit_policy = HIT_POLICIES[self.by]
        if self.hit_policy.is_exclusive or self.hit_policy.is_collecting:
            self.scope.require_format_2(policy_token, f"`by {self.by}`")
        if (
            self.results[1:]
            and self.hit_policy.is_aggregating
            and not self.hit_policy.is_collecting
        ):
            message = f"a block decided `by {self.by}` has one result"
            raise self.scope.create_error(
                results, message, "give each result a block.", "misplaced-clause"
            )

    def resolve_block(self) -> Block:
        rules: dict[str, list[Rule]] = {"rule": [], "policy": []}
        costs: dict[tuple[Value, Value], Cost] = {}
        fields: dict[str, Any] = {}
        settings = dict(
            self._resolve_setting(*item[1:]) for item in self.items if item[1] == "using"
        )
        self.conditions.start_declaration(cast(TNorm, settings.get("tnorm", "product")))
        for kind, keyword, *rest in self.items:
            if self.hit_policy.is_collecting and keyword in ("policy", "otherwise", "base", "cost"):
                hint = "test `count(...) is 0` in a later block."
                raise self.scope.create_error(
                    keyword,
                    f"a block decided `by collect` has no `{keyword}`",
                    hint,
                    "misplaced-clause",
                )
            match kind:
                case "rule":
                    rules[keyword].append(self._resolve_rule(keyword, *rest))
                case "cost":
                    cost = self._resolve_cost(keyword, *rest)
                    self._set_once(costs, (cost.actual, cost.decided), cost, keyword)
                case "default":
                    self._set_once(
                        fields, "default", self._resolve_default(keyword, *rest), keyword
                    )
                case _:
                    self._set_once(fields, *self._resolve_setting(keyword, *rest), keyword)
        return Block(
            self.name,
            self.type,
            self.by,
            rules=tuple(rules["rule"]),
            policies=tuple(rules["policy"]),
            costs=tuple(costs.values()),
            comments=self.comments.get_comments(self.keyword),
            extra_results=tuple(self.results[1:]),
            **fields,
        )

    def _set_once(self, fields: dict[Any, Any], key: object, value: object, token: Token) -> None:
        if key in fields:
            raise self.source.create_error(
                token, f"this `{token}` is given twice", code="duplicate-declaration"
            )
        fields[key] = value

    def _require(self, allowed: bool, keyword: Token, scope_text: str) -> None:
        if not allowed:
            raise self.source.create_error(
                keyword, f"`{keyword}` applies only {scope_text}", code="misplaced-clause"
            )

    def _resolve_hit_policy(
        self, policy_token: Token, on_conclusions: Token | None
    ) -> HitPolicyName:
        policy_names: tuple[HitPolicyName, ...] = get_args(HitPolicyName)
        by = self.source.parse_choice(policy_token, policy_names, "a way to combine rules")
        if on_conclusions is None:
            return by
        self._require(
            by == "vote" and self.type.is_discrete, on_conclusions, "to a vote on classes"
        )
        return "vote on conclusions"

    def _resolve_setting(self, keyword: Token, token: Token) -> tuple[str, object]:
        match keyword:
            case "using":
                return "tnorm", self.source.parse_choice(token, get_args(TNorm), "a t-norm")
            case "above":
                if (floor := self.source.parse_number(token, 0, 1)) == 1:
                    raise self.source.create_error(
                        token, "no degree is above 1, so nothing could fire", code="invalid-value"
                    )
                return "floor", floor
            case "scale":
                is_class_score = self.hit_policy.is_additive and self.type.is_discrete
                self._require(is_class_score, keyword, "to classes decided `by score`")
                return "scale", self.source.parse_number(token, 1e-9)
            case "offset":
                self.scope.require_format_2(keyword, "`offset`")
                is_binary_score = self.hit_policy.is_additive and len(self.type.values) == 2
                self._require(is_binary_score, keyword, "to two classes decided `by score`")
                return "offset", self.source.parse_number(token, -1e100, 1e100)
            case _:
                return "counted", self.source.parse_name(token)

    def _resolve_cost(self, keyword: Token, actual: Token, decided: Token, amount: Token) -> Cost:
        self._require(self.type.is_discrete, keyword, "to classes, not numbers")
        actual_class, decided_class = (
            self.scope.resolve_value(self.name, token) for token in (actual, decided)
        )
        return Cost(
            actual_class,
            decided_class,
            self.source.parse_number(amount, 0),
            self.comments.get_comments(keyword),
        )

    def _resolve_rule(self, keyword: Token, label: Token, logic: SyntaxNode, *rest: Any) -> Rule:
        rule_id = self.source.parse_name(label)
        if rule_id in ("otherwise", "base"):
            raise self.source.create_error(
                label,
                f"the id {quote_value(rule_id)} belongs to a block's default",
                code="duplicate-declaration",
            )
        if rule_id in self.rule_ids:
            raise self.source.create_error(
                label,
                f"the rule id {quote_value(rule_id)} is already in use",
                code="duplicate-declaration",
            )
        self.rule_ids.add(rule_id)
        conditions = self.conditions.resolve_logic(logic)
        for index, condition in enumerate(conditions):
            if not condition.is_crisp:
                self._check_graded(keyword, logic[min(index + 1, len(logic) - 1)], condition)
        return self._build_rule(keyword, rule_id, conditions, *rest)

    def _resolve_default(self, keyword: Token, *rest: Any) -> Rule:
        if (keyword == "base") != (self.hit_policy.is_additive):
            expected = "base" if self.hit_policy.is_additive else "otherwise"
            message = f"a block decided `by {self.by}` has no `{keyword}`"
            raise self.source.create_error(
                keyword, message, f"write `{expected}`.", code="misplaced-clause"
            )
        return self._build_rule(keyword, str(keyword), (), *rest)

    def _check_graded(self, keyword: Token, node: SyntaxNode, condition: Condition) -> None:
        policy = self.hit_policy
        if keyword == "policy" or policy.is_exclusive or policy.is_collecting:
            subject = "a policy" if keyword == "policy" else f"a rule decided `by {self.by}`"
            hint = "use a threshold, and a plain `or missing`."
            raise self.scope.create_error(
                node, f"{subject} must be crisp", hint, "misplaced-clause"
            )
        tests = (test for leaf in condition.leaves for test in leaf.tests)
        if policy.is_ordered and any(isinstance(test, IsTerm) for test in tests):
            message = "a fuzzy term cannot be used in a block decided `by first`"
            raise self.scope.create_error(
                node, message, "decide `by best` or `by vote`.", "misplaced-clause"
            )

    def _build_rule(
        self, keyword: Token, rule_id: str, conditions: tuple[Condition, ...], *parts: Any
    ) -> Rule:
        fields: dict[str, Any] = {}
        outcomes = []
        for part in parts:
            if part[0] != "annotation":
                outcomes.append(part)
                continue
            _, word, token, *counts = part
            self._set_once(fields, str(word), self._resolve_annotation(word, token, keyword), word)
            if counts:
                fields["counts"] = self.scope.resolve_weights(self.name, counts[0], low=0)
        if len(outcomes) != len(self.results):
            names = ", ".join(result.name for result in self.results)
            message = f"expected a value for each of {names}, got {len(outcomes)}"
            raise self.scope.create_error(outcomes[-1], message, "separate the values by commas.")
        as_points = self.hit_policy.is_additive and keyword != "policy" and self.type.is_discrete
        then = self._resolve_label(outcomes[0], as_points)
        if len(outcomes) > 1:
            pairs = zip(self.results[1:], outcomes[1:], strict=True)
            fields["extra_values"] = tuple(self._resolve_result(*pair) for pair in pairs)
        return Rule(
            rule_id, conditions, then, comments=self.comments.get_comments(keyword), **fields
        )

    def _resolve_label(
        self, outcome: Token | SyntaxNode, as_points: bool
    ) -> Value | ValueWeights | Name | Call:
        is_mapping = outcome[0] == "mapping"
        if as_points and not is_mapping:
            hint = f"write it like {{{outcome if isinstance(outcome, Token) else 'yes'}: 10}}."
            raise self.scope.create_error(outcome, "a scored rule gives points to classes", hint)
        if is_mapping:
            if not as_points:
                message = "only the rules that score classes give points"
                raise self.scope.create_error(outcome, message, "name one result.")
            return self.scope.resolve_weights(self.name, cast(SyntaxNode, outcome))
        if isinstance(outcome, Token) and (
            self.type.is_discrete
            or outcome.kind == "NUMBER"
            or outcome.type == "MISSING"
            or self.scope.format_version == 1
        ):
            return self.scope.resolve_value(self.name, outcome)
        if self.type.is_discrete:
            hint = "give each class a rule of its own."
            raise self.scope.create_error(
                outcome, f"{quote_value(self.name)} needs one of its classes here", hint
            )
        return cast(Value | Name | Call, self._resolve_result(self.results[0], outcome))

    def _resolve_result(self, result: Result, node: Token | SyntaxNode) -> Expression | None:
        if isinstance(node, Token) and node.type == "MISSING":
            return None
        value = self.conditions.expressions.resolve_as(node, result.type, quote_value(result.name))
        if self.hit_policy.is_collecting and isinstance(value, Name | Call | Condition):
            hint = "to add amounts up, decide `by score`."
            raise self.scope.create_error(
                node, "a block decided `by collect` gives only constants", hint
            )
        return value

    def _resolve_annotation(self, word: Token, token: Token, keyword: Token) -> float | str:
        match word:
            case "because" | "code":
                return self.source.parse_name(token)
            case "confidence":
                concludes = not self.hit_policy.is_additive or keyword == "policy"
                self._require(concludes, word, "to a conclusion, not to points")
                return self.source.parse_number(token, 0, 1)
            case "weight":
                self._require(
                    self.hit_policy.is_vote and keyword == "rule", word, "to voting rules"
                )
                return self.source.parse_number(token, 0)
            case "spread":
                self._require(not self.type.is_discrete, word, "to numbers, not classes")
        return self.source.parse_number(token, 0)
