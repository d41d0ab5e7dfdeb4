"""Score a method on a suite directory, through saved and reloaded rule files, against baselines.

python benchmarks/accuracy.py SUITE_DIRECTORY --method list --set max_rules=10 --csv list.csv

`--method catboost` scores CatBoost instead, and `--save-baseline` stores it in baselines.csv.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from suite import read_baselines, read_suite, update_baselines

import rulewright
from rulewright.ruleset.ast import count_operators

SIZES = ["rules", "conditions"]


def score_fold(dataset, train, test, options):
    """Return the fold's scores, and a (confidence, is_correct) pair per test row."""
    start = time.process_time()
    compiled = rulewright.compile(train, dataset.target, categorical=dataset.categorical, **options)
    scores = {"fit_seconds": time.process_time() - start}
    with tempfile.TemporaryDirectory() as directory:
        compiled.save(Path(directory, "fold.rules"))
        engine = rulewright.load(Path(directory, "fold.rules"))
    scores |= {name: getattr(engine.ruleset.size, name) for name in SIZES}
    scores["operators"] = sum(count_operators(d.expression) for d in engine.ruleset.definitions)
    scores["conditions"] += scores["operators"]
    decisions, y_true = engine.decide_batch(test), test[dataset.target].to_numpy()
    if dataset.is_regression:
        return scores | {"r2": 1 - np.mean((decisions["label"] - y_true) ** 2) / y_true.var()}, []
    # The classes have the types that the compiler gave them; the test rows still have text.
    names = np.array([str(label).lower() for label in engine.classes])
    is_class = np.char.lower(y_true.astype(str))[:, None] == names
    is_correct = (is_class & (decisions["label"][:, None] == np.array(engine.classes, object))).any(
        axis=1
    )
    errors = ((np.nan_to_num(engine.predict_proba(test)) - is_class) ** 2).sum(axis=1)
    scores |= {"accuracy": is_correct.mean(), "brier": (errors + ~is_class.any(axis=1)).mean()}
    return scores, list(zip(np.nan_to_num(decisions["confidence"]), is_correct, strict=True))


def score_catboost_fold(dataset, train, test, options):
    """`score_fold` for CatBoost with 300 iterations and one thread."""
    import catboost

    model = (catboost.CatBoostRegressor if dataset.is_regression else catboost.CatBoostClassifier)(
        iterations=300, thread_count=1, verbose=False, allow_writing_files=False
    )
    nominal = [name for name in dataset.categorical if name != dataset.target]
    x_train, x_test = (
        rows.drop(columns=dataset.target).fillna(dict.fromkeys(nominal, ""))
        for rows in (train, test)
    )
    start = time.process_time()
    model.fit(x_train, train[dataset.target], cat_features=nominal)
    scores = {"fit_seconds": time.process_time() - start} | dict.fromkeys(SIZES, np.nan)
    y_true = test[dataset.target].to_numpy()
    if dataset.is_regression:
        return scores | {"r2": model.score(x_test, y_true)}, []
    probabilities, is_class = model.predict_proba(x_test), y_true[:, None] == model.classes_
    is_correct = model.classes_[probabilities.argmax(axis=1)] == y_true
    brier = ((probabilities - is_class) ** 2).sum(axis=1).mean()
    scores |= {"accuracy": is_correct.mean(), "brier": brier}
    return scores, list(zip(probabilities.max(axis=1), is_correct, strict=True))


def compute_calibration_error(pairs):
    """Return the expected calibration error over ten equal-width confidence bins."""
    confidence, is_correct = np.array(pairs, float).T
    bins = np.minimum(confidence * 10, 9).astype(int)
    return np.abs(np.bincount(bins, confidence - is_correct)).sum() / len(pairs)


def score_dataset(dataset, options, fold_indices=None):
    score = score_catboost_fold if options["method"] == "catboost" else score_fold
    folds = [score(dataset, *split, options) for split in dataset.splits(fold_indices)]
    scores = pd.DataFrame([scores for scores, _ in folds]).mean()
    if not dataset.is_regression:
        pairs = [pair for _, pairs in folds for pair in pairs]
        scores["calibration"] = compute_calibration_error(pairs)
        scores["overconfidence"] = np.mean(
            [confidence - is_correct for confidence, is_correct in pairs]
        )
    return scores


def summarize_scores(scores):
    """Average over datasets: the geometric mean for sizes, the median for time."""
    means = scores.mean(numeric_only=True)
    means[SIZES] = np.exp(np.log(scores[SIZES].clip(lower=1)).mean())
    means["fit_seconds"] = scores["fit_seconds"].median()
    return means


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory")
    parser.add_argument("--method", default="list")
    parser.add_argument("--set", nargs="*", default=[], metavar="OPTION=VALUE")
    parser.add_argument("--only", nargs="*", metavar="SET")
    parser.add_argument("--folds", nargs="*", type=int, metavar="INDEX")
    parser.add_argument(
        "--task", choices=["classification", "regression"], default="classification"
    )
    parser.add_argument("--csv", help="Also write each set's scores here.")
    parser.add_argument("--save-baseline", action="store_true")
    args = parser.parse_args()
    if args.save_baseline and args.folds:
        parser.error("--save-baseline requires all folds: omit --folds")
    options = {k: yaml.safe_load(v) for k, v in (pair.split("=", 1) for pair in args.set)}
    scores = pd.DataFrame(
        {
            dataset.name: score_dataset(dataset, {"method": args.method, **options}, args.folds)
            for dataset in read_suite(args.directory, args.only)
            if dataset.is_regression == (args.task == "regression")
        }
    ).T
    if args.csv:
        scores.to_csv(args.csv, index_label="set", float_format="%.4f")
    if args.save_baseline:
        update_baselines(args.directory, scores.assign(peer=args.method, task=args.task))
    peers = read_baselines(args.directory).reindex(columns=scores.columns)
    peers = peers[peers.index.isin(scores.index, level="set")]
    means = {f"{args.method}, this run": summarize_scores(scores)}
    means |= {peer: summarize_scores(rows) for peer, rows in peers.groupby("peer")}
    for table in (scores, pd.DataFrame(means).T):
        print(table.to_string(float_format="{:.4g}".format, na_rep=""), end="\n\n")


if __name__ == "__main__":
    main()
