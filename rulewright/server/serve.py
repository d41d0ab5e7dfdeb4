"""Run the application on a socket, in one process or several."""

import ipaddress
import logging
import os
import socket
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import uvicorn
from starlette.applications import Starlette
from uvicorn.supervisors import Multiprocess

from rulewright.core.errors import OptionError
from rulewright.server.app import MAX_BYTES, SEARCH_TIMEOUT, application
from rulewright.server.metrics import MULTIPROCESS_VARIABLE
from rulewright.server.reloader import logger

_UVICORN_OPTIONS: dict[str, Any] = {"log_level": "warning", "access_log": False}
# The event loop waits this long for the GIL after each system call while a search runs.
_SWITCH_INTERVAL_SECONDS = 0.0005
_WORKER_TIMEOUT_SECONDS = 60


def serve(
    path: str | os.PathLike[str],
    host: str = "127.0.0.1",
    port: int = 8000,
    *,
    max_bytes: int = MAX_BYTES,
    search_timeout: float = SEARCH_TIMEOUT,
    allow_hosts: Sequence[str] = (),
    allow_origins: Sequence[str] = (),
    audit_log: str | os.PathLike[str] | None = None,
    workers: int = 1,
) -> None:
    """Serve the file or directory at `path` until SIGINT or SIGTERM. `port=0` picks a free port."""
    if workers < 1:
        raise OptionError(f"workers must be at least 1, got {workers}", code="invalid-option")
    if workers > 1 and audit_log is not None and sys.platform == "win32":
        message = "several workers cannot share an audit log on Windows"
        raise OptionError(message, code="invalid-option")
    with create_listener(host, port) as server_socket:
        address, port = server_socket.getsockname()[:2]
        is_loopback = ipaddress.ip_address(address).is_loopback
        url_host = f"[{address}]" if ":" in address else address
        # The Host allowlist protects a loopback port against DNS rebinding.
        hosts = [url_host, host or url_host, "localhost", *allow_hosts]
        create_app = partial(
            application,
            path,
            max_bytes=max_bytes,
            search_timeout=search_timeout,
            hosts=hosts if is_loopback or allow_hosts else None,
            origins=allow_origins,
            audit_log=audit_log,
        )

        def log_address() -> None:
            logger.info("Serving %s at http://%s:%s", path, url_host, port)
            if not is_loopback:
                logger.warning(
                    "Other machines can reach this address, and there is no authentication."
                )

        if workers == 1:
            app = create_app()
            log_address()
            run_server(app, server_socket)
            return
        with TemporaryDirectory(prefix="rulewright-") as directory:
            create_app = partial(create_app, snapshot_directory=Path(directory))
            create_app()  # Raises once in this process, instead of in each worker.
            log_address()
            _run_workers(create_app, server_socket, workers, directory)


def create_listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        server_socket = socket.create_server((host, port), family=family)
    except (OSError, OverflowError, TypeError) as error:
        reason = getattr(error, "strerror", None) or error
        hint = "choose another --port or --host."
        raise OptionError(f"cannot listen: {reason}", hint, code="listen-failed") from None
    # Accepted sockets inherit TCP_NODELAY. Nagle's algorithm would delay each body by 40 ms.
    server_socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return server_socket


def run_server(app: Starlette, server_socket: socket.socket) -> None:
    sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
    uvicorn.Server(uvicorn.Config(app, **_UVICORN_OPTIONS)).run([server_socket])


def configure_logging(level: int) -> None:
    logging.basicConfig(format="%(message)s")
    logger.setLevel(level)


def _run_workers(
    create_app: Callable[[], Starlette],
    server_socket: socket.socket,
    worker_count: int,
    metrics_directory: str,
) -> None:
    config = uvicorn.Config(
        partial(_start_worker, create_app, logger.getEffectiveLevel()),
        factory=True,
        workers=worker_count,
        timeout_worker_healthcheck=_WORKER_TIMEOUT_SECONDS,
        **_UVICORN_OPTIONS,
    )
    previous_directory = os.environ.get(MULTIPROCESS_VARIABLE)
    os.environ[MULTIPROCESS_VARIABLE] = previous_directory or metrics_directory
    try:
        Multiprocess(config, [server_socket]).run()
    finally:
        if not previous_directory:
            del os.environ[MULTIPROCESS_VARIABLE]


def _start_worker(create_app: Callable[[], Starlette], log_level: int) -> Starlette:
    configure_logging(log_level)
    sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
    return create_app()
