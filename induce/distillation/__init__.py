"""Model distillation for `list` and `scorecard`: candidate rules, a teacher and synthetic rows."""
