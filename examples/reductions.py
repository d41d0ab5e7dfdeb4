"""Does a rough-set reduction make CART smaller or better, as Pal and Bhattacharya report?

    python examples/reductions.py DIRECTORY

DIRECTORY holds boston.csv (Harrison and Rubinfeld's housing table), spambase.csv and cervical.csv.
"""

import argparse
import math
from pathlib import Path

from rulewright import compare

STUDIES = {
    "boston.csv": {"target": "MEDV", "target_bins": 6},
    "spambase.csv": {"target": "class"},
    "cervical.csv": {"target": "Biopsy"},
}


def describe_effect(baseline, reduced):
    gain = reduced.score - baseline.score
    margin = 2 * math.hypot(baseline.standard_error, reduced.standard_error)
    return (
        f"{reduced.reduce}: {baseline.columns_kept - reduced.columns_kept:.1f} columns dropped, "
        f"{reduced.nodes - baseline.nodes:+.1f} nodes, {100 * gain:+.1f} points of accuracy "
        f"({'beyond' if abs(gain) > margin else 'within'} two standard errors)"
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("directory", type=Path)
    directory = parser.parse_args().directory
    if missing_files := [name for name in STUDIES if not (directory / name).is_file()]:
        parser.error(f"{directory} lacks {', '.join(missing_files)}")
    for name, options in STUDIES.items():
        comparison = compare(
            directory / name, method="cart", reduce=["none", "pawlak", "bdtrs", "mpbrs"], **options
        )
        baseline, *reduced = comparison.results
        print(
            f"{name}: {comparison}\n",
            *(describe_effect(baseline, result) for result in reduced),
            "",
            sep="\n",
        )


if __name__ == "__main__":
    main()
