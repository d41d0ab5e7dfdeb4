"""The names in scope with their types, and constants checked against those types."""

from rulewright.core.errors import RuleFileError, format_suggestion, quote_value
from rulewright.ruleset.ast import Block, Term, Type, Value, ValueWeights
from rulewright.ruleset.syntax.parse_tree import SyntaxNode, Token, get_first_token
from rulewright.ruleset.syntax.printer import format_text
from rulewright.ruleset.syntax.source import SourceText


class Scope:
    def __init__(self, source: SourceText, format_version: int) -> None:
        self.source, self.format_version = source, format_version
        self.types: dict[str, Type] = {}
        self.terms: dict[str, list[str]] = {}
        self.pending: set[str] = set()  # Results and definitions from the present one on.
        self.blocks: dict[str, Block] = {}  # By the name of each result, once resolved.
        self._values: dict[int, tuple[Type, dict[Value, Value]]] = {}

    def declare(self, name: str, value_type: Type, terms: tuple[Term, ...] = ()) -> None:
        self.types[name], self.terms[name] = value_type, [term.name for term in terms]

    def create_error(
        self, node: Token | SyntaxNode, message: str, hint: str = "", code: str = "type-mismatch"
    ) -> RuleFileError:
        token = node if isinstance(node, Token) else get_first_token(node)
        return self.source.create_error(token, message, hint, code=code)

    def require_format_2(self, node: Token | SyntaxNode, construct: str) -> None:
        if self.format_version == 1:
            hint = (
                "write `format 2` in the header, and `optional` after each input that may be blank."
            )
            raise self.create_error(
                node, f"{construct} requires format 2", hint, "unsupported-format"
            )

    def is_name(self, node: Token | SyntaxNode) -> bool:
        """Whether an atom names something. A bare number, date or boolean never does."""
        if not isinstance(node, Token) or node.kind not in ("WORD", "STRING"):
            return False
        name = self.source.parse_name(node)
        return node not in ("true", "false") and (name in self.types or name in self.pending)

    def is_quoted_word(self, node: Token | SyntaxNode) -> bool:
        """Whether it is a string that would need no quotes if it were meant as a name."""
        if not isinstance(node, Token) or node.kind != "STRING":
            return False
        return format_text(text := self.source.parse_name(node)) == text

    def is_collection(self, name: str) -> bool:
        return name in self.blocks and self.blocks[name].by == "collect"

    def resolve_name(self, token: Token, takes_collection: bool = False) -> str:
        name = self.source.parse_name(token)
        if name in self.pending:
            hint = "a block or definition may use only those above it, so that there is no cycle."
            raise self.create_error(
                token,
                f"{quote_value(name)} is not decided yet at this point",
                hint,
                "forward-reference",
            )
        if name not in self.types:
            hint = format_suggestion(name, self.types, "The file declares")
            if any(part in self.types for part in name.split("-")):
                hint = "to subtract, put spaces around the minus sign."
            raise self.create_error(
                token, f"there is no input or block {quote_value(name)}", hint, "unknown-name"
            )
        if not takes_collection and self.is_collection(name):
            hint = f"test it with `count({token})` or `{token} contains ...`."
            raise self.create_error(token, f"{quote_value(name)} is a list of conclusions", hint)
        return name

    def find_value(self, value_type: Type, token: Token) -> Value | None:
        """The listed value that an atom spells, if any."""
        if id(value_type) not in self._values:  # Hashing a type would visit all its values.
            self._values[id(value_type)] = value_type, {value: value for value in value_type.values}
        literal = self.source.parse_value(token)
        value = self._values[id(value_type)][1].get(literal)
        return value if isinstance(value, bool) == isinstance(literal, bool) else None

    def resolve_constant(self, value_type: Type, token: Token, subject: str) -> Value:
        """The atom as a value of the type. `subject` names what has that type."""
        match value_type.kind:
            case "number" | "integer":
                return self.source.parse_number(token)
            case "date":
                return self.source.parse_date(token)
            case "time" | "datetime":
                return self.source.parse_time(token, value_type.kind)
            case "text":
                if not (text := self.source.parse_name(token)).strip():
                    raise self.create_error(
                        token, "blank text is a missing value", "write `is missing`."
                    )
                return text
        if (value := self.find_value(value_type, token)) is not None:
            return value
        text = self.source.parse_name(token)
        choices = [str(v).lower() if isinstance(v, bool) else v for v in value_type.values]
        hint = format_suggestion(self.source.parse_value(token), choices, "Its values are")
        if text in map(str, choices):
            hint = f"write it {'without' if token.kind == 'STRING' else 'with'} quotes."
        raise self.create_error(
            token, f"{quote_value(subject)} has no value {quote_value(text)}", hint, "unknown-name"
        )

    def resolve_value(self, name: str, token: Token) -> Value:
        return self.resolve_constant(self.types[name], token, name)

    def resolve_weights(
        self, name: str, mapping: SyntaxNode, low: float = float("-inf")
    ) -> ValueWeights:
        """A `{value: number}` mapping over the values of `name`."""
        _, brace, *pairs = mapping
        if not self.types[name].is_discrete:
            raise self.create_error(
                brace, f"{quote_value(name)} has no listed values to put in braces"
            )
        weights: dict[Value, float] = {}
        for _, key, weight in pairs:
            if (value := self.resolve_value(name, key)) in weights:
                raise self.create_error(
                    key, f"{quote_value(value)} is listed twice", code="duplicate-declaration"
                )
            weights[value] = self.source.parse_number(weight, low)
        return tuple(weights.items())
