"""The docs match the behavior. `python tests/docs/reader.py` regenerates their outputs."""

import re
import runpy
import shutil
import sys
import tomllib

import pytest
from docs.reader import GRAMMAR_LANGUAGE, PAGES, ROOT, run_page

import rulewright
from rulewright.api.train.job import TrainingJob
from rulewright.core import limits
from rulewright.ruleset.ast import NUMBER, Input, RuleSet

PAGE_TEXTS = {page.name: page.read_text("utf-8") for page in PAGES}
parametrize_pages = pytest.mark.parametrize("page", PAGES, ids=PAGE_TEXTS)


@parametrize_pages
def test_code_blocks_run_and_outputs_match(page, tmp_path):
    text = PAGE_TEXTS[page.name]
    for program in ("curl", "node"):
        if f"$ {program} " in text and not shutil.which(program):
            pytest.skip(f"{program} is not installed")

    assert run_page(text, tmp_path) == text


@parametrize_pages
def test_links_resolve_to_files_and_anchors(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGE_TEXTS[page.name]):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_documented_extras_match_pyproject():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    documented = re.findall(r"pip install '\.\[(\w+)\]'", "".join(PAGE_TEXTS.values()))

    assert set(documented) == set(project["optional-dependencies"])


def test_documented_grammar_has_every_keyword():
    listing = PAGE_TEXTS["language.md"].split(f"```{GRAMMAR_LANGUAGE}")[1].split("```")[0]
    grammar = ROOT / "ruleset" / "syntax" / "grammar.lark"
    keywords = set(re.findall(r'"\w+"', grammar.read_text("utf-8")))

    assert keywords and keywords <= set(re.findall(r'"\w+"', listing))


def test_every_language_limit_is_documented():
    documented = re.findall(
        r"\| ([\d,e]+) \|\n", PAGE_TEXTS["language.md"].partition("## Limits")[2]
    )
    actual = {name: value for name, value in vars(limits).items() if name.isupper()}
    for name in ("MAX_WORKBOOK_BYTES", "MAX_WORKBOOK_CELLS", "MAX_PLAIN_TABLE_CELLS"):
        assert f" {actual.pop(name):,} " in PAGE_TEXTS["decision-tables.md"].split("## Limits")[1]

    assert sorted(float(text.replace(",", "")) for text in documented) == sorted(actual.values())


def test_architecture_example_learner_trains():
    namespace = {"__name__": __name__}
    exec(
        PAGE_TEXTS["architecture.md"]
        .split("## Add a method")[1]
        .split("```python")[1]
        .split("```")[0],
        namespace,
    )
    job = TrainingJob.from_options({"x": range(20), "y": ["a"] * 12 + ["b"] * 8}, "y")

    block = namespace["Stump"]().fit(job.config.encode_dataset(job.prepared_data.dataset), 0).block

    engine = rulewright.Engine(RuleSet("stump", (Input("x", NUMBER),), (block,)))
    assert [engine.predict({"x": x}) for x in (11, 12)] == ["a", "b"]


def test_tutorial_output_shows_drift():
    assert re.search(r"Rules \(\d+ drifted\)", PAGE_TEXTS["tutorial.md"])


def test_tutorial_tables_match_generator_script(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["make_applications.py", str(tmp_path)])
    runpy.run_path(str(ROOT / "examples" / "make_applications.py"), run_name="__main__")

    for table in ("applications.csv", "applications_later.csv"):
        assert (tmp_path / table).read_text() == (ROOT / "examples" / table).read_text()
