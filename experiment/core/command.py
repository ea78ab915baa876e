"""What all commands share: reading flags, and ending with a message in place of a traceback."""

import io
import multiprocessing
import re
import shlex
import signal
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeVar

import tyro

from analysis.core.errors import InputError
from experiment.core.settings import Values, flatten
from experiment.core.stopping import Terminated, terminate
from scenarios.core.errors import WorkerLost, WorldError

Options = TypeVar("Options")

_TORCH_OUT_OF_MEMORY = re.compile("can't allocate memory|not enough memory|out of memory|bad_alloc")
_USE_LESS = "Out of memory. Use fewer worlds, steps or episodes, or a smaller network."


def read_options(module: str, kind: type[Options], argv: Sequence[str] | None) -> Options:
    config = (tyro.conf.OmitArgPrefixes, tyro.conf.DisallowNone)
    return tyro.cli(kind, args=argv, prog=f"python -m {module}", config=config)


def given_flags(module: str, kind: type, argv: Sequence[str] | None) -> Values:
    """The settings that the command line names, so that they can override those from other layers."""
    argv = sys.argv[1:] if argv is None else argv
    parsed: Any = read_options(module, kind, argv)
    named = {word[2:].partition("=")[0].replace("-", "_") for word in argv if word.startswith("--")}
    return {name: value for name, value in flatten(parsed).items() if {name, f"no_{name}"} & named}


def command_line(module: str, argv: Sequence[str] | None) -> str:
    return shlex.join(["python", "-m", module, *(sys.argv[1:] if argv is None else argv)])


def run_command(main: Callable[[], object]) -> None:
    signal.signal(signal.SIGTERM, terminate)
    # As on macOS and Windows. A forked worker would inherit the run's lock and the state of other threads.
    multiprocessing.set_start_method("spawn", force=True)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a name that the terminal cannot show is no reason to stop
    try:
        main()
    except (InputError, WorldError, WorkerLost) as error:
        _fail(error, str(error))
    except OSError as error:
        _fail(error, f"{error}. Check the path, its permissions and the free disk space.")
    except MemoryError as error:
        _fail(error, _USE_LESS)
    except RuntimeError as error:
        if not _TORCH_OUT_OF_MEMORY.search(str(error)):
            raise
        _fail(error, _USE_LESS)
    except KeyboardInterrupt as stop:
        sys.exit(128 + (signal.SIGTERM if isinstance(stop, Terminated) else signal.SIGINT))


def _fail(error: BaseException, message: str) -> NoReturn:
    sys.exit("\n".join([f"error: {message}", *getattr(error, "__notes__", ())]))
