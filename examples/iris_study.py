"""Repeat Begenova and Avdeenko's study of fuzzy trees on iris, and cross-validate it.

    python examples/iris_study.py iris_study.png

The data are R. A. Fisher's (1936), measured by E. Anderson, as scikit-learn bundles them.
The published counts seem to be scored on the training rows, so both kinds of score are given.
"""

import sys

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.datasets import load_iris

import rulewright

FOLD_COUNT = 10
TEXTBOOK = {"terms": 3, "partition": "uniform", "prune": False, "tune": False}
TREE = TEXTBOOK | {"method": "fuzzy-tree", "branching": "multiway", "min_split": 0}
DIRECT = TEXTBOOK | {"method": "fuzzy-rules"}

# For each question, its settings as (label, rows, options, published correct count).
STUDY = {
    "Sample size": [
        (f"{name}, {row_count}", row_count, options, published)
        for name, options, counts in [
            ("fuzzy", TREE, {60: 58, 90: 88, 120: 115}),
            ("crisp", {"method": "id3"}, {60: 57, 90: 85, 120: 117}),
        ]
        for row_count, published in counts.items()
    ],
    "Number of terms": [
        (f"{terms} terms", 150, TREE | {"terms": terms}, published)
        for terms, published in {3: 142, 5: 143, 7: 143}.items()
    ],
    "Gain threshold": [
        (f"gain {gain}", 150, TREE | {"min_gain": gain}, published)
        for gain, published in {0.02: 142, 0.2: 139, 0.4: 119}.items()
    ],
    "Tree against direct rules": [
        (f"{name}, {terms}", 150, options | {"terms": terms}, None)
        for name, options in {"tree": TREE, "direct": DIRECT}.items()
        for terms in (3, 5, 7)
    ],
    "Triangles against sigmoids": [
        (f"{shape}, {terms}", 150, TREE | {"shape": shape, "terms": terms}, None)
        for shape in ("triangle", "sigmoid")
        for terms in (3, 5, 7)
    ],
    "Defaults": [
        (method, 150, {"method": method}, None) for method in ("fuzzy-tree", "fuzzy-rules", "cart")
    ],
}


def sample_iris(row_count):
    """Draw a stratified sample of `row_count` rows, in the table's order."""
    iris = load_iris(as_frame=True)
    frame = iris.data.assign(species=iris.target_names[iris.target])
    return frame.groupby("species").sample(row_count // 3, random_state=0).sort_index()


def train_model(frame, options):
    return rulewright.compile(frame, "species", reduce="none", **options)


def count_correct(engine, frame):
    return int((engine.predict_batch(frame) == frame["species"]).sum())


def score_options(frame, options):
    engine, folds = train_model(frame, options), np.arange(len(frame)) % FOLD_COUNT
    held_out = pd.concat(
        pd.Series(
            train_model(frame[folds != fold], options).predict_batch(test_frame), test_frame.index
        )
        for fold, test_frame in frame.groupby(folds)
    )
    return {
        "training": count_correct(engine, frame),
        "cross-validated": int((held_out.sort_index() == frame["species"]).sum()),
        "without class": int(held_out.isna().sum()),
        "rules": engine.ruleset.size.rules,
    }


def run_study(study):
    return pd.DataFrame(
        {"question": question, "setting": label, "rows": row_count, "published": published}
        | score_options(sample_iris(row_count), options)
        for question, settings in study.items()
        for label, row_count, options, published in settings
    ).astype({"published": float})


def plot_results(results):
    figure = Figure(figsize=(11, 6), layout="constrained")
    panels = figure.subplots(2, 3, sharex=True).flat
    for axes, (question, group) in zip(
        panels, results.groupby("question", sort=False), strict=False
    ):
        labels = group["setting"] + " (" + group["rules"].astype(str) + " rules)"
        for score, marker in {"published": "x", "training": "s", "cross-validated": "o"}.items():
            percentages = 100 * group[score] / group["rows"]
            axes.plot(
                percentages, range(len(group)), marker, markersize=9, fillstyle="none", label=score
            )
        axes.set_yticks(range(len(group)), labels)
        axes.set(title=question, ylim=(len(group) - 0.5, -0.5))
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    figure.supxlabel("Accuracy (%)")
    return figure


if __name__ == "__main__":
    results = run_study(STUDY)
    print(results.to_string(index=False, na_rep="", float_format="{:.0f}".format))
    plot_results(results).savefig(sys.argv[1] if sys.argv[1:] else "iris_study.png", dpi=90)
