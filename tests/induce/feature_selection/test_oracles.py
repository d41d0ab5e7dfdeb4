import pytest
from oracles import EXPECTED, load_worked_frame

from rulewright.api.rough_sets import RoughSets

MODELS = ["pawlak", "bdtrs", "mpbrs"]
THREE_MODELS = EXPECTED["three_models"]
ORACLES = {
    "kiosk": EXPECTED["kiosk"]["rough"],
    "loan": EXPECTED["loan"]["rough"],
    "three_models": THREE_MODELS,
}


def analyze(name, model="pawlak", **options):
    frame = load_worked_frame(name)
    return RoughSets(frame, frame.columns[-1], model=model, **options)


def to_set(groups):
    return {tuple(group) for group in groups}


@pytest.mark.parametrize("name", ORACLES)
def test_equivalence_classes_dependency_and_significance(name):
    rough, expected = analyze(name), ORACLES[name]
    assert len(rough.blocks()) == expected["blocks"]
    assert rough.consistency() == pytest.approx(expected["gamma"], abs=1e-6)
    assert rough.significance() == pytest.approx(expected["pawlak_significance"], abs=1e-6)
    lower = [row for label in rough.classes for row in rough.regions(label).lower]
    assert len(lower) == expected["pawlak_positive_rows"]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("name", ORACLES)
def test_function_reducts_and_core(name, model):
    rough, expected = analyze(name, model), ORACLES[name][model]
    assert set(rough.discernibility_function()) == to_set(expected["clauses"])
    assert rough.reducts() == (tuple(map(tuple, expected["reducts"])), True)
    assert list(rough.core()) == expected["core"]
    assert list(rough.reduct()) == expected["greedy"]
    assert rough.quality_significance() == pytest.approx(expected["q_significance"], abs=1e-6)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("name", ["kiosk", "loan"])
def test_region_sizes(name, model):
    rough = analyze(name, model)
    for label, sizes in ORACLES[name][model]["region_sizes"].items():
        assert list(map(len, rough.regions(label))) == [sizes["pos"], sizes["bnd"], sizes["neg"]]


@pytest.mark.parametrize("model", MODELS)
def test_regions_and_signatures_where_the_models_differ(model):
    rough, expected = analyze("three_models", model), THREE_MODELS[model]
    assert list(map(list, rough.blocks())) == THREE_MODELS["block_ids"]
    for label, ids in expected["region_ids"].items():
        regions = rough.regions(label)
        assert list(map(list, regions)) == [ids["pos"], ids["bnd"], ids["neg"]]
        assert list(regions.upper) == sorted(ids["pos"] + ids["bnd"])
    assert expected["block_signatures"] == [
        [label for label in rough.classes if block[0] in rough.regions(label).positive]
        for block in rough.blocks()
    ]


@pytest.mark.parametrize("model", MODELS)
def test_positive_rows_of_every_subset(model):
    rough = analyze("three_models", model)
    for subset, counts in THREE_MODELS["rows_with_nonempty_signature"].items():
        columns = [] if subset == "empty" else list(subset)
        rows = {row for label in rough.classes for row in rough.regions(label, columns).positive}
        assert len(rows) == counts[model]


@pytest.mark.parametrize("model", MODELS)
def test_iris_raw_and_after_mdl(model):
    expected, discretized = EXPECTED["iris"], analyze("iris", model, bins="mdl")
    raw = analyze("iris", model, bins="none")
    assert set(raw.reducts().found) == to_set(expected["reducts_raw"])
    assert set(discretized.reducts().found) == to_set(expected["after_mdl"][model])
    assert discretized.consistency() == pytest.approx(expected["after_mdl"]["gamma"])
