from pathlib import Path
from typing import Annotated

from rulewright.cli.parameters import RepeatedValues, declare_argument, declare_option


def run_command(
    rules: Annotated[Path, declare_argument("RULES", "A rule file, or a directory of them.")],
    host: Annotated[str, declare_option("ADDRESS", "The bind address.")] = "127.0.0.1",
    port: Annotated[int, declare_option("N", "The port; 0 picks a free one.")] = 8000,
    workers: Annotated[int, declare_option("N", "The number of server processes.")] = 1,
    audit_log: Annotated[
        Path | None,
        declare_option("PATH", "Append each decision to this file; a directory if RULES is one."),
    ] = None,
    max_bytes: Annotated[int, declare_option("N", "Maximum request body size.")] = 1 << 20,
    search_timeout: Annotated[
        float, declare_option("SECONDS", "Timeout of a why-not or consultation search.")
    ] = 30,
    allow_host: Annotated[
        RepeatedValues, declare_option("NAME", "An additional allowed Host header. Repeatable.")
    ] = None,
    allow_origin: Annotated[
        RepeatedValues, declare_option("URL", "An origin that CORS allows. Repeatable.")
    ] = None,
) -> None:
    """Serve inference and explanations over HTTP, with a web form.

    It reloads a file when that changes. /openapi.json describes the endpoints.

    $ rulewright serve loans.rules --port 8000
    $ rulewright serve models/ --workers 4 --audit-log logs/
    """
    import logging

    from rulewright.server import serve
    from rulewright.server.serve import configure_logging

    configure_logging(logging.INFO)
    serve(
        rules,
        host,
        port,
        max_bytes=max_bytes,
        search_timeout=search_timeout,
        allow_hosts=allow_host or (),
        allow_origins=allow_origin or (),
        audit_log=audit_log,
        workers=workers,
    )
