"""Learned derived values: sums, differences and ratios of columns, and days between dates."""
