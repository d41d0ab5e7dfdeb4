"""Compare the solver with exhaustive enumeration by the reference interpreter, on random files."""

import json
import math
from dataclasses import replace
from datetime import timedelta
from functools import cache
from itertools import islice, pairwise, product
from random import Random

import pytest
import reference
from random_rules import DAYS, generate_random_records, generate_random_ruleset

from rulewright.api.check import check
from rulewright.ruleset import ast as m
from rulewright.ruleset.analysis.input_space import InputSpace
from rulewright.ruleset.analysis.rule_index import RuleIndex, build_rule_set
from rulewright.runtime import Engine, loads

CRISP = {"fuzzy": False, "linear": False, "awkward": False}
SEED_COUNT = 40


def build_grid(ruleset, declaration):
    """One value from each interval that the crisp rules distinguish; None comes last."""
    kind, values = declaration.type.kind, declaration.type.values
    if values:
        return [*values, *["never seen"] * (kind != "boolean"), None]
    if kind == "date":
        return [*sorted({day + timedelta(step) for day in DAYS for step in (-1, 0, 1)}), None]
    tests = [t for rule in ruleset.rules() for c in rule.conditions for t in c.tests]
    cut_points = {-9.0, 20.0}
    for test in tests:
        if isinstance(test, m.Range | m.OneOf) and test.name == declaration.name:
            cut_points.update(test.values if isinstance(test, m.OneOf) else (test.low, test.high))
        elif declaration.name in m.list_names(test) and not isinstance(test, m.IsMissing):
            cut_points.update([-2.0, 0.0, 1.0, 5.0])
    cut_points = sorted(cut_points - {None})
    if kind == "integer":
        return [
            *sorted({float(math.floor(c) + step) for c in cut_points for step in (-1, 0, 1)}),
            None,
        ]
    return [*cut_points, *((a + b) / 2 for a, b in pairwise(cut_points)), None]


def generate_small_files(features, start=0):
    """Random files with every record of their grid."""
    for seed in range(start, 10**6):
        ruleset = generate_random_ruleset(seed, **features)
        grids = {
            declaration.name: build_grid(ruleset, declaration) for declaration in ruleset.inputs
        }
        if len(grids) > 1 and math.prod(map(len, grids.values())) <= 500:
            records = [dict(zip(grids, row, strict=True)) for row in product(*grids.values())]
            yield seed, ruleset, records


@cache
def build_cases(crisp):
    """The small files, each with the reference results for its records."""
    files = islice(generate_small_files(CRISP if crisp else {"awkward": False}), SEED_COUNT)
    return [
        (seed, ruleset, records, [reference.decide(ruleset, record) for record in records])
        for seed, ruleset, records in files
    ]


def predict_reference_label(ruleset, record):
    return list(reference.decide(ruleset, record).values())[-1].label


def find_changed_names(record, other):
    return {name for name in record if record[name] != other[name]}


@pytest.mark.parametrize("crisp", [True, False])
def test_counterfactuals_are_valid_and_minimal(crisp):
    suggestion_count = 0
    for seed, ruleset, records, reference_results in build_cases(crisp):
        engine, labels = (
            Engine(ruleset),
            [answer[ruleset.answer.name].label for answer in reference_results],
        )
        fixed = {declaration.name for declaration in ruleset.inputs if declaration.fixed}
        integer_names = {
            declaration.name for declaration in ruleset.inputs if declaration.type.kind == "integer"
        }
        for record in Random(seed).sample(records, 3):
            current = predict_reference_label(ruleset, record)
            for desired_label in engine.classes or (0.05, 2.05):

                def reaches_target(
                    actual, desired_label=desired_label, current=current, engine=engine
                ):
                    if engine.classes or actual is None:
                        return actual == desired_label
                    return (
                        actual <= desired_label
                        if current is not None and current > desired_label
                        else actual >= desired_label
                    )

                answer = engine.why_not(record, desired_label)
                assert answer.already == (current == desired_label), seed
                if answer.already:
                    continue
                sizes = [
                    len(names)
                    for other, actual in zip(records, labels, strict=True)
                    if reaches_target(actual)
                    and not (names := find_changed_names(record, other)) & fixed
                    and all(other[name] not in (None, "never seen") for name in names)
                ]
                for suggestion in answer.suggestions:
                    names = find_changed_names(record, suggestion.record)
                    assert reaches_target(predict_reference_label(ruleset, suggestion.record)), seed
                    assert names == {change.name for change in suggestion.changes}, seed
                    assert not names & fixed, seed
                    assert all(
                        type(suggestion.record[name]) is int for name in names & integer_names
                    )
                    assert len(names) <= min(sizes, default=9), seed
                    suggestion_count += 1
                assert answer.suggestions or not sizes, seed
                assert answer.certain or not crisp, seed
                assert str(answer) and json.dumps(answer.to_dict(), allow_nan=False)
    assert suggestion_count > SEED_COUNT / 2


@pytest.mark.parametrize("crisp", [True, False])
def test_consultation_matches_full_record_and_asks_only_relevant_inputs(crisp):
    question_count = 0
    for seed, ruleset, records, reference_results in build_cases(crisp):
        engine, labels = (
            Engine(ruleset),
            [answer[ruleset.answer.name].label for answer in reference_results],
        )
        for record in Random(seed).sample(records, 3):
            consultation, consistent = engine.ask(), list(zip(records, labels, strict=True))
            while question := consultation.question:
                name, outcomes = question.name, {}
                for other, actual in consistent:
                    other_values = tuple(value for key, value in other.items() if key != name)
                    outcomes.setdefault(other_values, set()).add(actual)
                assert not crisp or max(map(len, outcomes.values())) > 1, seed
                assert question.why, seed
                consultation.answer("other" if record[name] == "never seen" else record[name])
                consistent = [pair for pair in consistent if pair[0][name] == record[name]]
                question_count += 1
            final = consultation.explanation.decision.label
            assert all(
                actual == pytest.approx(final) if isinstance(actual, float) else actual == final
                for _, actual in consistent
            ), seed
    assert question_count > SEED_COUNT


def evaluate_reference_block(ruleset, block, record):
    """The ids of a block's deciding rules, and its label."""
    answer = reference.decide(ruleset, record)[block.name]
    return set(answer.rules), answer.label


@pytest.mark.parametrize("crisp", [True, False])
def test_unreachable_rules_and_gaps_match_enumeration(crisp):
    kinds = set()
    for seed, ruleset, _, reference_results in build_cases(crisp):
        ruleset = replace(ruleset, examples=())
        result = check(Engine(ruleset))
        for block in ruleset.blocks:
            diagnostics = [p for p in result.problems + result.notes if p.block == block.name]
            kinds |= {problem.kind for problem in diagnostics}
            used = {rule for answer in reference_results for rule in answer[block.name].rules}
            unreachable = {p.rules[0] for p in diagnostics if p.kind in ("dead", "shadowed")}
            assert not unreachable & used - {policy.id for policy in block.policies}, seed
            gaps = [problem for problem in diagnostics if problem.kind == "gap"]
            for gap in gaps:
                assert evaluate_reference_block(ruleset, block, gap.record) == (set(), None), seed
            if not block.by.startswith("vote") and block.by != "score":
                assert gaps or all(answer[block.name].rules for answer in reference_results), seed
            has_no_fallbacks = not any(
                c.fallbacks for rule in ruleset.rules() for c in rule.conditions
            )
            if crisp and has_no_fallbacks and block.by in ("first", "best"):
                reported = unreachable | {
                    p.rules[0] for p in diagnostics if p.kind == "contradiction"
                }
                assert {rule.id for rule in block.rules} - used <= reported, seed
        assert str(result) and json.dumps(result.to_dict(), allow_nan=False)
    assert kinds >= {"dead", "shadowed", "gap", "overlap"}


def test_rule_index_matches_linear_scan(monkeypatch):
    monkeypatch.setattr("rulewright.ruleset.analysis.rule_index._MAX_LINEAR_SCAN_RULES", 0)
    match_count = 0
    for seed in range(SEED_COUNT):
        space, rng = InputSpace(generate_random_ruleset(seed)), Random(seed)
        regions = [region for block in space.rules.values() for region in block]
        rule_index = RuleIndex(space, regions)
        for region in regions:
            box = region.box & rng.choice([-1, rng.getrandbits(space.full_box.bit_length())])
            intersecting = [
                regions[index]
                for index in rule_index.find_intersecting(box, build_rule_set(range(len(regions))))
            ]
            assert intersecting == [bounds.region for bounds in space.bound_rules(regions, box)], (
                seed
            )
            match_count += len(intersecting)
    assert match_count > SEED_COUNT


def test_edge_case_files_explain_audit_and_replay():
    for seed in range(SEED_COUNT):
        engine = Engine(generate_random_ruleset(seed))
        assert str(check(engine)) and engine._repr_html_()
        for record in generate_random_records(engine.ruleset, seed, 4):
            explanation = engine.explain(record)
            assert "</script>" not in explanation._repr_html_()
            assert all(line.isprintable() for line in str(explanation).split("\n")), seed
            assert json.dumps(explanation.to_dict(), allow_nan=False)
            entry = json.loads(json.dumps(engine.audit(record), allow_nan=False))
            assert engine.replay(entry).ok, seed
        assert str(engine.why_not(record, (*engine.classes, 1.0)[0]))
        assert str(engine.ask(dict(list(record.items())[1:])))


@pytest.mark.parametrize("by", ["first", "score"])
def test_best_counterfactual_minimizes_change_count_then_distance(by):
    points, comparison_count = list(product(range(-1, 12), repeat=3)), 0
    for seed in range(8):
        rng = Random(seed)
        # This rule gives every input the thresholds 0 and 10, and so the same distance scale.
        rules = ["0 < x <= 10 and 0 < y <= 10 and 0 < z <= 10"]
        for _ in range(6):
            tests = (f"{n} {rng.choice('<>')} {rng.randint(1, 9)}" for n in rng.sample("xyz", 2))
            rules.append(" and ".join(tests))
        text = "ruleset t format 1 input x: integer input y: integer input z: integer"
        text += f" decide c: category {{a, b}} by {by}"
        for n, rule in enumerate(reversed(rules)):
            then = "ab"[n % 2] if by == "first" else f"{{{'ab'[n % 2]}: {rng.randint(1, 9)}}}"
            text += f" rule R{n}: if {rule} then {then}"
        engine = loads(text)
        targets = [p for p in points if engine.predict(dict(zip("xyz", p, strict=True))) == "b"]
        for start in rng.sample(sorted(set(points) - set(targets)), 5 * bool(targets)):
            best = engine.why_not(dict(zip("xyz", start, strict=True)), "b").suggestions[0]
            assert measure_change(start, best.record.values()) == min(
                measure_change(start, target) for target in targets
            )
            comparison_count += 1
    assert comparison_count > 20


def measure_change(start, end):
    distances = [abs(a - b) for a, b in zip(start, end, strict=True)]
    return sum(map(bool, distances)), sum(distances)
