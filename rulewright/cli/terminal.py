"""Results go to standard output or a file; progress and notes go to standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import typer

from rulewright.core.atomic_write import encode_content, translate_write_errors, write_text

_EXIT_CHECK_FAILED = 1


def print_stderr(text: str) -> None:
    print(text, file=sys.stderr)


def fail_check(reason: str = "") -> NoReturn:
    if reason:
        print_stderr(reason)
    raise typer.Exit(_EXIT_CHECK_FAILED)


def print_notes(texts: Iterable[str]) -> None:
    for text in texts:
        print_stderr(f"note: {text}")


def emit_text(text: str | bytes, output: Path | None = None) -> None:
    """Write a result, always as UTF-8."""
    if output:
        write_text(output, text)
    else:
        with translate_write_errors(None):
            typer.echo(encode_content(text), nl=False)


def emit_json(value: object, output: Path | None = None) -> None:
    emit_text(json.dumps(value, indent=2, ensure_ascii=False) + "\n", output)


def emit_result(result: Any, as_json: bool, output: Path | None = None) -> None:
    """Write `result.to_dict()` as JSON if `as_json`, and otherwise `str(result)`."""
    if as_json:
        emit_json(result.to_dict(), output)
    else:
        emit_text(f"{result}\n", output)


@contextmanager
def show_row_counter(enabled: bool) -> Iterator[Callable[[int], object]]:
    """Yield a callback that advances a row counter, drawn if `enabled` and stderr is a TTY."""
    if not (enabled and sys.stderr.isatty()):
        yield lambda row_count: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn

    columns = SpinnerColumn(), "{task.completed:,} rows"
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        yield partial(progress.advance, progress.add_task("", total=None))


@contextmanager
def show_progress() -> Iterator[None]:
    """Draw a progress bar for each training stage, if stderr is a TTY."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import Progress

    from rulewright.induce.progress import progress_callback

    def track_steps(steps: Sequence[Any], description: str) -> Iterator[Any]:
        task = progress.add_task(description)
        try:
            yield from progress.track(steps, task_id=task)
        finally:
            progress.remove_task(task)

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        token = progress_callback.set(track_steps)
        try:
            yield
        finally:
            progress_callback.reset(token)
