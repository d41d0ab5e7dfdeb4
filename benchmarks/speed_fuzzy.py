"""A fuzzy tree against ex-fuzzy's learners, and fuzzy batch scoring against plain NumPy."""

import numpy as np
from common import generate_table, print_comparison, time_pair
from ex_fuzzy.evolutionary_fit import BaseFuzzyRulesClassifier
from ex_fuzzy.ferl import FERL
from ex_fuzzy.ferl_deep import DeepFERL

import rulewright
from rulewright.induce.fuzzy.linguistic_variables import compute_memberships
from rulewright.ruleset.ir.hit_policies import create_hit_policy

PEERS = {"genetic rules": BaseFuzzyRulesClassifier, "FERL": FERL, "DeepFERL": DeepFERL}
TREE = {"method": "fuzzy-tree", "reduce": "none", "prune": False, "tune": False}


def benchmark_training(name, peer):
    frame, test = generate_table(5_000, 10), generate_table(20_000, 10, seed=1)
    inputs, target = frame.drop(columns="y").to_numpy(), frame["y"].to_numpy()
    seconds = time_pair(
        lambda: rulewright.compile(frame, "y", **TREE), lambda: peer.fit(inputs, target), rounds=2
    )
    print_comparison(f"Fuzzy tree, 5,000 x 10, against {name}", "ex-fuzzy", seconds, 50)
    y_ours = rulewright.compile(frame, "y", **TREE).predict_batch(test)
    y_peer = peer.predict(test.drop(columns="y").to_numpy())
    accuracy, peer_accuracy = (np.mean(labels == test["y"]) for labels in (y_ours, y_peer))
    print(f"    accuracy {accuracy:.3f}, peer {peer_accuracy:.3f}")


def predict_with_numpy(ruleset, frame):
    """A naive NumPy vote: whole columns, each term computed once, one rule at a time."""
    degrees = {
        (declaration.name, term.name): row
        for declaration in ruleset.inputs
        for term, row in zip(
            declaration.terms,
            compute_memberships(declaration.terms, frame[declaration.name].to_numpy()),
            strict=True,
        )
    }
    block = ruleset.answer
    class_scores = np.zeros((len(block.type.values), len(frame)))
    for rule in block.rules:
        activation = np.ones(len(frame))
        for test in (condition.test for condition in rule.conditions):
            degree = degrees[test.name, test.term]
            activation *= 1 - degree if test.negated else degree
        class_scores += np.outer(
            create_hit_policy(block).compute_contribution(rule),
            activation * (activation > block.floor),
        )
    return class_scores.argmax(axis=0)


def benchmark_scoring(rule_count, shape, frame):
    options = TREE | {"shape": shape, "min_gain": 0, "max_rules": rule_count}
    engine = rulewright.compile(generate_table(20_000, 10), "y", **options)
    seconds = time_pair(
        lambda: engine.predict_batch(frame),
        lambda: predict_with_numpy(engine.ruleset, frame),
        rounds=2,
    )
    title = f"predict_batch, {len(frame):,} rows, {engine.ruleset.size.rules} {shape} rules"
    print_comparison(title, "plain NumPy", seconds, 1)


if __name__ == "__main__":
    for name, peer in PEERS.items():
        benchmark_training(name, peer())
    large_frame = generate_table(1_000_000, 10, seed=2)
    for rule_count, shape in ((30, "triangle"), (30, "sigmoid"), (200, "triangle")):
        benchmark_scoring(rule_count, shape, large_frame)
