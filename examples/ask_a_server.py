"""Request a decision and its explanation from a running server.

rulewright serve examples/loans.rules
python examples/ask_a_server.py http://127.0.0.1:8000
"""

import json
import sys
from urllib.request import Request, urlopen

record = {
    "age": 41,
    "income": 72000,
    "owns_house": True,
    "opened": "2021-06-01",
    "Credit Rating": "good",
    "purpose": None,
}
body, headers = json.dumps(record).encode(), {"Content-Type": "application/json"}
with urlopen(Request(f"{sys.argv[1]}/explain", body, headers)) as response:
    print(json.load(response)["text"])
