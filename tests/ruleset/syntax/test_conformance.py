import pytest
import reference
from conformance_cases import SEMANTIC_TOPICS, load_cases, load_error_cases

from rulewright.ruleset import RecordError, RuleFileError, parse
from rulewright.runtime import loads


def assert_matches_check(check, **actual):
    actual["rules"] = list(actual["rules"])
    assert {field: actual[field] for field in check.fields} == {
        field: check.expected(field) for field in check.fields
    }, check.record
    assert type(actual["label"]) is type(check.fields["label"]) or isinstance(
        actual["label"], tuple
    )


@pytest.mark.parametrize("case", load_cases(*SEMANTIC_TOPICS, "records"), ids=str)
def test_runtime_conforms(case):
    engine = loads(case.text)
    for check in case.checks:
        if "error" in check.fields:
            with pytest.raises(RecordError) as caught:
                engine.predict(check.record)
            assert check.fields["error"] in str(caught.value)
        else:
            assert_matches_check(check, **engine.decide(check.record)._asdict())
            assert engine.predict(check.record) == check.expected("label")


@pytest.mark.parametrize("case", load_cases(), ids=str)
def test_reference_conforms(case):
    for check in case.checks:
        state = reference.evaluate_record(parse(case.text), check.record)
        last, outputs = [*state.answers.values()][-1], state.outputs
        confidence = last.probabilities.get(last.label)
        assert_matches_check(check, **last._asdict(), confidence=confidence, outputs=outputs)


@pytest.mark.parametrize("case", load_error_cases(), ids=lambda case: case["name"])
def test_load_errors(case):
    with pytest.raises(RuleFileError) as caught:
        parse(case["text"])
    error = caught.value
    actual = error.message, error.place.line, error.place.column
    assert actual == (case["message"], case["line"], case["column"])
    assert case["hint"] in error.hint
