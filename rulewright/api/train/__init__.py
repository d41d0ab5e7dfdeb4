"""Train a rule set from a table and options."""
