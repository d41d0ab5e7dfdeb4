"""A self-contained HTML report on a rule file."""
