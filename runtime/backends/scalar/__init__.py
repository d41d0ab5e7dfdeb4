"""The scalar backend: generated Python functions. It needs only the standard library."""
