"""Compare two rule files: their rules, and their decisions on a table."""
