"""A rule file and a table for the workbench's tests, and a client that calls its endpoints."""

import json

import numpy as np
import pandas as pd

from rulewright.workbench.endpoints import ENDPOINTS
from rulewright.workbench.payload import Payload
from rulewright.workbench.session import Session

RULES = """# Who gets a loan?
ruleset loans format 2

input income: number optional
  term low = sigmoid(-0.5, 30)
input debt: integer optional
input home: category {own, rent, family} optional

decide approved: category {no, yes} by first
  # Agreed with the board.
  rule R1: if income < 30 then no  # In thousands.
  rule R2: if debt >= 70 and home is rent then no
  otherwise yes
"""


def generate_table(row_count=300):
    """`approved` is exactly: income of at least 40, and not (debt over 50 and region north)."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "income": rng.integers(10, 100, row_count).astype(float),
            "debt": rng.integers(0, 100, row_count),
            "home": rng.choice(["own", "rent", "family"], row_count),
            "region": rng.choice(["north", "south"], row_count),
        }
    )
    is_refused = (table.income < 40) | ((table.debt > 50) & (table.region == "north"))
    return table.assign(approved=np.where(is_refused, "no", "yes"))


class WorkbenchClient:
    def __init__(self, path, data=None):
        self.path, self.session = path, Session(path, data)

    def call(self, endpoint, **fields):
        payload = Payload({"revision": self.session.revision, **fields})
        return json.loads(json.dumps(ENDPOINTS[endpoint](self.session, payload), allow_nan=False))

    def edit(self, operation, rule=None, block="approved", **fields):
        return self.call("edit", operation=operation, block=block, rule=rule, **fields)

    def set_income_limit(self, limit):
        return self.edit("set_condition", "R1", index=0, change={"side": "high", "text": limit})
