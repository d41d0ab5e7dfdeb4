"""Forward rule selection, compared with recomputing the vote for every candidate."""

from dataclasses import replace

import numpy as np
import pytest
from oracles import load_worked_frame

from rulewright.api.train.job import TrainingJob
from rulewright.induce.fuzzy.learners import FuzzyRules
from rulewright.induce.fuzzy.losses import VoteLoss
from rulewright.induce.fuzzy.rule_selection import select_rules
from rulewright.induce.fuzzy.wang_mendel import generate_all_rules
from rulewright.induce.preprocessing.binned_dataset import bin_dataset
from rulewright.induce.preprocessing.target import Target


@pytest.mark.parametrize(
    ("name", "priors"),
    [
        ("species", None),
        ("species", {"setosa": 0.1, "versicolor": 0.3, "virginica": 0.6}),
        ("sepal_width", None),
    ],
)
def test_each_selected_rule_minimizes_vote_error(name, priors):
    dataset = TrainingJob.from_options(
        load_worked_frame("iris"), name, method="cart"
    ).prepared_data.dataset
    table = bin_dataset(dataset, Target.from_dataset(dataset, priors=priors))
    base = FuzzyRules(terms=4).create_rule_base(table)
    base = replace(base, rules=list(generate_all_rules(base)))
    ((_, degrees),) = base.iter_degrees(table)
    loss, outputs, expected = VoteLoss(table.target), base.compute_outputs(), []

    def compute_error(rules):
        return loss.compute_error(degrees[rules], outputs[rules])

    while True:
        others = [rule for rule in range(len(degrees)) if rule not in expected]
        errors = np.round([compute_error([*expected, rule]) for rule in others], 9)
        if compute_error(expected) - errors.min() < 1:
            break
        expected.append(others[errors.argmin()])

    assert len(expected) > 5
    assert select_rules(base, 100) == [base.rules[rule] for rule in expected]
    assert select_rules(base, 3) == [base.rules[rule] for rule in expected[:3]]
