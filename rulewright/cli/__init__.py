"""The command line. Each module in `commands` implements the command of that name."""

import atexit
import gc
import os
import signal
import sys

from rulewright.core.errors import RuleFileError, RulewrightError, build_missing_dependency_error

_EXIT_BAD_INPUT = 2
_EXIT_SIGNAL_BASE = 128  # A signal's exit status is this plus its number.


def _configure_process() -> None:
    # Unwind the stack on SIGTERM as on SIGINT, so that temporary files are removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(_EXIT_SIGNAL_BASE + number))
    # Importing pandas and Numba allocates many long-lived objects. Garbage collection passes over
    # them, at import and at exit, would take a sixth of a small compile.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        _configure_process()
    first_argument = next(iter(sys.argv[1:] if arguments is None else arguments), None)
    try:
        from rulewright.cli.app import create_cli  # Lazy: the lean install has no Typer.

        create_cli(first_argument)(arguments, prog_name="rulewright")
    except RulewrightError as error:
        has_location = isinstance(error, RuleFileError) and error.place
        _exit_with_error(str(error) if has_location else f"error: {error}")
    except ModuleNotFoundError as error:
        _exit_with_error(f"error: {build_missing_dependency_error('this command', error)}")
    except OSError as error:  # Typer writes --help and --version itself.
        context = error.filename or "cannot write standard output"
        _exit_with_error(f"error: {context}: {error.strerror or error}")
    except MemoryError:
        _exit_with_error("error: not enough memory for this input")
    except SystemExit as system_exit:
        if (
            arguments is None
            and isinstance(system_exit.code, int)
            and system_exit.code > _EXIT_SIGNAL_BASE
        ):
            os._exit(system_exit.code)  # A normal exit would join the cross-validation threads.
        raise


def _exit_with_error(message: str) -> None:
    print(message, file=sys.stderr)
    try:
        sys.stdout.flush()
    except OSError:  # Discard the buffer, or the flush at exit fails too and sets status 120.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(_EXIT_BAD_INPUT)
