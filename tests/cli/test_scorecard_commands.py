import json

import pandas as pd
from credit_table import generate_loans

import rulewright


def test_commands_fix_bins_tabulate_refit_and_choose_cutoffs(cli, tmp_path):
    data, rules, frame = tmp_path / "loans.csv", tmp_path / "card.rules", generate_loans(500)
    frame.to_csv(data, index=False)
    frame.rename(columns={"status": "outcome"}).to_csv(renamed := tmp_path / "r.csv", index=False)
    flags = [
        "--method",
        "woe-scorecard",
        "--cuts",
        "age=30,65",
        "--category-group",
        "home=own,other",
    ]

    compiled = cli("compile", data, "--target", "status", *flags, "--no-estimate", "-o", rules)
    text = rules.read_text()
    preview = cli("cutoff", rules, data, "--recall", "0.5", "--json")

    assert "600 points are odds of 50 to 1 for good" in compiled.err
    assert rules.read_text() == text
    assert json.loads(preview.out)["bands"][1]["positive_share"] >= 0.5
    for arguments in (
        ["cutoff", "--recall", "0.5"],
        ["cutoff", "--recall", "0.5,0.7"],
        ["recount", "--refit"],
    ):
        assert cli(*arguments, rules, renamed, "--target", "outcome", "--write").status == 0
    assert rulewright.load(rules).classes == ("accept", "refer", "decline")
    assert cli("bins", rules, renamed, "--target", "outcome", "-o", tmp_path / "b.csv").status == 0
    rows = pd.read_csv(tmp_path / "b.csv").set_index("condition").rows
    assert rows["30 <= age < 65"] == frame.age.between(30, 64).sum()
    assert rows["home in {other, own}"] == frame.home.isin(["own", "other"]).sum()
    assert cli("bins", rules, "-o", rules).status == 2
