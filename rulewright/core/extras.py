"""Check that the packages of an optional extra are installed."""

from importlib.util import find_spec

from rulewright.core.errors import MissingExtraError as MissingExtraError


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    for module in modules:
        if find_spec(module) is None:
            hint = f"install it with: pip install 'rulewright[{extra}]'"
            message = f"{purpose} requires {module}, which is not installed"
            raise MissingExtraError(message, hint, code="missing-dependency")
