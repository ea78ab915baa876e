"""What all commands share: reading flags, and ending with a message in place of a traceback."""

import atexit
import gc
import multiprocessing
import pkgutil
import re
import shlex
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from typing import Any, NoReturn, TypeVar

import tyro

from analysis.core.command import command_name, run_command
from analysis.core.errors import InputError
from experiment.core.help import help_text, settings_file
from experiment.core.settings import Values, check_names, declared, flag, literal, parse_arguments, takes
from experiment.core.terminal import say
from scenarios.core.errors import WorkerLost, WorldError, from_users_code

Options = TypeVar("Options")

_TORCH_OUT_OF_MEMORY = re.compile("can't allocate memory|not enough memory|out of memory|bad_alloc")
_USE_LESS = "Use fewer worlds, steps or episodes, or a smaller network."


def read_options(module: str, kind: type[Options], argv: Sequence[str] | None) -> Options:
    config = (tyro.conf.OmitArgPrefixes, tyro.conf.DisallowNone)
    return tyro.cli(kind, args=argv, prog=command_name(module), config=config)


def run_training(
    module: str,
    argv: Sequence[str] | None,
    train: Callable[[Values, str], object],
    check: Callable[[Any], Sequence[str]] = lambda settings: (),
    prepared: Callable[[Values], AbstractContextManager[Values]] = nullcontext,
) -> None:
    """A training command: `train(flags, command line)`, or else show its help or its settings.

    `check(settings)` refuses a dry run that could not start, and returns any remarks on it.
    `prepared(flags)` gives it the flags to resolve.
    """
    resolve = pkgutil.resolve_name(f"{module}.resolve:resolve")
    words = sys.argv[1:] if argv is None else list(argv)
    wants_help, is_dry = {"-h", "--help"} & {*words}, {"--dry-run", "--dry_run"} & {*words}
    flags = given_flags(module, resolve.kind, [word for word in words if word not in wants_help | is_dry])
    if wants_help:
        try:
            with prepared(flags) as ready:
                say(help_text(command_name(module), resolve.kind, resolve.to_show(ready), flags))
        except (InputError, WorldError) as error:  # such as a missing extra, which must not hide the help
            say(help_text(command_name(module), resolve.kind, None))
            say(f"\nThese are all settings, without defaults, since such a run cannot start. {error}")
    elif is_dry:
        with resolve.naming_file(flags), prepared(flags) as ready:
            resolved = resolve.to_show(ready)
            remarks = check(resolved.settings)
        say(settings_file(resolved, resolve.in_file(flags) | flags, resolve.recipes_file))
        for remark in remarks:
            say(f"# {remark}")
    else:
        train(flags, command_line(module, argv))


def given_flags(module: str, kind: type, argv: Sequence[str]) -> Values:
    """The settings that a command line names. Of two flags for one setting, the last wins."""
    split: list[list[str]] = []
    for word in argv:
        if word.startswith("--"):
            split.append(word[2:].split("=", 1))
        elif split:
            split[-1].append(word)
        else:
            raise InputError(f"{word!r} follows no flag. See {command_name(module)} --help.")
    given: Values = {}
    for key, *words in split:
        name, dot, argument = key.partition(".")
        name = name.replace("-", "_")
        if not words and (switch := name.removeprefix("no_")) in declared(kind) and takes(kind, switch, True):
            given[switch] = switch == name
            continue
        check_names(kind, [name], as_flags=True)
        if not dot:
            given[name] = _value(kind, name, words)
        elif takes(kind, name, {}) and len(words) == 1:
            given[name] = given.get(name, {}) | {argument: literal(words[0])}
        else:
            raise InputError(f"Cannot read --{key}. Arguments are written as in --learner-args.width=64.")
    return given


def _value(kind: type, name: str, words: list[str]) -> Any:
    """The first reading of the `words` that suits the setting. If none does, the settings will say why.

    A sweep's agent writes one word as Python would: True, None, 64.0, [5, 5] or {'width': 64}.
    """
    values = list(map(literal, words))
    if takes(kind, name, {}):
        try:
            return values[0] if len(values) == 1 and isinstance(values[0], dict) else parse_arguments(words)
        except ValueError as error:
            raise InputError(f"Cannot read {flag(name)}: {error}.") from None
    readings: list[Any] = [values, words]
    if len(words) == 1:
        whole = [int(values[0])] if isinstance(values[0], float) and values[0].is_integer() else []
        readings = [values[0], *whole, words[0], *readings]
    elif not takes(kind, name, [[0]]):  # a list of pairs may be written flat, as in --edges 0 1 1 2
        readings.append([values[start : start + 2] for start in range(0, len(values), 2)])
    for reading in readings:
        if takes(kind, name, reading):
            return reading
    if not words:
        raise InputError(f"{flag(name)} needs a value. Write one after it.")
    if takes(kind, name, []) and not takes(kind, name, 0) and not isinstance(readings[0], list):
        return values  # the fault is in an item of the list
    with suppress(ValueError):  # a number that is no literal in Python, such as nan or 007
        if isinstance(readings[0], str):
            return int(words[0]) if words[0].isdecimal() else float(words[0])
    return readings[0]


def command_line(module: str, argv: Sequence[str] | None) -> str:
    return shlex.join([*command_name(module).split(), *(sys.argv[1:] if argv is None else argv)])


def launch(main: Callable[[], object]) -> NoReturn:
    """Run a command of this package as a process's whole job."""
    # As on macOS and Windows. A forked worker would inherit the run's lock and the state of other threads.
    multiprocessing.set_start_method("spawn", force=True)
    # Each full garbage collection walks all of torch's and pandas's objects, and so would the exit.
    gc.set_threshold(*gc.get_threshold()[:2], 200)
    atexit.register(gc.freeze)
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
