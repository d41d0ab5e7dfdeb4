"""Rule induction: from typed columns to a rule set. The entry point is in `pipeline`."""
