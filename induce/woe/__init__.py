"""The conventional points scorecard: optimal bins, weight of evidence and logistic regression."""
