"""Size limits of a rule file, enforced by the parser and by `limit_checks`."""

MAX_FILE_CHARACTERS = 20_000_000
MAX_FILE_BYTES = 50_000_000  # Of a workbook or a DMN file.
MAX_WORKBOOK_BYTES = 200_000_000  # Decompressed.
MAX_WORKBOOK_CELLS = 3_000_000  # From A1 to the last filled cell, over all sheets.
MAX_PLAIN_TABLE_CELLS = 500_000  # Filled cells of tables whose types are inferred.
MAX_TOKENS = 3_000_000
MAX_INPUTS = 10_000
MAX_BLOCKS = 100
MAX_CATEGORY_VALUES = 50_000
MAX_CLASSES = 2_000
MAX_CONDITIONS_PER_RULE = 500
MAX_SUMMANDS = 500
MAX_FALLBACKS = 20
MAX_EXPRESSION_DEPTH = 64
MAX_EXPRESSION_SIZE = 1_000
MAX_TEXT_PIECES = 1_000  # Joined by `+`, directly or through names.
MAX_DEFINITIONS = 500
MAX_RESULTS = 100
# Total entries of the lookup tables that rules lower to: one per class or category value.
MAX_TABLE_ENTRIES = 5_000_000
# Bounds the operands of products and sums, so that no result overflows.
MAX_MAGNITUDE = 1e100
