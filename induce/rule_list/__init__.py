"""The `list` method: a decision list, distilled from a teacher by simulated annealing."""
