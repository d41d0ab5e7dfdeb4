import subprocess
import sys

from rulewright.runtime.backends.array.jit import compile_kernel

WITHOUT_NUMPY = """
import sys
sys.modules["numpy"] = None
import rulewright
rules = rulewright.loads("ruleset t format 1 input x: number decide y: number by first otherwise 1")
try:
    rules.predict_batch({"x": [1]})
except rulewright.RulewrightError as error:
    print(error)
"""


def test_kernel_compiles_without_cache_directory():
    # Numba has no cache locator for this function, as for one in a read-only install.
    assert compile_kernel(eval("lambda x: x + 1"))(1) == 2


def test_batch_without_numpy_names_missing_package():
    result = subprocess.run([sys.executable, "-c", WITHOUT_NUMPY], capture_output=True, text=True)

    assert "numpy is not installed" in result.stdout
