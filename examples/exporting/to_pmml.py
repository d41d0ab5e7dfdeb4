"""Export the loan rules as PMML, and score it with JPMML. Needs Java and jpmml-evaluator."""

from pathlib import Path

from jpmml_evaluator import make_evaluator

import rulewright

engine = rulewright.load(Path(__file__).parents[1] / "loans.rules")
record = {
    "age": 41,
    "income": 72000,
    "owns_house": True,
    "opened": "2021-06-30",
    "Credit Rating": "good",
    "purpose": "car",
}

result = make_evaluator(rulewright.export(engine, "pmml").encode()).evaluate(record)
print(result["approved"], result["confidence"], result["rules"])
