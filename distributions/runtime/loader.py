"""Installed as `rulewright.py`: replaces itself with the package of rulewright-runtime.

Python prefers a package to a module in the same directory, so this runs only where the full
distribution is absent. Unlike a .pth file, it also works after `pip install --target`.
"""

import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path

# An editable install of the full distribution has a finder of its own, and takes precedence.
finders = [finder for finder in sys.meta_path if finder is not PathFinder]
spec = next(filter(None, (finder.find_spec(__name__, None) for finder in finders)), None)
directory = str(Path(__file__).with_name("_rulewright_runtime"))
spec = spec or PathFinder.find_spec(__name__, [directory])
sys.modules[__name__] = module_from_spec(spec)
spec.loader.exec_module(sys.modules[__name__])
