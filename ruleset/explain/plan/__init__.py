"""All that an explanation needs of the rule file, prepared once as plain data."""
