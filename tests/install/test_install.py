"""Install the project as users do, and run it outside the checkout."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from uv import find_uv_bin

ROOT = Path(__file__).parents[2]
TOP_LEVEL_PACKAGES = ["induce", "ruleset", "runtime"]
RUNTIME_DIRECTORY = "distributions/runtime"
HOST_SCRIPT = """
import importlib.util
import runtime
from rulewright.runtime import load

engine = load("loans.rules")
record = {"age": 17, "income": 90000, "owns_house": True, "opened": "2020-01-01"}
record |= {"Credit Rating": "good", "purpose": "car"}
print(runtime.OWNER, engine.predict(record), *engine.decide(record).rules)
print([name for name in ("numpy", "induce", "ruleset") if importlib.util.find_spec(name)])
print(engine.explain(record), engine.why_not(record, "yes", fixed=[]))
"""
COMPILE_SCRIPT = """
import sys
import rulewright.induce, rulewright.ruleset, rulewright.runtime
from rulewright.cli import main

assert all(sys.argv[1] in m.__file__ for name, m in sys.modules.items() if "rulewright." in name)
main(["compile", "iris.csv", "--target", "species", "--method", "cart", "--reduce", "none"])
"""


def run_process(*command, cwd, status=0, **variables):
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHONPATH", "GIT_"))}
    process = subprocess.run(
        command, cwd=cwd, env=environment | variables, capture_output=True, text=True
    )
    assert process.returncode == status, process.stderr
    return process.stderr if status else process.stdout


def run_uv(*arguments, cwd, python=sys.executable):
    run_process(find_uv_bin(), *arguments, "--python", python, cwd=cwd)


def list_files(directory):
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory) for path in paths if "__pycache__" not in path.parts}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A copy to build from, since a build writes into its source tree."""
    directory = tmp_path_factory.mktemp("project")
    for package in ("rulewright", "distributions", *TOP_LEVEL_PACKAGES):
        caches = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / package, directory / package, symlinks=True, ignore=caches)
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, directory)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "Copy"]):
        run_process("git", *step, cwd=directory)
    return directory


def install_requirement(requirement, directory):
    run_uv(
        "pip", "install", "--no-deps", "--target", directory / "site", requirement, cwd=directory
    )
    expected = list_files(ROOT / "rulewright")
    expected |= {
        package / file for package in TOP_LEVEL_PACKAGES for file in list_files(ROOT / package)
    }
    assert list_files(directory / "site" / "rulewright") == expected
    assert not [
        package for package in TOP_LEVEL_PACKAGES if (directory / "site" / package).exists()
    ]
    return str(directory / "site")


def copy_kernel_cache(site):
    """Reuse the kernels that other tests compiled. Numba checks them against the source's hash."""
    for path in (ROOT / "induce").rglob("*.nb[ci]"):
        destination = Path(site, "rulewright", path.relative_to(ROOT))
        destination.parent.mkdir(exist_ok=True)
        shutil.copy(path, destination)


def test_runtime_distribution_works_alone_and_beside_the_full_one(project, tmp_path):
    run_uv("venv", "lean", cwd=tmp_path)
    python = tmp_path / "lean" / ("Scripts" if os.name == "nt" else "bin") / "python"
    shutil.copy(ROOT / "examples" / "loans.rules", tmp_path)
    (tmp_path / "runtime.py").write_text("OWNER = 'host'")
    (tmp_path / "host.py").write_text(HOST_SCRIPT)

    def run_pip(*arguments):
        run_uv("pip", *arguments, cwd=project, python=python)

    def assert_host_runs():
        decision, importable, text = run_process(python, "host.py", cwd=tmp_path).split("\n", 2)
        assert (decision, importable) == ("host no minors", "[]")
        assert "Applicants must be adults" in text
        assert "Raise age from 17" in text

    requirement = f"rulewright-runtime @ git+{project.as_uri()}#subdirectory={RUNTIME_DIRECTORY}"
    run_pip("install", requirement)
    run_pip("check")
    assert_host_runs()
    script = "import rulewright; help(rulewright); rulewright.compile"
    assert "needs the full install" in run_process(python, "-c", script, cwd=tmp_path, status=1)

    run_pip("install", "--no-deps", ".")
    run_process(python, "-c", "import rulewright; rulewright.check", cwd=tmp_path)
    command = shutil.which("rulewright", path=python.parent)
    assert "needs the full install" in run_process(command, "fmt", "x", cwd=tmp_path, status=2)
    run_pip("uninstall", "rulewright-runtime")
    assert_host_runs()

    run_pip("install", requirement)
    run_pip("uninstall", "rulewright")
    assert_host_runs()


def test_runtime_wheel_runs_from_a_target_directory(project, tmp_path):
    run_uv("build", "--wheel", "--out-dir", tmp_path, cwd=project / RUNTIME_DIRECTORY)
    run_uv("pip", "install", "--target", "site", next(tmp_path.glob("*.whl")), cwd=tmp_path)
    shutil.copy(ROOT / "examples" / "loans.rules", tmp_path)
    (tmp_path / "runtime.py").write_text("OWNER = 'host'")

    output = run_process(sys.executable, "-S", "-c", HOST_SCRIPT, cwd=tmp_path, PYTHONPATH="site")

    assert output.startswith("host no minors\n[]")


def test_distributions_agree_on_versions():
    full, lean = (
        tomllib.loads((directory / "pyproject.toml").read_text("utf-8"))["project"]
        for directory in (ROOT, ROOT / RUNTIME_DIRECTORY)
    )

    assert (lean["version"], lean["requires-python"]) == (full["version"], full["requires-python"])
    assert set(lean["dependencies"]) <= set(full["dependencies"])


def test_wheel_is_complete_and_compiles(project, tmp_path):
    run_uv("build", "--out-dir", tmp_path, cwd=project)  # Builds the wheel from the sdist.
    site = install_requirement(next(tmp_path.glob("*.whl")), tmp_path)
    shutil.copy(ROOT / "tests" / "worked" / "iris.csv", tmp_path)
    copy_kernel_cache(site)

    rules = run_process(sys.executable, "-c", COMPILE_SCRIPT, site, cwd=tmp_path, PYTHONPATH=site)

    assert "then setosa" in rules


def test_git_install_is_complete_and_cli_runs(project, tmp_path):
    site = install_requirement(f"rulewright @ git+{project.as_uri()}", tmp_path)
    loans = ROOT / "examples" / "loans.rules"

    command = shutil.which("rulewright", path=Path(site, "bin"))

    assert run_process(command, "fmt", loans, cwd=tmp_path, PYTHONPATH=site) == loans.read_text(
        "utf-8"
    )
