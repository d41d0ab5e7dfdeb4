"""Convert a dataset to the input of every learner: binned columns and a weighted target."""
