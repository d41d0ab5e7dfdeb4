"""Text to AST and back: the lexer, the grammar, the type checker and the printer."""
