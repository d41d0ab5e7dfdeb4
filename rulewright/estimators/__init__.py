"""scikit-learn estimators that compile and run rule files. See docs/scikit-learn.md."""

from rulewright.core.extras import require_extra

require_extra("sklearn", "this estimator", "sklearn")

from rulewright.estimators.predictors import RuleClassifier, RuleRegressor  # noqa: E402
from rulewright.estimators.selector import RoughSetSelector  # noqa: E402
from rulewright.estimators.trees import from_sklearn  # noqa: E402

__all__ = ["RoughSetSelector", "RuleClassifier", "RuleRegressor", "from_sklearn"]
