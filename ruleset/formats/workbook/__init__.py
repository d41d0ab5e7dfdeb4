"""Decision tables in spreadsheets. Cells become rule text, which the parser then checks."""
