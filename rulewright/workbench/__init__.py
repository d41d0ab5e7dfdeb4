"""A local web page for editing one rule file against a table. See docs/workbench.md."""

from rulewright.core.extras import require_extra

require_extra("serve", "the workbench", "starlette", "uvicorn")

from rulewright.workbench.launcher import edit  # noqa: E402

__all__ = ["edit"]
