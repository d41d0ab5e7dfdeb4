"""Static analysis of a rule file over its whole input space, by interval branch and bound.

`domains` partitions each variable into intervals, `input_space` encodes rules as boxes,
`propagators` and `block_propagators` bound derived variables, and `solver` finds a record in a box
or refutes the box.
`diagnostics` builds the static checks on these; the runtime builds `why_not` and `ask` on them.
"""
