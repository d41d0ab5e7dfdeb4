"""The reasons of `explain`, vectorized over the rows of a batch."""
