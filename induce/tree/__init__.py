"""Decision tree induction: one node type and one grower, which each learner configures."""
