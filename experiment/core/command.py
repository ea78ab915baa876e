"""What all commands share: reading flags, and ending with a message in place of a traceback."""

import multiprocessing
import re
import shlex
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NoReturn, TypeVar

import tyro

from analysis.core.command import run_command
from analysis.core.errors import InputError
from experiment.core.settings import Values, flatten
from scenarios.core.errors import WorkerLost, WorldError, from_users_code

Options = TypeVar("Options")

_TORCH_OUT_OF_MEMORY = re.compile("can't allocate memory|not enough memory|out of memory|bad_alloc")
_USE_LESS = "Use fewer worlds, steps or episodes, or a smaller network."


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


def launch(main: Callable[[], object]) -> NoReturn:
    """Run a command of this package as a process's whole job."""
    # As on macOS and Windows. A forked worker would inherit the run's lock and the state of other threads.
    multiprocessing.set_start_method("spawn", force=True)
    sys.exit(run_command(partial(_in_common_errors, main), _USE_LESS))


def _in_common_errors(main: Callable[[], object]) -> None:
    """Turns the errors of worlds and of torch into those that `run_command` knows."""
    try:
        main()
    except (WorldError, WorkerLost) as error:
        raise InputError("\n".join([str(error), *getattr(error, "__notes__", ())])) from error
    except OSError as error:
        if from_users_code(error):
            raise RuntimeError("Your own code failed, as shown above.") from error
        raise
    except RuntimeError as error:
        if _TORCH_OUT_OF_MEMORY.search(str(error)):
            raise MemoryError from error
        raise
