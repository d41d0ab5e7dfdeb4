"""Lower the `reason_N` columns of `decide_batch` to IR assignments, for SQL and PMML."""
