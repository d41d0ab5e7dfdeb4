"""The array backend: decide many records at once with NumPy. Imported on first use."""
