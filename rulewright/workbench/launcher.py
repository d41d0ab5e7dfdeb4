"""Start the workbench on a loopback port, and open it in the browser."""

import os
import secrets
import sys
import threading
import webbrowser
from pathlib import Path
from typing import Any

from rulewright.server.serve import create_listener, run_server
from rulewright.workbench.app import create_app
from rulewright.workbench.session import Session

_HOST = "127.0.0.1"


def edit(
    path: str | os.PathLike[str],
    data: Any = None,
    target: str | None = None,
    *,
    port: int = 0,
    open_browser: bool = True,
    **read_options: Any,
) -> None:
    """Serve the workbench for the rule file at `path` until SIGINT or SIGTERM.

    `data`, `target` and `read_options` are as for `recount`. `port=0` picks a free port.
    """
    with create_listener(_HOST, port) as listener:
        session = Session(Path(path), data, target, **read_options)
        token = secrets.token_urlsafe(24)
        # A browser never sends the fragment, so the token is in no request line or Referer.
        url = f"http://{_HOST}:{listener.getsockname()[1]}/#{token}"
        print(f"Editing {path} at {url}\nPress Ctrl+C to stop.", file=sys.stderr, flush=True)
        if open_browser:  # In a thread, since a text-mode browser blocks until it exits.
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        run_server(create_app(session, token), listener)
