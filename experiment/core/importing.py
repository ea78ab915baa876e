"""Finding and calling the user's own code. A bug in it keeps its traceback."""

import pkgutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from analysis.core.errors import InputError
from scenarios.core.errors import WorldError, from_users_code


def import_callable(name: str, role: str) -> Callable[..., Any]:
    """`name` is module:attribute. `role` says what it is for, in messages."""
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        if from_users_code(error):  # the module was found, and has a bug
            raise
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
