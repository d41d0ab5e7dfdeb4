"""Export the loan rules as a query, and keep it as a view in SQLite."""

import sqlite3
from pathlib import Path

import rulewright

engine = rulewright.load(Path(__file__).parents[1] / "loans.rules")
query = rulewright.export(engine, "sql", dialect="sqlite", table="applicants", carry=["id"])

database = sqlite3.connect(":memory:")
database.executescript(f"""
    CREATE TABLE applicants (id, age, income, owns_house, opened, "Credit Rating", purpose);
    INSERT INTO applicants VALUES (1, 41, 72000, TRUE, '2021-06-30', 'good', 'car');
    CREATE VIEW decisions AS {query};
""")
print(*database.execute("SELECT label, confidence, rules FROM decisions WHERE id = 1").fetchone())
database.close()
