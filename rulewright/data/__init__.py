"""Table I/O, type inference, and the typed dataset that learners take."""
