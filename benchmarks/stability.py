"""The fraction of test decisions that flip when a tenth of the training rows is dropped.

    python benchmarks/stability.py SUITE_DIRECTORY --method list --folds 0 1

`flips` compares two independent compiles. `kept_flips` compiles the smaller table with `keep`, and
`kept_rules` is the fraction of the old rules that it has unchanged. The target is 5%.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
import yaml
from suite import read_suite

import rulewright


def score_fold(dataset, train, test, options):
    options = {"target": dataset.target, "categorical": dataset.categorical, **options}
    subsample = train.sample(frac=0.9, random_state=0)
    full = rulewright.compile(train, **options)
    fresh = rulewright.compile(subsample, **options)
    with warnings.catch_warnings(action="ignore", category=rulewright.RulewrightWarning):
        kept = rulewright.compile(subsample, keep=full, **options)
    labels = full.predict_batch(test)
    old_rules, kept_rules = (
        {(rule.id, rule.conditions) for rule in engine.ruleset.rules()} for engine in (full, kept)
    )
    y_true = test[dataset.target].str.lower().to_numpy()
    return {
        "accuracy": np.mean(np.char.lower(labels.astype(str)) == y_true),
        "flips": np.mean(fresh.predict_batch(test) != labels),
        "kept_flips": np.mean(kept.predict_batch(test) != labels),
        "kept_rules": len(old_rules & kept_rules) / len(old_rules),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory")
    parser.add_argument("--method", default="list")
    parser.add_argument("--set", nargs="*", default=[], metavar="OPTION=VALUE")
    parser.add_argument("--only", nargs="*", metavar="SET")
    parser.add_argument("--folds", nargs="*", type=int, metavar="INDEX")
    args = parser.parse_args()
    options = {k: yaml.safe_load(v) for k, v in (pair.split("=", 1) for pair in args.set)}
    options["method"] = args.method
    scores = {
        dataset.name: pd.DataFrame(
            [score_fold(dataset, *split, options) for split in dataset.splits(args.folds)]
        ).mean()
        for dataset in read_suite(args.directory, args.only)
        if not dataset.is_regression
    }
    table = pd.DataFrame(scores).T
    table.loc["mean"], table.loc["median"] = table.mean(), table.median()
    print(table.to_string(float_format="{:.3f}".format))


if __name__ == "__main__":
    main()
