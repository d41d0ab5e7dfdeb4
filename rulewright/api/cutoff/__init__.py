"""Choose cut-offs for a two-class block, and write them into the file as a further block."""
