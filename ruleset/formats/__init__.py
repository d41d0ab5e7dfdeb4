"""Serialize and deserialize the AST as JSON and YAML."""
