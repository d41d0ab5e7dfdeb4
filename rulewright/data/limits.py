"""Size limits for tables, checked early to bound time and memory."""

from rulewright.core import limits

MAX_COLUMNS = limits.MAX_INPUTS
MAX_CATEGORY_VALUES = limits.MAX_CATEGORY_VALUES
MAX_CLASSES = 1_000
MAX_ROW_BYTES = 2 << 20  # Also the chunk size for streaming a text file.
MAX_MAGNITUDE = limits.MAX_MAGNITUDE  # Of a target or a weight, whose squares are summed.
