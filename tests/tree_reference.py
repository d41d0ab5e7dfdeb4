"""Random datasets, and naive reference implementations of tree traversal."""

import math

import numpy as np
from oracles import EXPECTED, load_worked_frame

from rulewright.api.train.job import TrainingJob
from rulewright.data.dataset import Dataset, Variable
from rulewright.induce.pipeline import TrainingConfig, learn_ruleset
from rulewright.induce.tree.grower import SplitContext
from rulewright.induce.tree.histogram import HistogramBuilder
from rulewright.induce.tree.linear import LinearTest
from rulewright.induce.tree.samples import NodeSamples
from rulewright.induce.tree.tree import Node, SubsetTest, ThresholdTest
from rulewright.ruleset.ast import BOOLEAN, NUMBER, Type
from rulewright.runtime import Engine, loads


def make_letter_type(count, kind="category"):
    return Type(kind, tuple("abcdefghijklmnopqrstuvwxyz"[:count]))


def make_random_dataset(seed, rows=200, classes=2, missing_rate=0.15, weighted=False):
    """Return correlated columns of every type. With `classes=0`, the target is numeric."""
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=rows)
    signal, inputs = latent / 2, []
    for name, value_type, transform in [
        ("real", NUMBER, lambda z: z * 1.37),
        ("whole", Type("integer"), lambda z: np.round(z * 2)),
        ("day", Type("date"), lambda z: np.round(z * 30) + 738_000),
        ("flag", BOOLEAN, lambda z: (z > 0).astype(int)),
        ("grade", make_letter_type(5, "ordered"), lambda z: np.clip(z + 2.5, 0, 4).astype(int)),
        ("kind", make_letter_type(6), lambda z: np.clip(z + 3, 0, 5).astype(int) * 5 % 6),
    ]:
        z = latent + rng.normal(size=rows)
        is_missing = rng.random(rows) < missing_rate
        signal = signal + np.sin(z * 1.5) + is_missing * rng.normal()
        values = np.where(is_missing, -1 if value_type.is_discrete else np.nan, transform(z))
        inputs.append(Variable(name, value_type, values))
    target = Variable("y", NUMBER, signal)
    if classes:
        target = Variable(
            "y", make_letter_type(classes), signal.argsort().argsort() * classes // rows
        )
    return Dataset(inputs, target, rng.uniform(0.2, 3, rows) if weighted else None)


def load_worked_table(name, ordinal=False, **options):
    frame, oracle = load_worked_frame(name), EXPECTED[name]
    if ordinal:
        options["ordered"] = {n: oracle["levels"][n] for n in oracle["ordinal_for_chaid"]}
    return build_table(frame, frame.columns[-1], **options)


def build_table(frame, target, **options):
    job = TrainingJob.from_options(frame, target, method="cart", reduce="none", **options)
    return job.config.encode_dataset(job.prepared_data.dataset)


def build_root_context(table, rows=None):
    samples = NodeSamples.from_table(table, rows)
    return SplitContext(table, Node(samples.stats), samples, HistogramBuilder(table).build(samples))


def find_leaf(root, row):
    """Return the leaf for `row`, a list of raw numbers and category codes."""
    node = root
    while split := node.split:
        branch = _find_branch(split.test, row)
        for test, is_reversed, _ in split.surrogates:
            if branch is None and (fallback := _find_branch(test, row)) is not None:
                branch = 1 - fallback if is_reversed else fallback
        node = node.children[split.missing_weights.index(1) if branch is None else branch]
    return node


def _find_branch(test, row):
    if isinstance(test, LinearTest):
        total = 0.0
        for column_index, coefficient in test.summands:
            if math.isnan(row[column_index]):
                return None
            total += (
                coefficient[int(row[column_index])]
                if isinstance(coefficient, tuple)
                else coefficient * row[column_index]
            )
        return int(total > test.bound)
    if math.isnan(value := row[test.column]):
        return None
    if isinstance(test, SubsetTest):
        return next((b for b, group in enumerate(test.groups) if value in group), None)
    assert isinstance(test, ThresholdTest)
    return sum(value > cut for cut in test.thresholds)


def get_raw_rows(dataset):
    columns = [
        np.where(v.values < 0, np.nan, v.values) if v.type.is_discrete else v.values
        for v in dataset.inputs
    ]
    return np.column_stack(columns).tolist()


def assert_rules_match_tree(dataset, holdout, method, **options):
    """Assert that the saved rules predict like the tree, and that leaf statistics are correct."""
    config = TrainingConfig(method, "none", options=options)
    table = config.encode_dataset(dataset)
    root, target = config.build_learner().tree(table, config.seed), table.target
    assert root.children
    engine = loads(Engine(learn_ruleset(dataset, config)).text)
    batch = holdout.to_batch()
    for variable in holdout.inputs:  # An unseen category counts as missing.
        if variable.type.kind == "category":
            batch[variable.name][::2][variable.values[::2] < 0] = "unseen"
    leaves = [find_leaf(root, row) for row in get_raw_rows(holdout)]
    expected = [target.build_rule("R", (), leaf.stats).then for leaf in leaves]
    assert engine.predict_batch(batch).tolist() == expected
    row_leaves = [find_leaf(root, row) for row in get_raw_rows(dataset)]
    for leaf in root.get_leaves():
        rows = np.flatnonzero([node is leaf for node in row_leaves])
        np.testing.assert_allclose(
            target.compute_stats(rows, target.weights[rows]), leaf.stats, atol=1e-7
        )


def get_partition(root, table):
    """Return each leaf's row indices, label and error count."""
    rows = get_raw_rows(Dataset([column.variable for column in table.columns], None))
    row_leaves, target = [find_leaf(root, row) for row in rows], table.target
    return {
        (
            frozenset(row_index for row_index, node in enumerate(row_leaves) if node is leaf),
            str(target.classes[target.predict_class(leaf.stats)]),
            round(leaf.stats.sum() - leaf.stats[target.predict_class(leaf.stats)]),
        )
        for leaf in root.get_leaves()
    }


def get_expected_partition(name, key):
    frame, leaves = load_worked_frame(name), set()
    for path, label, _, errors in EXPECTED[name][key]:
        tests = [test.split(" in ") for test in path.split(" & ")]
        masks = [frame[column].isin(values.strip("{}").split(",")) for column, values in tests]
        leaves.add((frozenset(np.flatnonzero(np.all(masks, axis=0)).tolist()), label, errors))
    return leaves
