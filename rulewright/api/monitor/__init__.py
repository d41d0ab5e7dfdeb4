"""Monitor a rule file on unlabeled rows; see docs/monitoring.md."""
