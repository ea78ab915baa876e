"""How every command ends: with its output, or with one message in place of a traceback."""

import io
import os
import signal
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NoReturn

from analysis.core.errors import InputError


class _Terminated(KeyboardInterrupt):
    """A scheduler's SIGTERM is a Ctrl-C, so that no half-written file is left behind."""


def command_name(module: str) -> str:
    """What to type to run `module`, in the form that the user chose for the current command."""
    if current := os.environ.get("GLOSSOGENY_COMMAND"):
        return f"{current.rpartition(' ')[0]} {module.rpartition('.')[2]}"
    return f"python -m {module}"


def run_command(work: Callable[[], str | None], memory_fix: str) -> int:
    """Print what `work` returns, or else why it failed, and return the exit status.

    `memory_fix` tells the user how to make the work smaller.
    """
    earlier_handler, status = signal.signal(signal.SIGTERM, _terminate), 1
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a name that the terminal cannot show is no reason to stop
    earlier_format, warnings.formatwarning = warnings.formatwarning, partial(_as_one_line, set())
    try:
        if output := work():
            _print(output)
        return 0
    except InputError as error:
        message = _with_notes(str(error), error)
    except OSError as error:
        message = _with_notes(f"{error}. Check the path, its permissions and the free disk space.", error)
    except MemoryError:
        message = f"out of memory. {memory_fix}"
    except KeyboardInterrupt as stop:
        message = "interrupted."
        status = 128 + (signal.SIGTERM if isinstance(stop, _Terminated) else signal.SIGINT)
    finally:
        signal.signal(signal.SIGTERM, earlier_handler)
        warnings.formatwarning = earlier_format
    print(f"error: {message}", file=sys.stderr)
    return status


def _as_one_line(
    shown: set[str],
    message: Warning | str,
    category: type[Warning],
    filename: str,
    lineno: int,
    line: str | None = None,
) -> str:
    """A warning's text, unless it was `shown` already. Its place is given only if that is in others' code."""
    if str(message) in shown:  # Python forgets what it has shown whenever a library changes a filter.
        return ""
    shown.add(str(message))
    is_ours = any(
        Path(filename).is_relative_to(Path(__file__).parents[2] / name) for name in ("analysis", "experiment")
    )
    return f"warning: {message}\n" if is_ours else f"{filename}:{lineno}: {category.__name__}: {message}\n"


def _terminate(*signal_and_frame: object) -> NoReturn:
    raise _Terminated


def _with_notes(message: str, error: BaseException) -> str:
    return "\n".join([message, *getattr(error, "__notes__", ())])


def _print(text: str) -> None:
    try:
        print(text, flush=True)
    except OSError as error:
        # Python flushes once more as it exits, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise InputError(
            f"Cannot write the output: {error.strerror}. "
            "Send it to a program that reads it all, or to a disk with room."
        ) from None
