"""One module per command. Each imports pandas and the learners lazily, for a fast start."""
