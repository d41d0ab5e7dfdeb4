"""Turn off each part of the rule search in turn, and compare with the defaults on the same folds.

    python benchmarks/ablation.py SUITE_DIRECTORY --folds 0 1 --parts kernel annealing
    python benchmarks/ablation.py SUITE_DIRECTORY --parts none --config list_penalty=0.2

Each row has the mean change in a score, with its standard error over folds, and the ratios of size
and time. The part `seed` changes only the seed, which shows the noise.
"""

import argparse
import math
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd
import yaml
from accuracy import score_fold
from suite import read_suite

from rulewright.induce.registry import create_learner

# The fields of `SearchConfig` that turn a part off.
SHARED_PARTS = {
    "seed": {},
    "random_trees": {"tree_count": 1},
    "threshold_refinement": {"max_refined_thresholds": 0},
    "kernel": {"kernel_max_rows": 0},
    "probe": {"probe_z_score": math.inf},
    "teacher_penalty": {"teacher_penalty": 0.0},
    "early_stopping": {"early_stopping_z_score": -math.inf},
    "synthetic_rows": {"max_synthetic_rows": 0},
    "feature_swapping": {"swap_probability": 0.0},
    "rank_noise": {"rank_noise_std": 0.0},
    "real_labels": {"label_weight": 0.0},
    "soft_labels": {"label_weight": 1.0},
}
SCORECARD_PARTS = {
    "rule_pool": {"scorecard_pool_count": 0},
    "revision": {"scorecard_max_passes": 0},
    "gain_per_length": {"scorecard_length_exponent": 0},
    "chance_penalty": {"scorecard_chance_factor": 0},
    "full_refit": {"scorecard_refit_ratio": math.inf},
}
METHOD_PARTS = {
    "scorecard": SCORECARD_PARTS,
    "fuzzy-scorecard": {
        **SCORECARD_PARTS,
        "ramps": {"fuzzy_knot_count": 0},
        "knot_tuning": {"fuzzy_interim_steps": 0, "fuzzy_tuning_steps": 0},
        "ramp_discount": {"fuzzy_length_ratio": 1},
        "term_merging": {"fuzzy_merge_distance": -1},
    },
    "list": {
        "error_loss": {"error_weight": 0.0, "gini_weight": 1.8},
        "gini_loss": {"error_weight": 1.8, "gini_weight": 0.0},
        "log_loss": {"log_loss_weight": 0.0},
        "annealing": {"initial_temperature": 0.0},
        "teacher_prior": {"prior_rows": 1e-9},
    },
}


def score_config(datasets, fold_indices, options, overrides):
    """One row of scores per fold of each dataset."""
    learner_class = type(create_learner(options["method"], {}))
    with patch.object(learner_class, "config", replace(learner_class.config, **overrides)):
        return pd.DataFrame(
            score_fold(dataset, *split, options)[0]
            for dataset in datasets
            for split in dataset.splits(fold_indices)
        )


def format_changes(scores, reference):
    changes = (scores - reference).filter(["accuracy", "brier", "r2"])
    texts = [
        f"{name} {values.mean():+.4f} ({values.sem():.4f})" for name, values in changes.items()
    ]
    size_ratio = np.exp(np.log(scores.conditions.clip(1) / reference.conditions.clip(1)).mean())
    time_ratio = (scores.fit_seconds / reference.fit_seconds).median()
    return "  ".join([*texts, f"conditions x{size_ratio:.2f}", f"time x{time_ratio:.2f}"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory")
    parser.add_argument("--method", default="list")
    parser.add_argument("--parts", nargs="*", metavar="PART")
    parser.add_argument("--config", nargs="*", default=[], metavar="FIELD=VALUE")
    parser.add_argument("--only", nargs="*", metavar="SET")
    parser.add_argument("--folds", nargs="*", type=int, metavar="INDEX")
    parser.add_argument(
        "--task", choices=["classification", "regression"], default="classification"
    )
    args = parser.parse_args()
    parts = SHARED_PARTS | METHOD_PARTS.get(args.method, {})
    if unknown := set(args.parts or ()) - {*parts, "none"}:
        parser.error(f"unknown part {min(unknown)}: choose from none, {', '.join(parts)}")
    parts = {name: parts[name] for name in args.parts or parts if name != "none"}
    if custom := {k: yaml.safe_load(v) for k, v in (pair.split("=", 1) for pair in args.config)}:
        parts["config"] = custom
    suite = read_suite(args.directory, args.only)
    datasets = [
        dataset for dataset in suite if dataset.is_regression == (args.task == "regression")
    ]
    reference = score_config(datasets, args.folds, {"method": args.method}, {})
    print(f"{'defaults':<22}{reference.mean().round(4).to_dict()}", flush=True)
    for name, overrides in parts.items():
        options = {"method": args.method, "seed": int(name == "seed")}
        scores = score_config(datasets, args.folds, options, overrides)
        print(f"{name:<22}{format_changes(scores, reference)}", flush=True)


if __name__ == "__main__":
    main()
