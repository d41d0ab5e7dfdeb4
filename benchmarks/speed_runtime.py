"""One record and a batch, against onnxruntime and scikit-learn on trees with as many leaves."""

from functools import partial

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pyarrow as pa
from common import generate_table, print_comparison, time_pair
from skl2onnx import to_onnx
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier

import rulewright


def train_models(leaf_count):
    frame = generate_table(50_000)
    tree = DecisionTreeClassifier(max_leaf_nodes=leaf_count, random_state=0)
    tree.fit(frame.drop(columns="y"), frame["y"])
    options = {"method": "cart", "reduce": "none", "prune": False, "min_leaf": 1}
    engine = rulewright.compile(frame, "y", max_rules=leaf_count, **options)
    return rulewright.loads(engine.text), tree


def time_single_record(engine, tree):
    frame = generate_table(2_000, seed=1).drop(columns="y")
    records = frame.to_dict("records")
    rows = [{"X": row[None]} for row in frame.to_numpy(np.float32)]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = to_onnx(tree, rows[0]["X"], options={"zipmap": False}).SerializeToString()
    session = onnxruntime.InferenceSession(model, options)
    seconds = time_pair(
        lambda: [engine.predict(record) for record in records],
        lambda: [session.run(["label"], row) for row in rows],
        rounds=20,
    )
    return [total / len(records) for total in seconds]


def benchmark_text_categories():
    """Each column has ten string levels. The peer needs an encoder before its tree."""
    levels = np.array([f"level {n}" for n in range(10)])
    train, test = (
        pd.DataFrame(
            {name: levels[(2 * x + 5).clip(0, 9).astype(int)] for name, x in table.items()}
        )
        for table in (generate_table(50_000, 8), generate_table(1_000_000, 8, seed=2))
    )
    engine = rulewright.compile(train, "y", method="cart", reduce="none", prune=False, max_rules=30)
    peer = make_pipeline(OrdinalEncoder(), DecisionTreeClassifier(max_leaf_nodes=30))
    peer.fit(train.drop(columns="y"), train["y"])
    test = test.drop(columns="y")
    for library, convert in (
        ("pandas", pd.DataFrame),
        ("Polars", pl.from_pandas),
        ("Arrow", pa.table),
    ):
        seconds = time_pair(
            partial(engine.predict_batch, convert(test)), partial(peer.predict, test), 1
        )
        print_comparison(
            f"predict_batch, 1,000,000 rows of text, {library}", "scikit-learn", seconds, 2
        )


if __name__ == "__main__":
    large_frame = generate_table(1_000_000, seed=2).drop(columns="y")
    for leaf_count, record_target, batch_target in ((30, 10, 4), (1_000, 5, 2.5)):
        engine, tree = train_models(leaf_count)
        size = f"{engine.ruleset.size.rules} rules"
        print_comparison(
            f"predict, {size}", "onnxruntime", time_single_record(engine, tree), record_target
        )
        seconds = time_pair(
            partial(engine.predict_batch, large_frame), partial(tree.predict, large_frame)
        )
        print_comparison(
            f"predict_batch, 1,000,000 rows, {size}", "scikit-learn", seconds, batch_target
        )
    benchmark_text_categories()
