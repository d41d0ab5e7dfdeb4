"""Fuzzy rule induction: partition each column into terms, learn rules, then tune both."""
