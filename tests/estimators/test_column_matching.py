import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from error_codes import raises_code
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from rulewright import RoughSetSelector, RuleClassifier, RuleRegressor, loads
from rulewright import from_sklearn as convert_tree

VALUES = np.random.default_rng(0).normal(size=(80, 3))
TARGET = (VALUES[:, 0] > 0).astype(int)


@pytest.mark.parametrize("estimator", [RuleClassifier, RuleRegressor])
@pytest.mark.parametrize("labels", [[0, 1, 2], [7, 3, 5]])
def test_integer_labels_match_by_label(estimator, labels):
    frame = pd.DataFrame(VALUES, columns=labels)
    model = estimator("cart", reduce="none").fit(frame, TARGET)

    assert (model.predict(frame[labels[::-1]]) == model.predict(VALUES)).all()
    with raises_code("unknown-column", match="fit had"):
        model.predict(frame.set_axis([1, 2, 9], axis="columns"))


@pytest.mark.parametrize("create_table", [pl.DataFrame, pa.table])
def test_selector_accepts_reordered_columns(create_table):
    table = create_table({"a": TARGET, "b": TARGET * 0, "c": TARGET * 0 + 5})
    selector = RoughSetSelector("pawlak").fit(table, TARGET)

    assert (np.asarray(selector.transform(table.select(["c", "b", "a"]))).ravel() == TARGET).all()


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("missing_fraction", [0, 0.2])
@pytest.mark.parametrize("tree_class", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_categorical_splits_match_tree_predictions(tree_class, missing_fraction, splitter):
    random = np.random.default_rng(1)

    def create_frame(category_count, missing_fraction):
        frame = pd.DataFrame({"x": random.normal(size=200)})
        frame["text"] = [f"v{n}" for n in random.integers(category_count, size=200)]
        frame["code"] = random.integers(category_count // 8, size=200) * 10.0
        frame = frame.mask(random.random(frame.shape) < missing_fraction)
        return frame.assign(flag=random.random(200) < 0.5)

    tree = tree_class(categorical_features=["text", "code", "flag"], splitter=splitter, max_depth=7)
    tree.set_params(random_state=0).fit(
        create_frame(40, missing_fraction), random.integers(2, size=200)
    )
    test_frame = create_frame(48, 0.2)

    assert (
        loads(convert_tree(tree).text).predict_batch(test_frame) == tree.predict(test_frame)
    ).all()


def test_integer_features_get_integer_thresholds():
    tree = DecisionTreeClassifier().fit([[1], [2], [3], [4]], [0, 0, 1, 1])
    text = convert_tree(tree, ["late"], integers=["late"]).text

    assert "late < 3" in text and "late >= 3" in text
