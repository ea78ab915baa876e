"""What all commands share: reading flags, and ending with a message in place of a traceback."""

import json
import multiprocessing
import re
import shlex
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NoReturn, TypeVar

import tyro

from analysis.core.command import command_name, run_command
from analysis.core.errors import InputError
from experiment.core.settings import Values, flatten, literal, setting_names, takes
from scenarios.core.errors import WorkerLost, WorldError, from_users_code

Options = TypeVar("Options")

_TORCH_OUT_OF_MEMORY = re.compile("can't allocate memory|not enough memory|out of memory|bad_alloc")
_USE_LESS = "Use fewer worlds, steps or episodes, or a smaller network."


def read_options(module: str, kind: type[Options], argv: Sequence[str] | None) -> Options:
    config = (tyro.conf.OmitArgPrefixes, tyro.conf.DisallowNone)
    return tyro.cli(kind, args=argv, prog=command_name(module), config=config)


def given_flags(module: str, kind: type, argv: Sequence[str] | None) -> Values:
    """The settings that the command line names, so that they can override those from other layers."""
    swept: Values = {}
    words, named = [], set()
    for word in sys.argv[1:] if argv is None else argv:
        if not _take_swept(kind, word, swept):
            words.append(word)
            name = word[2:].partition("=")[0].replace("-", "_") if word.startswith("--") else ""
            named.add(name.removeprefix("no_"))
            swept.pop(name.removeprefix("no_"), None)  # the last wins
    parsed: Any = read_options(module, kind, words)
    given = {name: value for name, value in flatten(parsed).items() if name in named}
    for key in [key for key in swept if "." in key]:
        name, _, argument = key.partition(".")
        swept[name] = (given | swept).get(name, {}) | {argument: swept.pop(key)}
    return given | swept


def _take_swept(kind: type, word: str, swept: Values) -> bool:
    """A sweep's agent writes --name=VALUE as Python would: True, None, [5, 5] or {'width': 64}."""
    key, equals, text = word.removeprefix("--").partition("=")
    name, dot, argument = key.partition(".")
    name, value = name.replace("-", "_"), literal(text)
    if not (word.startswith("--") and equals and name in setting_names(kind)):
        return False
    if dot:
        if is_table := takes(kind, name, {}):
            swept[f"{name}.{argument}"] = value
        return is_table
    if isinstance(value, float) and value.is_integer() and not takes(kind, name, value):
        value = int(value)  # a sweep may draw 64.0 for a count
    is_word = isinstance(value, str) or takes(kind, name, text) or takes(kind, name, [text])
    # What fits nothing is still taken if it is a list or a table, whose fault the settings name best.
    fits = not isinstance(value, str) and takes(kind, name, value)
    if fits or (isinstance(value, list | dict) and not is_word):
        swept[name] = json.loads(json.dumps(value))
        return True
    return False


def command_line(module: str, argv: Sequence[str] | None) -> str:
    return shlex.join([*command_name(module).split(), *(sys.argv[1:] if argv is None else argv)])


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
