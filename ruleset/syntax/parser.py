"""Text to AST: the grammar builds a parse tree, and then names and values are resolved."""

from rulewright.ruleset.ast import RuleSet
from rulewright.ruleset.syntax.source import SourceText


def parse(text: str, file: str = "<rules>") -> RuleSet:
    """Read and validate a rule file's text. `file` names it in error messages."""
    # Here, since compiling a table parses nothing, and Lark is slow to import.
    from rulewright.ruleset.syntax.declarations import FileResolver
    from rulewright.ruleset.syntax.lalr import parse_syntax_tree

    source = SourceText(text, file)
    return FileResolver(source, parse_syntax_tree(source)).resolve_ruleset()
