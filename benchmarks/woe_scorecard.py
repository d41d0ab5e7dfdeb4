"""`woe-scorecard` against optbinning on a suite's two-class sets: AUC, bins and CPU time.

    python benchmarks/woe_scorecard.py SUITE_DIRECTORY [PEER_PYTHON] [--sets NAME ...]

PEER_PYTHON is an interpreter that has optbinning and PyYAML. Both tools run with their defaults,
on one thread, from the same DataFrame.
"""

import argparse
import json
import subprocess
import time
import warnings

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from suite import read_suite
from threadpoolctl import threadpool_limits


def fit_rulewright(train, dataset):
    """Return a function from a table to the probability of its last class, and a bin counter."""
    import rulewright

    engine = rulewright.compile(
        train, dataset.target, method="woe-scorecard", categorical=dataset.categorical
    )
    return lambda test: engine.predict_proba(test)[:, 1], lambda: len(engine.ruleset.answer.rules)


def fit_optbinning(train, dataset):
    from optbinning import BinningProcess, Scorecard
    from sklearn.linear_model import LogisticRegression

    names = [name for name in train if name != dataset.target]
    process = BinningProcess(
        names, categorical_variables=[n for n in names if n in dataset.categorical]
    )
    card = Scorecard(process, LogisticRegression(max_iter=1000))
    card.fit(train[names], train[dataset.target].astype(int))

    def count_bins():
        return int((card.table("detailed")["Count"] > 0).sum())

    return lambda test: card.predict_proba(test[names])[:, 1], count_bins


def measure_suite(fit, directory, names):
    results = {}
    for dataset in read_suite(directory, names):
        labels = dataset.frame[dataset.target]
        if dataset.is_regression or labels.nunique() != 2:
            continue
        dataset.frame[dataset.target] = np.where(labels == labels.max(), "1", "0")
        if not results:  # Imports and kernels are not timed.
            fit(dataset.frame[:500], dataset)
        folds = []
        for train, test in dataset.splits():
            start = time.process_time()
            predict, count_bins = fit(train, dataset)
            seconds = time.process_time() - start
            auc = roc_auc_score(test[dataset.target] == "1", predict(test))
            folds.append({"auc": auc, "bins": count_bins(), "seconds": seconds})
        results[dataset.name] = pd.DataFrame(folds).mean().to_dict()
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory")
    parser.add_argument("peer_python", nargs="?")
    parser.add_argument("--sets", nargs="*", default=[])
    parser.add_argument("--as-peer", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    if arguments.as_peer:
        print(json.dumps(measure_suite(fit_optbinning, arguments.directory, arguments.sets)))
        return
    results = {"rulewright": measure_suite(fit_rulewright, arguments.directory, arguments.sets)}
    if arguments.peer_python:
        command = [arguments.peer_python, __file__, arguments.directory, "--as-peer", "--sets"]
        output = subprocess.check_output([*command, *arguments.sets], text=True)
        results["optbinning"] = json.loads(output.splitlines()[-1])
    table = pd.concat({tool: pd.DataFrame(rows).T for tool, rows in results.items()}, axis=1)
    if arguments.peer_python:
        table["speedup"] = table["optbinning", "seconds"] / table["rulewright", "seconds"]
    is_auc = table.columns.get_level_values(1) == "auc"
    table.loc["mean"] = np.where(is_auc, table.mean(), np.exp(np.log(table.clip(1e-9)).mean()))
    print(table.round(4).to_string(), "\nAll means but that of the AUC are geometric.")


if __name__ == "__main__":
    main()
