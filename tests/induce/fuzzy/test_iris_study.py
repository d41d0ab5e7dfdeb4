import runpy
from pathlib import Path


def test_study_reaches_published_accuracy_and_min_gain_reduces_rules(tmp_path):
    example = runpy.run_path(str(Path(__file__).parents[3] / "examples" / "iris_study.py"))
    experiments = ["Number of terms", "Gain threshold"]
    results = example["run_study"]({name: example["STUDY"][name] for name in experiments})
    assert (results["training"] >= results["published"]).all()
    assert results["rules"].tolist()[3:] == [26, 7, 3]
    example["plot_results"](results).savefig(tmp_path / "study.png")
    assert (tmp_path / "study.png").read_bytes().startswith(b"\x89PNG")
