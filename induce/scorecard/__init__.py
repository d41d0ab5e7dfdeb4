"""The `scorecard` method: an additive rule ensemble, distilled by forward selection."""
