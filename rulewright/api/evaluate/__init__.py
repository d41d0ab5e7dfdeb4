"""Evaluate a rule file on labeled data."""
