"""On random format 2 files, no record may contradict a proof, and every witness must be real."""

import pytest
import reference
from random_format2 import generate_format2_records, generate_format2_ruleset

from rulewright import Engine, check
from rulewright.ruleset.analysis.input_space import InputSpace, restrict_box
from rulewright.ruleset.analysis.solver import Solver
from rulewright.runtime.records import decode_record, evaluate_slots

SEEDS = range(12)


@pytest.fixture(autouse=True)
def reduce_budgets(monkeypatch):
    for name in (
        "ruleset.analysis.diagnostics.RULE_BUDGET",
        "ruleset.analysis.diagnostics.GAP_BUDGET",
        "ruleset.analysis.usage_checks._SEARCH_BUDGET",
        "runtime.explain.consultation._SEARCH_BUDGET",
        "runtime.explain.counterfactual._SEARCH_BUDGET",
        "runtime.explain.counterfactual._TOTAL_BUDGET",
    ):
        monkeypatch.setattr(f"rulewright.{name}", 1500)


def create_case(seed, record_count):
    ruleset = generate_format2_ruleset(seed, max_inputs=4, max_blocks=2, max_rules=3)
    return Engine(ruleset), generate_format2_records(ruleset, seed, record_count, unseen=False)


@pytest.mark.parametrize("seed", SEEDS)
def test_solver_never_refutes_the_values_of_a_record(seed):
    engine, records = create_case(seed, 4)
    evaluator = engine.record_evaluator

    for record in records:
        texts = {
            name: value
            for name, value in record.items()
            if engine.ruleset.types[name].kind == "text"
        }
        space = InputSpace(engine.ruleset, texts)
        solver = Solver(space, lambda inputs: evaluate_slots(evaluator, inputs))
        slots = evaluate_slots(evaluator, evaluator.parse_record(record))
        exact_box = output_box = space.full_box
        for (name, domain), value in zip(space.domains.items(), slots, strict=True):
            exact_box = restrict_box(exact_box, domain, domain.get_mask(value))
            if name in (output.name for output in engine.ruleset.outputs):
                output_box = restrict_box(output_box, domain, domain.get_mask(value))
        for box in (exact_box, output_box):
            result = solver.find_solution(box, 1500)
            assert not result.is_refuted, record
            if result.inputs:
                engine.decide(decode_record(engine.ruleset, result.inputs))


@pytest.mark.parametrize("seed", SEEDS)
def test_diagnostics_agree_with_reference(seed):
    engine, records = create_case(seed, 40)
    states = [reference.evaluate_record(engine.ruleset, record) for record in records]
    result = check(engine)

    for problem in result.problems + result.notes:
        if problem.kind in ("dead", "shadowed"):
            for state in states:
                is_counted = problem.rules[0] in state.answers[problem.block].rules
                assert not is_counted or state.values[problem.block] is None
        elif problem.kind in ("gap", "division"):
            state = reference.evaluate_record(engine.ruleset, problem.record)
            assert state.outputs[problem.block] is None
            assert problem.kind == "division" or not state.answers[problem.block].rules


@pytest.mark.parametrize("seed", SEEDS)
def test_unasked_inputs_change_no_output(seed):
    engine, records = create_case(seed, 20)
    consultation = engine.ask()
    while question := consultation.question:
        consultation.answer(records[0][question.name])
    expected = reference.compute_outputs(
        engine.ruleset, records[0] | dict.fromkeys(consultation.unasked)
    )

    for record in records:
        completed = records[0] | {name: record[name] for name in consultation.unasked}
        assert reference.compute_outputs(engine.ruleset, completed) == expected


@pytest.mark.parametrize("seed", SEEDS)
def test_why_not_never_denies_a_reachable_label(seed):
    engine, records = create_case(seed, 20)
    block, original = engine.ruleset.answer, records[0]
    if block.by == "collect" or not block.type.values:
        return
    complete = [record for record in records if None not in record.values()]
    fixed = {i.name: original[i.name] for i in engine.ruleset.inputs if i.fixed}
    reachable = {reference.compute_outputs(engine.ruleset, r | fixed)[block.name] for r in complete}

    for label in block.type.values:
        result = engine.why_not(original, label)
        str(result)
        assert result.already or result.suggestions or not result.certain or label not in reachable
        for suggestion in result.suggestions:
            assert reference.compute_outputs(engine.ruleset, suggestion.record)[block.name] == label
            assert suggestion.record | fixed == suggestion.record
