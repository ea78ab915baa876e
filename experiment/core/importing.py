"""Finding and calling the user's own code. A bug in it keeps its traceback."""

import pkgutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

from analysis.core.errors import InputError
from experiment.core.sources import Description, describe
from scenarios.core.errors import WorldError, from_users_code


@dataclass(frozen=True)
class Code:
    """A user's function or class, and what a run records of it."""

    call: Callable[..., Any]
    description: Description

    @classmethod
    def of(cls, call: Callable[..., Any]) -> "Code":
        return cls(call, describe(call))


_GIVEN: ContextVar[Mapping[str, Code]] = ContextVar("given_code")


@contextmanager
def using_code(code: Mapping[str, Code]) -> Iterator[None]:
    """In this block, these names stand for this `code`, and are not imported."""
    token = _GIVEN.set(code)
    try:
        yield
    finally:
        _GIVEN.reset(token)


def given_code() -> Mapping[str, Code]:
    return _GIVEN.get({})


def is_imported_as(name: str, call: Callable[..., Any]) -> bool:
    """Whether module:attribute is this very object, in a module that is imported by now."""
    module, _, path = name.partition(":")
    return (
        reduce(lambda owner, key: getattr(owner, key, None), path.split("."), sys.modules.get(module)) is call
    )


def find_code(name: str, role: str) -> Code:
    return given_code().get(name) or Code.of(import_callable(name, role))


def import_callable(name: str, role: str) -> Callable[..., Any]:
    """The function or class of this `name`, module:attribute. `role` says what it is for, in messages."""
    if name in given_code():
        return given_code()[name].call
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        if from_users_code(error):  # the module was found, and has a bug
            raise
        module = name.partition(":")[0]
        users_file, imported = Path(f"{module}.py"), getattr(sys.modules.get(module), "__file__", None)
        if imported and users_file.is_file() and not users_file.samefile(imported):
            raise InputError(
                f"Cannot import the {role} {name!r}: {imported} has the name {module} already. "
                f"Rename your {users_file}."
            ) from error
        raise InputError(
            f"Cannot import the {role} {name!r}: {type(error).__name__}: {error}. Write module:name, "
            "with the module installed or in the current folder."
        ) from error
    if not callable(found):
        raise InputError(f"The {role} {name!r} is a {type(found).__name__}. Name a function or a class.")
    return found


@contextmanager
def as_bad_input() -> Iterator[None]:
    """A ValueError in this block is a refusal to show to the user, unless their own code raised it."""
    try:
        yield
    except ValueError as error:
        if from_users_code(error) and not isinstance(error, WorldError):
            raise
        raise InputError(str(error)) from error


def call_with(function: Callable[..., Any], name: str, /, *arguments: Any, **keywords: Any) -> Any:
    """Call a user's function or class. A keyword that it does not take is bad input; all else is its bug."""
    try:
        return function(*arguments, **keywords)
    except TypeError as error:
        # With one frame, the call itself was refused. Otherwise it may have passed the keywords on.
        is_refused = error.__traceback__ is not None and error.__traceback__.tb_next is None
        if is_refused or any(f"unexpected keyword argument {key!r}" in str(error) for key in keywords):
            raise InputError(f"{name} cannot be made: {error}. Check its arguments.") from error
        raise
