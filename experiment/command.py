"""What all commands share: reading flags, and ending with a message in place of a traceback."""

import io
import shlex
import signal
import sys
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

import tyro

from analysis.errors import InputError
from experiment.errors import UserError
from experiment.run_folder import RunFolder
from experiment.settings import Values, flag, flatten
from scenarios.errors import WorldError


def given_flags(kind: type, argv: Sequence[str] | None, prog: str) -> Values:
    """The settings that the command line names, so that they can override those from other layers."""
    argv = sys.argv[1:] if argv is None else list(argv)
    config = (tyro.conf.OmitArgPrefixes, tyro.conf.DisallowNone)
    parsed: Any = tyro.cli(kind, args=argv, prog=prog, config=config)
    named = {word[2:].partition("=")[0].replace("-", "_") for word in argv if word.startswith("--")}
    return {name: value for name, value in flatten(parsed).items() if {name, f"no_{name}"} & named}


def command_line(module: str, argv: Sequence[str] | None) -> str:
    return shlex.join(["python", "-m", module, *(sys.argv[1:] if argv is None else argv)])


def run_command(main: Callable[[], object]) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a scheduler's request to stop is a Ctrl-C
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a name that the terminal cannot show is no reason to stop
    try:
        main()
    except (UserError, InputError, WorldError) as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {error}. Check the path, its permissions and the free disk space.")
    except MemoryError:
        sys.exit("error: out of memory. Use fewer worlds, steps or episodes.")
    except KeyboardInterrupt:
        sys.exit(130)


def made_by(run: Path) -> str:
    """The module that trained a run."""
    return RunFolder(run).read_json("config.json", "module")["module"]


def refuse_unused(options: Any, names: Collection[str], kind: str) -> None:
    """Fail if any of the options with these `names`, which do not apply to this `kind` of run, was given."""
    untouched = type(options)(options.run)
    for name in names:
        if getattr(options, name) != getattr(untouched, name):
            raise UserError(
                f"{flag(name)} does not apply to {options.run}, which holds {kind}. Leave it out."
            )
