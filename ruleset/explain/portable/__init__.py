"""The part of an explanation that depends on the record. It reads only plans and slot values.

This code, and all that it calls, is in the subset of Python that `backends/transpiler.py` defines.
"""

IN_RUNTIME = True  # The linker omits the class members under `if IN_RUNTIME:` from an export.
