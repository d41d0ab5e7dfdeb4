"""An HTTP inference server for a rule file, or a directory of them. See docs/serving.md."""

from rulewright.core.extras import require_extra

require_extra(
    "serve", "the server", "starlette", "uvicorn", "jinja2", "msgspec", "prometheus_client"
)

from rulewright.server.app import application  # noqa: E402
from rulewright.server.serve import serve  # noqa: E402

__all__ = ["application", "serve"]
