"""How the commands end: with their output, or with one message in place of a traceback."""

import io
import os
import signal
import sys
from collections.abc import Callable

from analysis.core.errors import InputError

_INTERRUPTED = 130  # what a shell reports for a process that Ctrl-C ended


def run_command(work: Callable[[], str], memory_fix: str) -> int:
    """Print what `work` returns, or else why it failed, and return the exit status.

    `memory_fix` tells the user how to make the work smaller.
    """
    # A scheduler's request to stop is a Ctrl-C, so that no half-written file is left behind.
    earlier_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    status = 1
    try:
        _print(work())
        return 0
    except InputError as error:
        message = str(error)
    except OSError as error:
        message = f"{error}. Check the path, its permissions and the free disk space."
    except MemoryError:
        message = f"out of memory. {memory_fix}"
    except KeyboardInterrupt:
        message, status = "interrupted. Run the command again to finish.", _INTERRUPTED
    finally:
        signal.signal(signal.SIGTERM, earlier_handler)
    print(f"error: {message}", file=sys.stderr)
    return status


def _print(text: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a name that the terminal cannot show is no reason to stop
    try:
        print(text, flush=True)
    except OSError as error:
        # Python flushes once more as it exits, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise InputError(
            f"Cannot write the output: {error.strerror}. "
            "Send it to a program that reads it all, or to a disk with room."
        ) from None
