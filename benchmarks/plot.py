"""Draw accuracy against size, from a suite's baselines and the CSV files of accuracy.py.

python benchmarks/plot.py SUITE_DIRECTORY METHOD.csv [METHOD.csv ...] -o docs/accuracy.png
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from accuracy import summarize_scores
from suite import read_baselines

PEERS = {
    "c50_rules": "C5.0 rules",
    "c50_tree": "C5.0 tree",
    "cart": "scikit-learn tree",
    "figs": "FIGS",
    "j48": "J48",
    "jrip": "JRip",
    "part": "PART",
    "rpart": "rpart",
}


def plot_point(axes, name, scores, color, label_offset=7, **style):
    means = summarize_scores(scores)
    point = means["conditions"], 100 * means["accuracy"]
    axes.plot(*point, "o", color=color)
    axes.annotate(
        name,
        point,
        (0, label_offset),
        textcoords="offset points",
        ha="center",
        color=color,
        **style,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory")
    parser.add_argument("scores", nargs="+", type=Path)
    parser.add_argument("-o", "--output", required=True)
    args = parser.parse_args()
    peers = read_baselines(args.directory).query("task == 'classification'")

    figure, axes = plt.subplots(figsize=(7.5, 4.2), layout="constrained")
    for peer, name in PEERS.items():
        plot_point(axes, name, peers.loc[peer], "dimgray", size=9)
    for path in args.scores:
        plot_point(
            axes, f"rulewright {path.stem}", pd.read_csv(path), "#0b5cad", -16, weight="bold"
        )
    boosting = 100 * peers.loc["hgb", "accuracy"].mean()
    axes.axhline(boosting, color="dimgray", linestyle=":")
    axes.text(135, boosting + 0.05, "gradient boosting (a black box)", ha="right", color="dimgray")
    modern = pd.read_csv(Path(args.directory, "modern_baselines.csv"))
    catboost = 100 * modern.query("peer == 'catboost'")["accuracy"].mean()
    axes.axhline(catboost, color="dimgray", linestyle=":")
    axes.text(135, catboost + 0.05, "CatBoost (a black box)", ha="right", color="dimgray")
    axes.set(xscale="log", xlim=(10, 140), ylim=(86.7, catboost + 0.4))
    axes.set(xlabel="Conditions to read (geometric mean)", ylabel="Mean accuracy (%)")
    axes.set_xticks([10, 20, 50, 100], ["10", "20", "50", "100"])
    axes.set_xticks([], minor=True)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(args.output, dpi=130)


if __name__ == "__main__":
    main()
