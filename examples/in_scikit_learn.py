"""Choose a rule file by grid search: python examples/in_scikit_learn.py"""

from pathlib import Path

import pandas as pd
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from rulewright import RoughSetSelector, RuleClassifier

X = pd.read_csv(Path(__file__).with_name("applications.csv"), keep_default_na=False)
X = X[X.approved != ""]
y = X.pop("approved")

pipeline = make_pipeline(RoughSetSelector(), RuleClassifier(method="cart"))
search = GridSearchCV(pipeline, {"ruleclassifier__max_rules": [2, 6]}, cv=3).fit(X, y)

print(f"# {search.best_score_:.1%} cross-validated accuracy")
print(search.best_estimator_[-1].engine_.text)
