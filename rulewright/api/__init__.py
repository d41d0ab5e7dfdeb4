"""The operations that the package exports: train, evaluate, edit and report."""
