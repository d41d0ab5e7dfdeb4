"""The base layer: errors, limits, value parsing and atomic writes."""
