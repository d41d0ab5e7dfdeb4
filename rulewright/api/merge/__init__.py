"""Merge newly learned rules into an existing rule file."""
