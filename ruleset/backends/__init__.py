"""Code generators from the IR to Python, JavaScript, SQL and PMML."""
