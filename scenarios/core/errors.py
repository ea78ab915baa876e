"""Errors of worlds that a command reports without a traceback, and telling them from a user's bugs."""

import site
import sysconfig
import traceback
from functools import cache
from pathlib import Path

OUR_PACKAGES = ("analysis", "experiment", "learners", "scenarios")


class WorldError(ValueError):
    """The user's choices leave a world no way to go on, in any episode. The message names the fix."""


class WorkerLost(ChildProcessError):
    """A process that had a share of the work has died."""


def from_users_code(error: BaseException) -> bool:
    """Whether `error` has passed through code that is neither ours nor an installed library's."""
    if error.__cause__ and from_users_code(error.__cause__):
        return True
    return any(is_users_file(frame.filename) for frame in traceback.extract_tb(error.__traceback__))


@cache
def is_users_file(file: str) -> bool:
    libraries = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    known = [*map(Path, libraries), *(Path(__file__).parents[2] / package for package in OUR_PACKAGES)]
    is_library = "site-packages" in Path(file).parts or any(map(Path(file).is_relative_to, known))
    return Path(file).is_absolute() and not is_library  # compiled and generated code has no absolute path


def is_our_module(name: str | None) -> bool:
    return str(name).partition(".")[0] in OUR_PACKAGES
