"""Statistical feature selection for `reduce="auto"`."""
