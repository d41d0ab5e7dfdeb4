"""The intermediate representation (IR) that every backend, explanation and check works from.

A `Program` is a single-assignment list of statements. `lowering` translates conditions into `nodes`
of `operators`, and `hit_policies` combines the rules of a block through `aggregations`. `passes`
expands a program for the backends that print text. No node holds text from the rule file as code.
"""
